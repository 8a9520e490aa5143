#include "run/control_socket.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <set>

#include "base/environment.h"
#include "base/error.h"
#include "base/local_socket.h"
#include "base/units.h"
#include "model/field_values.h"

namespace warpmeter::run {
namespace {

constexpr std::size_t max_message_size = 65536;

std::string socket_prefix() { return sformat("warpmeter-control-{}-", ::geteuid()); }

std::string job_suffix() {
  const auto job = get_nonempty_variable("SLURM_JOB_ID");
  return job ? "-job-" + job->substr(0, 40) : "";
}

void fields(std::same_as<OutputNaming> auto& self, auto&& visit) {
  visit(self.pattern, self.replace, self.extension, self.labels_ranks, self.folder);
}

void fields(std::same_as<ControlRequest> auto& self, auto&& visit) {
  visit(self.command, self.output, self.duration, self.signal, self.exports);
}

void fields(std::same_as<SessionStatus> auto& self, auto&& visit) {
  visit(self.pid, self.program, self.name, self.command, self.job, self.rank, self.is_on_demand,
        self.state, self.age);
}

void fields(std::same_as<ControlReply> auto& self, auto&& visit) {
  visit(self.is_final, self.error, self.report, self.exports, self.status);
}

// A message is its fields as text, in order, each with a null after it. A new field goes at the
// end.
template <class Field>
void encode(Field& field, std::string& message) {
  if constexpr (is_optional<Field>) {
    bool present = field.has_value();
    encode(present, message);
    if (field) encode(*field, message);
  } else if constexpr (std::is_convertible_v<Field, std::string>) {
    message.append(std::string(field)).push_back('\0');
  } else if constexpr (std::is_class_v<Field> && !std::is_same_v<Field, Duration>) {
    fields(field, [&](auto&... parts) { (encode(parts, message), ...); });
  } else {
    message.append(std::to_string(field_to_integer(field))).push_back('\0');
  }
}

template <class Field>
bool decode(std::string_view& message, Field& field) {
  if constexpr (is_optional<Field>) {
    bool present = false;
    return decode(message, present) && (!present || decode(message, field.emplace()));
  } else if constexpr (std::is_convertible_v<Field, std::string>) {
    const std::size_t end = message.find('\0');
    if (end == std::string_view::npos) return false;
    field = std::string(std::exchange(message, message.substr(end + 1)).substr(0, end));
    return true;
  } else if constexpr (std::is_class_v<Field> && !std::is_same_v<Field, Duration>) {
    bool is_valid = false;
    fields(field, [&](auto&... parts) { is_valid = (decode(message, parts) && ...); });
    return is_valid;
  } else {
    std::string text;
    const auto number = decode(message, text) ? parse_integer(text) : std::nullopt;
    return number && field_from_integer(*number, field);
  }
}

void send_message(const FileDescriptor& socket, auto content) {
  std::string message;
  encode(content, message);
  ::send(socket.get(), message.data(), message.size(), MSG_NOSIGNAL);
}

bool receive_message(const FileDescriptor& socket, auto& content, Duration timeout) {
  pollfd input{socket.get(), POLLIN, 0};
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
  if (::poll(&input, 1, static_cast<int>(milliseconds)) <= 0) return false;
  std::string buffer(max_message_size, '\0');
  const ssize_t size = ::recv(socket.get(), buffer.data(), buffer.size(), 0);
  std::string_view message(buffer.data(), std::max<ssize_t>(size, 0));
  content = {};
  return decode(message, content);
}

}  // namespace

std::optional<ControlConnection> ControlConnection::connect(const std::string& socket) {
  FileDescriptor connected = connect_to_same_user(socket);
  if (!connected) return std::nullopt;
  return ControlConnection(std::move(connected));
}

void ControlConnection::send(const ControlRequest& request) const {
  send_message(socket_, request);
}

void ControlConnection::send(const ControlReply& reply) const { send_message(socket_, reply); }

bool ControlConnection::receive(ControlRequest& request, Duration timeout) const {
  return receive_message(socket_, request, timeout);
}

bool ControlConnection::receive(ControlReply& reply, Duration timeout) const {
  return receive_message(socket_, reply, timeout);
}

bool ControlConnection::peer_has_gone() const {
  pollfd state{socket_.get(), 0, 0};
  return ::poll(&state, 1, 0) > 0;
}

pid_t ControlConnection::peer() const { return peer_pid(socket_); }

// The random part keeps another user from taking the name first.
ControlListener::ControlListener()
    : socket_(listen_locally(sformat("{}{}-{:08x}{}", socket_prefix(), ::getpid(),
                                     std::random_device()(), job_suffix()))) {
  if (!socket_) throw SystemError("cannot create", "a Unix socket");
}

std::optional<ControlConnection> ControlListener::accept() const {
  FileDescriptor accepted = accept_same_user(socket_);
  if (!accepted) return std::nullopt;
  return ControlConnection(std::move(accepted));
}

// The name is listed for the listener, and again for each of its connections.
std::multimap<pid_t, std::string> control_sockets(JobScope scope) {
  const std::string prefix = socket_prefix();
  std::set<std::string> names;
  std::ifstream table("/proc/net/unix");
  for (std::string line; std::getline(table, line);) {
    if (const std::size_t at = line.find(" @" + prefix); at != std::string::npos)
      names.insert(line.substr(at + 2));
  }
  std::multimap<pid_t, std::string> sockets;
  for (const std::string& name : names) {
    if (scope == JobScope::this_job && !name.ends_with(job_suffix())) continue;
    const auto pid = parse_integer(first_part(std::string_view(name).substr(prefix.size()), '-'));
    sockets.emplace(static_cast<pid_t>(pid.value_or(0)), name);
  }
  return sockets;
}

}  // namespace warpmeter::run
