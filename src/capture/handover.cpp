#include "capture/handover.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>

#include "base/format.h"
#include "base/local_socket.h"
#include "capture/format.h"

namespace warpmeter::capture {
namespace {

constexpr std::array fallback_parents{"/var/tmp", "/tmp"};

std::string run_name(const Path& directory) {
  return sformat("warpmeter-{:016x}", checksum(std::as_bytes(std::span(directory.native())), 0));
}

// Carries a capture's path as data, and its descriptor as SCM_RIGHTS ancillary data.
struct HandoverMessage {
  std::array<char, PATH_MAX> path{};
  iovec data{path.data(), path.size()};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

}  // namespace

void send_capture_to_run(const Path& directory, const Path& capture) {
  // Reopen the file, because a duplicate of the writer's descriptor would share the writer's lock.
  const FileDescriptor file(::open(capture.c_str(), O_RDONLY | O_CLOEXEC));
  const FileDescriptor run = connect_to_same_user(run_name(directory));
  if (!file || !run) return;
  HandoverMessage message;
  message.data.iov_len = capture.native().copy(message.path.data(), message.path.size());
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  const int number = file.get();
  std::memcpy(CMSG_DATA(rights), &number, sizeof number);
  ::sendmsg(run.get(), &message.header, MSG_NOSIGNAL);
}

std::optional<Path> existing_fallback_folder(const Path& directory) {
  for (const Path parent : fallback_parents) {
    // The parent is world-writable, so an entry with this name may belong to another user.
    Path folder = parent / run_name(directory);
    struct stat status{};
    if (::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
        status.st_uid == ::geteuid()) {
      return folder;
    }
  }
  return std::nullopt;
}

Path writable_capture_folder(const Path& directory) {
  if (::access(directory.c_str(), W_OK) == 0) return directory;
  for (const Path parent : fallback_parents) {
    if (existing_fallback_folder(directory)) break;
    if (!connect_to_same_user(run_name(directory))) break;
    ::mkdir((parent / run_name(directory)).c_str(), 0700);
  }
  return existing_fallback_folder(directory).value_or(directory);
}

CaptureInbox::CaptureInbox(const Path& directory)
    : listener_(listen_locally(run_name(directory))) {}

std::optional<File> CaptureInbox::receive() {
  for (std::size_t at = 0;;) {
    if (at == connections_.size()) {
      FileDescriptor next = accept_same_user(listener_);
      if (!next) return std::nullopt;
      connections_.push_back(std::move(next));
    }
    HandoverMessage message;
    const ssize_t size = ::recvmsg(connections_[at].get(), &message.header, MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN) {
      ++at;
      continue;
    }
    connections_.erase(connections_.begin() + static_cast<std::ptrdiff_t>(at));
    const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&message.header) : nullptr;
    if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) continue;
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights), sizeof number);
    return File(FileDescriptor(number), std::string(message.path.data(), size));
  }
}

}  // namespace warpmeter::capture
