#include "collector/activity/start_tracer.h"

#include <forward_list>
#include <map>

#include "base/private_descriptors.h"
#include "nvidia/cupti_search.h"
#include "nvidia/driver.h"
#include "nvidia/version.h"

namespace warpmeter::collector {
namespace {

using nvidia::major_of;
using nvidia::version_text;

std::string_view cause_of(CUptiResult result, int cupti_version, int driver_version) {
  switch (result) {
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      return cause::multiple_cupti_subscribers;
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
      return cause::confidential_computing;
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return cause::vgpu_profiling_unavailable;
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return cause::counter_permission;
    case CUPTI_ERROR_NOT_INITIALIZED:
    case CUPTI_ERROR_INVALID_DEVICE:
      if (cupti_version > driver_version) return cause::tool_newer_than_driver;
      if (cupti_version < driver_version) return cause::tool_older_than_driver;
      [[fallthrough]];
    default:
      return cause::collector_failed;
  }
}

class CuptiSearch {
 public:
  explicit CuptiSearch(const TracerContext& context)
      : context_(context), recorder_(context.recorder), settings_(context.settings) {}

  Tracer* run() {
    std::vector<Path> candidates;
    PrivateDescriptorThread().run([&] {
      candidates = settings_.cupti.empty() ? nvidia::find_cupti(search_context_, driver_version_)
                                           : nvidia::cupti_at(settings_.cupti);
    });
    Tracer* tracer = start_best(candidates);
    CudaUse use{.process = Recorder::process, .driver_version = driver_version_};
    if (tracer != nullptr) {
      use.cupti_version = tracer->cupti().version();
      use.cupti_path = tracer->cupti().library.path();
    } else {
      recorder_.report(make_notice(
          cause_, sformat("The driver is for CUDA {}. {}", version_text(driver_version_),
                          rejections_.empty() ? "No CUPTI was found." : join(rejections_, " "))));
    }
    const std::scoped_lock lock(recorder_);
    recorder_.add(use);
    return tracer;
  }

 private:
  struct Candidate {
    Path path;
    nvidia::Cupti cupti;
    int version = 0;
    std::vector<std::string> unsupported;  // the visible architectures that it lacks, as "sm_61"

    [[nodiscard]] std::string lack() const {
      return sformat("it does not support {}", join(unsupported, " or "));
    }
  };

  // A copy that lacks a GPU is the last resort. It is not ruled out, because the program may use
  // only the other GPUs, and because CUPTI 12.9 denies sm_103, which its toolkit supports.
  Tracer* start_best(const std::vector<Path>& paths) {
    std::multimap<std::size_t, Candidate> last_resorts;  // by the number of architectures lacked
    for (const Path& path : paths) {
      const std::optional<Candidate> candidate = load(path);
      if (!candidate) continue;
      const std::size_t lacked = candidate->unsupported.size();
      // A second copy would conflict with the one that the program has loaded.
      const bool is_programs = std::ranges::count(search_context_.loaded, path) > 0;
      if (lacked > 0 && (!is_programs || lacked == settings_.architectures.size())) {
        last_resorts.emplace(lacked, *candidate);
      } else if (Tracer* tracer = start(*candidate)) {
        return tracer;
      }
    }
    for (const auto& [lacked, candidate] : last_resorts) {
      if (Tracer* tracer = start(candidate)) return tracer;
    }
    return nullptr;
  }

  std::optional<Candidate> load(const Path& path) {
    try {
      const nvidia::Cupti cupti{nvidia::SharedLibrary(path)};
      const int version = cupti.version();
      if (major_of(version) > major_of(driver_version_)) {
        reject(cause::tool_newer_than_driver, path, version, "it needs a newer driver");
      } else if (version < nvidia::oldest_cupti || major_of(version) > nvidia::newest_cupti_major) {
        reject(cause::cupti_not_found, path, version, "warpmeter supports 11.8 to 13.x");
      } else {
        Candidate candidate{path, cupti, version};
        for (const int sm : settings_.architectures) {
          if (!cupti.supports(sm)) candidate.unsupported.push_back(sformat("sm_{}", sm));
        }
        return candidate;
      }
    } catch (const nvidia::CuptiError& error) {
      reject(cause_of(error.result(), 0, driver_version_), path, 0, error.what());
    } catch (const Error& error) {
      if (path.has_parent_path()) rejections_.push_back(sformat("{}.", error.what()));
    }
    return std::nullopt;
  }

  Tracer* start(const Candidate& candidate) {
    // A CUPTI that refused to trace may still call back, so no tracer is ever freed.
    static auto& tracers = *new std::forward_list<Tracer>;
    const auto& [path, cupti, version, unsupported] = candidate;
    try {
      Tracer& tracer = tracers.emplace_front(cupti, context_);
      if (!settings_.is_dormant_between_windows()) tracer.attach();
      if (!unsupported.empty()) {
        recorder_.report(
            make_notice(cause::cupti_lacks_gpu, describe(path, version, candidate.lack())));
      }
      return &tracer;
    } catch (const nvidia::CuptiError& error) {
      if (unsupported.empty()) {
        reject(cause_of(error.result(), version, driver_version_), path, version, error.what());
      } else {
        reject(cause::cupti_lacks_gpu, path, version, candidate.lack());
      }
      return nullptr;
    }
  }

  static std::string describe(const Path& path, int version, std::string_view fault) {
    return sformat("{} is CUPTI {}: {}.", path.native(), version_text(version), fault);
  }

  // The candidates are tried best first, so the first specific cause is the one to report.
  void reject(std::string_view cause, const Path& path, int version, std::string_view reason) {
    if (cause_ == cause::cupti_not_found) cause_ = cause;
    rejections_.push_back(describe(path, version, reason));
  }

  const TracerContext& context_;
  Recorder& recorder_;
  const capture::Settings& settings_;
  const nvidia::CuptiSearchContext search_context_ = nvidia::CuptiSearchContext::of_this_process();
  int driver_version_ = nvidia::Driver().version();
  std::string_view cause_ = cause::cupti_not_found;
  std::vector<std::string> rejections_;
};

}  // namespace

Tracer* start_tracer(const TracerContext& context) { return CuptiSearch(context).run(); }

}  // namespace warpmeter::collector
