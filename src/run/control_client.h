// Finds this user's recordings that can be controlled, and sends them requests.
#pragma once

#include "run/control_socket.h"

namespace warpmeter::run {

struct RunningSession {
  std::string socket;
  SessionStatus status;  // If there is a problem, only the pid is set.
  std::string problem;   // why it does not answer; a sentence
};

// In order of their pids.
std::vector<RunningSession> find_sessions(JobScope scope = JobScope::any_job);

// Returns the recording whose warpmeter, or one of whose processes, has this pid. Throws Error.
RunningSession session_of_process(pid_t pid);

// Returns the one on-demand recording, or those of all the ranks of one job. Under Slurm, only the
// recordings of the same job are looked at. Throws Error if there is none, or if the choice is not
// clear.
std::vector<RunningSession> sessions_to_capture();

// Sends the request to all before it waits for any, and returns their final replies. A recording
// that stops answering gets a reply with an error.
std::vector<ControlReply> ask(const std::vector<RunningSession>& sessions,
                              const ControlRequest& request);

}  // namespace warpmeter::run
