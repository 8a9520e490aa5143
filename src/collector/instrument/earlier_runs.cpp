#include "collector/instrument/earlier_runs.h"

#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/format.h"
#include "base/private_descriptors.h"
#include "collector/instrument/kernels.h"

namespace warpmeter::instrument {
namespace {

using nlohmann::json;

// Returns false if the marker already exists. It is a symbolic link because creating one is atomic
// and needs no file descriptor.
bool create_marker(const Path& path) {
  if (::symlink(".", path.c_str()) == 0) return true;
  if (errno != EEXIST) throw SystemError("cannot write", path.native());
  return false;
}

// Returns "" if the file cannot be read.
std::string read_file_or_empty(const Path& path) {
  std::string bytes;
  PrivateDescriptorThread().run([&] {
    std::ifstream file(path, std::ios::binary);
    bytes.assign(std::istreambuf_iterator<char>(file), {});
  });
  return bytes;
}

json to_json(const HardwareResult& measured) {
  json values = json::array();
  for (const auto& [name, unit, value] : measured.values)
    values.push_back(json::array({name, unit, value ? json(*value) : json()}));
  return {{"problem", measured.problem}, {"values", values}};
}

HardwareResult measured_from(const json& saved) {
  HardwareResult measured{saved.at("problem")};
  for (const json& row : saved.at("values")) {
    nvidia::CounterValue& value = measured.values.emplace_back();
    row.at(0).get_to(value.name);
    row.at(1).get_to(value.unit);
    if (!row.at(2).is_null()) value.value = row.at(2).get<double>();
  }
  return measured;
}

}  // namespace

EarlierRuns::EarlierRuns(const capture::Settings& settings) : settings_(settings) {
  const std::size_t command = std::hash<std::string>{}(read_file_or_empty("/proc/self/cmdline"));
  for (int number = 0; process_name_.empty(); ++number) {
    const std::string name = sformat("{:x}-{}", command, number);
    if (create_marker(settings.replay_directory / sformat("{}.run{}", name, settings.replay_run)))
      process_name_ = name;
  }
}

Path EarlierRuns::next_file(CUdevice device, const LaunchResult& result) {
  const Dim3 grid = result.launch.grid;
  const Dim3 block = result.launch.block;
  const std::size_t key = std::hash<std::string>{}(
      sformat("{} {} {} {} {} {} {} {} {}", device, result.kernel->name, grid.x, grid.y, grid.z,
              block.x, block.y, block.z, result.launch.shared_bytes));
  const std::scoped_lock lock(mutex_);
  return settings_.replay_directory / sformat("{}-{:x}-{}", process_name_, key, selected_[key]++);
}

std::optional<EarlierRuns::Progress> EarlierRuns::load(const Path& file) const {
  if (settings_.replay_run == 0) return Progress{};
  const json saved = json::from_cbor(read_file_or_empty(file), true, false);
  if (saved.is_discarded()) return std::nullopt;
  Progress progress{.passes = {saved.at("next_pass"), saved.at("nesting_level"), false,
                               saved.at("counters").get_binary()},
                    .was_timed = saved.at("was_timed")};
  if (saved.contains("measured")) progress.measured = measured_from(saved.at("measured"));
  if (saved.contains("duration"))
    progress.duration = Duration{saved.at("duration").get<std::int64_t>()};
  return progress;
}

void EarlierRuns::save(const Path& file, const Progress& progress) {
  json saved{{"next_pass", progress.passes.next},
             {"nesting_level", progress.passes.nesting_level},
             {"counters", json::binary(progress.passes.data)},
             {"was_timed", progress.was_timed}};
  if (progress.measured) saved["measured"] = to_json(*progress.measured);
  if (progress.duration) saved["duration"] = progress.duration->count();
  PrivateDescriptorThread().run([&] {
    std::ofstream stream(file, std::ios::binary);
    json::to_cbor(saved, stream);
    if (!stream.flush()) throw SystemError("cannot write", file.native());
  });
}

void EarlierRuns::request_another_run() const { create_marker(settings_.another_run_request()); }

}  // namespace warpmeter::instrument
