#include "run/sampler_process.h"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/signals.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/writer.h"
#include "doctor/machine.h"
#include "telemetry/sampler.h"
#include "terminal/terminal.h"

namespace warpmeter::run {
namespace {

using namespace std::chrono_literals;

constexpr Duration sampler_patience = 10s;
constexpr std::string_view has_begun = "sampling has begun";
constexpr std::string_view has_ended = "sampling has ended";
constexpr std::uint64_t usual_frequency = 10'000;

// The run closes our input when the program has ended, and so does its being killed.
bool run_ends_by(MonotonicTime deadline) {
  pollfd input{STDIN_FILENO, POLLIN, 0};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(
      std::clamp<Duration>(deadline - monotonic_now(), 0s, 24h));
  return ::poll(&input, 1, static_cast<int>(left.count())) != 0;
}

void announce(std::string_view news) {
  const auto out = terminal::Terminal::of(stdout);
  out.line(news);
  out.finish();
}

}  // namespace

SamplerProcess::SamplerProcess(const RunOptions& options) {
  if (!options.gpu_metrics) return;
  // Kernels' metrics have the better claim to the counters.
  const std::uint64_t frequency = options.settings.hardware_metrics.empty()
                                      ? options.gpu_metrics_frequency.value_or(usual_frequency)
                                      : 0;
  Environment variables = options.settings.to_environment();
  variables["CUDA_INJECTION64_PATH"] = "";
  try {
    helper_.emplace(Words{executable_path(), std::string(sampler_name), std::to_string(frequency),
                          options.dcgm},
                    variables);
    output_ = helper_->read(sampler_patience, has_begun);
  } catch (const Error& error) {
    output_ = error.what();
  }
}

std::optional<Notice> SamplerProcess::finish() {
  if (!helper_ && output_.empty()) return std::nullopt;
  if (helper_) {
    helper_->close_input();
    output_ += helper_->read(sampler_patience);
    helper_.reset();
  }
  if (contains(output_, has_ended)) return std::nullopt;
  const std::string_view last_words = split(trim(output_, "\n"), '\n').back();
  return make_notice(cause::sampling_failed,
                     sformat("The sampler crashed or hung in the driver. {}",
                             last_words == has_begun ? "" : last_words));
}

int sampler_command(const Words& arguments) {
  const auto settings = capture::Settings::from_environment();
  if (!settings || arguments.size() != 2)
    throw Error("{} is for `warpmeter run` alone", sampler_name);
  // Slurm and systemd signal every process of a job. Sampling ends only when the run does.
  block_all_signals();
  const MonotonicTime opens = settings->origin + settings->delay;
  const MonotonicTime closes = opens + settings->duration.value_or(max_time);
  if (settings->delay > 0s) announce(has_begun);
  if (settings->delay == 0s || !run_ends_by(opens)) {
    const std::int64_t frequency = parse_integer(arguments[0]).value_or(0);
    capture::Writer writer(settings->directory, "gpus", settings->origin);
    telemetry::Sampler sampler(
        {settings->origin, Duration{1s} / std::max<std::int64_t>(frequency, 1), frequency > 0,
         settings->cupti, arguments[1]},
        [&](const capture::Record& record) { writer.add(record); });
    if (sampler.holds_counters())
      ::prctl(PR_SET_NAME, doctor::own_holder_name);  // NOLINT(cppcoreguidelines-pro-type-vararg)
    sampler.poll(false);
    if (settings->delay == 0s) announce(has_begun);
    for (bool last = false; !last;) {
      last =
          run_ends_by(std::min(monotonic_now() + telemetry::NvmlNode::activity_period, closes)) ||
          monotonic_now() >= closes;
      sampler.poll(last);
      writer.flush();
    }
  }
  announce(has_ended);
  return 0;
}

}  // namespace warpmeter::run
