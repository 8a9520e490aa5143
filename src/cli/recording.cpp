#include "cli/recording.h"

#include "base/error.h"

namespace warpmeter::cli {
namespace {

// Absolute, since the program may change its directory.
Path make_directory_beside(const Path& report) {
  try {
    return create_private_directory(std::filesystem::absolute(report).parent_path() /
                                    "warpmeter-captures-");
  } catch (const SystemError& error) {
    throw SystemError("cannot write", report.native(), error.code());
  }
}

}  // namespace

Recording::Recording(OutputName output, Nanos origin, const std::vector<capture::Record>& about_run)
    : output_(std::move(output)), directory_(make_directory_beside(output_.path())) {
  try {
    own_capture_.emplace(directory_, "run", origin);
    for (const capture::Record& record : about_run) own_capture_->add(record);
    own_capture_->flush();
    import_.emplace(directory_, report::Database::create(partial_report(), output_.path()));
  } catch (...) {
    discard();
    throw;
  }
}

void Recording::attempt(const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    if (failure_.empty()) failure_ = error.what();
    // The report can be made again from the captures, so on a full disk they get its room.
    import_.reset();
    std::error_code absent;
    std::filesystem::remove(partial_report(), absent);
  }
}

bool Recording::follow(Nanos limit) {
  bool caught_up = true;
  if (import_) attempt([&] { caught_up = import_->poll(limit); });
  return caught_up;
}

bool Recording::others_recording() const { return import_ && import_->live_captures() > 1; }

void Recording::add(const capture::Record& about_run) {
  attempt([&] {
    own_capture_->add(about_run);
    own_capture_->flush();
  });
}

Path Recording::finish() {
  own_capture_.reset();
  Path name;
  if (import_) {
    attempt([&] {
      import_->finish();
      name = output_.publish(partial_report());
    });
  }
  if (name.empty()) throw Error("{}", failure_);
  discard();
  return name;
}

void Recording::discard() noexcept {
  import_.reset();
  std::error_code busy;
  std::filesystem::remove_all(directory_, busy);
}

}  // namespace warpmeter::cli
