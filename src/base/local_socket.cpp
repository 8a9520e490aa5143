#include "base/local_socket.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

namespace warpmeter {
namespace {

// `attach` is bind or connect.
FileDescriptor open_socket(std::string_view name, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const std::size_t length = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  FileDescriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
  if (attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) socket.close();
  return socket;
}

std::optional<ucred> peer_of(const FileDescriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer;
}

bool peer_is_same_user(const FileDescriptor& socket) {
  const auto peer = peer_of(socket);
  return peer && peer->uid == ::geteuid();
}

}  // namespace

FileDescriptor listen_locally(std::string_view name) {
  FileDescriptor socket = open_socket(name, ::bind);
  if (socket && ::listen(socket.get(), SOMAXCONN) != 0) socket.close();
  return socket;
}

FileDescriptor accept_same_user(const FileDescriptor& listener) {
  for (;;) {
    FileDescriptor next(::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!next || peer_is_same_user(next)) return next;
  }
}

FileDescriptor connect_to_same_user(std::string_view name) {
  FileDescriptor socket = open_socket(name, ::connect);
  if (!peer_is_same_user(socket)) socket.close();
  return socket;
}

pid_t peer_pid(const FileDescriptor& socket) { return peer_of(socket).value_or(ucred{}).pid; }

}  // namespace warpmeter
