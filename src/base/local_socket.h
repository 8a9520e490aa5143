// Abstract Unix sockets between processes of one user. They carry whole messages, and never block.
// Each function returns a closed descriptor if it fails.
#pragma once

#include <sys/types.h>

#include "base/file.h"

namespace warpmeter {

FileDescriptor listen_locally(std::string_view name);
// Connections from other users are closed, and passed over.
FileDescriptor accept_same_user(const FileDescriptor& listener);
FileDescriptor connect_to_same_user(std::string_view name);

// Returns 0 if the peer is in another pid namespace.
pid_t peer_pid(const FileDescriptor& socket);

}  // namespace warpmeter
