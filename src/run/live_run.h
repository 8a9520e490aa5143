// What the supervisor needs of a recording while the program runs. WholeRun makes one report of
// everything, and LongRun makes reports of parts.
#pragma once

#include "run/control_server.h"
#include "run/supervisor.h"

namespace warpmeter::run {

class LiveRun {
 public:
  LiveRun() = default;
  LiveRun(const LiveRun&) = delete;
  LiveRun& operator=(const LiveRun&) = delete;
  virtual ~LiveRun() = default;

  // Where the processes write their captures.
  [[nodiscard]] virtual const Path& directory() const = 0;
  // Called when the program has started. Until then, the folder goes with this object.
  virtual void keep_captures() = 0;

  // Does the work that is due, for a short time, and returns true if none is left. It never throws:
  // after a failure the program must still be supervised.
  virtual bool poll() = 0;
  // Whether any process other than warpmeter is still writing a capture.
  [[nodiscard]] virtual bool others_recording() const = 0;
  // The most windows that one process has closed, or 0 while any is open.
  [[nodiscard]] virtual std::uint64_t windows_closed() const = 0;

  [[nodiscard]] virtual SessionStatus::State state() const = 0;
  // Takes any request but for the status. The supervisor sends the signal of a shutdown.
  virtual void handle(Client client) = 0;

  // Adds a record about the run itself.
  virtual void add(const capture::Record& record) = 0;
};

}  // namespace warpmeter::run
