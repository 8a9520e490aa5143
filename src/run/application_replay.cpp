#include "run/application_replay.h"

#include <unistd.h>

#include "base/format.h"
#include "terminal/terminal.h"

namespace warpmeter::run {

ApplicationReplay::ApplicationReplay(RunOptions& options)
    : options_(options),
      folder_([] {
        return create_private_directory(std::filesystem::temp_directory_path() /
                                        "warpmeter-replay-");
      }),
      input_start_(::lseek(STDIN_FILENO, 0, SEEK_CUR)) {
  options_.settings.replay_directory = std::filesystem::absolute(folder_.path());
}

bool ApplicationReplay::prepare_another_run(const ProfiledProcess& ended) {
  capture::Settings& settings = options_.settings;
  if (std::error_code absent; !std::filesystem::exists(settings.another_run_request(), absent))
    return false;
  const bool failed = ended.status().value().shell_status() != 0 && !options_.kill_signal;
  if (failed || ended.interrupted()) {
    terminal::print_message(
        sformat("the program {}, so it is not run again, and some metrics are missing",
                failed ? "failed" : "was interrupted"),
        terminal::Style::warning);
    return false;
  }
  ++settings.replay_run;
  if (input_start_ >= 0) ::lseek(STDIN_FILENO, input_start_, SEEK_SET);
  if (!options_.quiet) {
    terminal::Terminal::of(stderr).line(
        sformat("warpmeter: run {} of the program, for the next pass", settings.replay_run + 1));
  }
  return true;
}

}  // namespace warpmeter::run
