#include "run/visible_gpus.h"

#include "base/format.h"
#include "base/units.h"
#include "doctor/trials.h"
#include "run/cache.h"

namespace warpmeter::run {
namespace {

// Hosts may share a home folder, and these variables decide which driver and GPUs a process gets.
std::string cache_name() {
  std::string key = host_name();
  for (const char* name : {"CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES", "LD_LIBRARY_PATH"})
    key += '\n' + get_variable(name).value_or("unset");
  return sformat("gpus-{:x}", std::hash<std::string>{}(key));
}

capture::Architectures ask_driver() {
  capture::Architectures architectures;
  for (const auto& [fact, value] : doctor::try_cuda().facts) {
    if (fact.ends_with(" sm"))
      architectures.insert(static_cast<int>(parse_integer(value).value_or(0)));
  }
  return architectures;
}

}  // namespace

capture::Architectures visible_architectures() {
  const std::string name = cache_name();
  const std::string boot = read_line("/proc/sys/kernel/random/boot_id").value_or("") + ' ';
  if (const auto line = read_cache(name); line && line->starts_with(boot)) {
    if (auto cached = capture::parse_architectures(line->substr(boot.size()))) return *cached;
  }
  capture::Architectures architectures = ask_driver();
  if (!architectures.empty())
    write_cache(name, boot + capture::format_architectures(architectures));
  return architectures;
}

}  // namespace warpmeter::run
