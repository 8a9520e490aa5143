#include "collector/instrument/result_writer.h"

#include <algorithm>

#include "base/private_descriptors.h"

namespace warpmeter::collector {
namespace {

constexpr std::uint32_t lines_around = 3;
constexpr std::uint64_t largest_source = 16'000'000;
constexpr std::size_t longest_line = 400;

// What a user calls, such as atomicAdd or tl.sum, belongs to the line that calls it.
bool is_toolkit_header(const sass::Frame& frame) {
  const std::string& path = frame.file->path;
  return path.starts_with("/usr/include/") || contains(path, "/triton/language/") ||
         contains(path, "-linux/include/") || contains(path, "/cuda/include/") ||
         contains(path, "/site-packages/nvidia/") || contains(path, "/cupy/_core/include/");
}

// The outermost first.
std::vector<sass::Frame> frames_of(const instrument::Kernel& kernel,
                                   const sass::ExecutedInstruction& site) {
  auto frames =
      kernel.image->lines().frames_at(site.function->section, site.step * sass::instruction_size);
  if (!std::ranges::all_of(frames, is_toolkit_header)) std::erase_if(frames, is_toolkit_header);
  std::ranges::reverse(frames);
  return frames;
}

// None if it cannot be read, or is no longer what was compiled.
std::vector<std::string> read_source(const sass::SourceFile& source) {
  try {
    const File file = File::open_to_read(source.path);
    if (file.size() > largest_source || (source.size != 0 && file.size() != source.size)) return {};
    std::string text(file.size(), '\0');
    text.resize(file.read_at(0, std::as_writable_bytes(std::span(text))).size());
    std::vector<std::string> lines;
    for (std::string_view line : split(text, '\n')) {
      if (line.ends_with('\r')) line.remove_suffix(1);
      lines.emplace_back(line.substr(0, longest_line));
    }
    return lines;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

// A slow disk must not hold up the threads that need the recorder, so this is done beforehand.
void ResultWriter::read_sources(const instrument::LaunchResult& outcome) {
  if (!settings_.keep_source || outcome.kernel->from_vendor) return;
  for (const sass::ExecutedInstruction& site : outcome.tally.sites) {
    for (const sass::Frame& frame : frames_of(*outcome.kernel, site)) {
      const auto [entry, added] = texts_.try_emplace(frame.file->path);
      if (added)
        PrivateDescriptorThread().run(
            [&, &text = entry->second] { text.lines = read_source(*frame.file); });
    }
  }
}

void ResultWriter::write(const instrument::LaunchResult& outcome) {
  const std::scoped_lock own_lock(mutex_);
  read_sources(outcome);
  const std::scoped_lock lock(recorder_);
  const ShapeId shape = recorder_.shape({.mangled_name = recorder_.string(outcome.kernel->name),
                                         .grid = outcome.launch.grid,
                                         .block = outcome.launch.block,
                                         .dynamic_shared = outcome.launch.shared_bytes});
  if (outcome.counted) *outcome.counts_id = write_counts(outcome, shape);
  if (outcome.measured) write_measurements(outcome, shape, *outcome.counts_id);
  if (outcome.earlier_duration)
    recorder_.add(Rerun{Recorder::process, outcome.correlation, *outcome.earlier_duration});
}

Id<CountedLaunch> ResultWriter::write_counts(const instrument::LaunchResult& outcome,
                                             ShapeId shape) {
  CountedLaunch launch{.id = {recorder_.new_id()},
                       .time = to_instant(outcome.time, settings_.origin),
                       .process = Recorder::process,
                       .correlation = outcome.correlation,
                       .shape = shape,
                       .problem = outcome.problem,
                       .lower_bound = outcome.tally.escaped,
                       .rerun_problem = outcome.rerun_problem};
  std::map<std::tuple<Id<SourceLocation>, std::string_view, std::string_view>, OpcodeCount> opcodes;
  std::map<std::tuple<Id<SourceLocation>, sass::Space, sass::Action, bool, bool>, AccessCount>
      accesses;
  for (const sass::ExecutedInstruction& site : outcome.tally.sites) {
    const sass::ProgramInstruction& step = site.function->steps[site.step];
    const Id<SourceLocation> place = place_of(*outcome.kernel, site);
    const sass::Executions& ran = site.executions;
    OpcodeCount& count = opcodes[{place, step.opcode->name, site.input}];
    count = {launch.id,
             recorder_.string(step.opcode->name),
             site.input.empty() ? StringId{} : recorder_.string(site.input),
             count.warps + ran.warps,
             count.threads + ran.threads,
             count.enabled_threads + ran.enabled_threads,
             count.tensor_operations + ran.tensor_operations,
             place,
             count.split_branches + ran.split_branches,
             count.extra_targets + ran.extra_targets};
    launch.split_branches += ran.split_branches;
    launch.extra_targets += ran.extra_targets;
    for (const sass::Traffic& traffic : site.traffic) {
      // A line's wasteful accesses are kept apart from its sound ones, which would blur them.
      AccessCount& sum = accesses[{place, traffic.space, traffic.action, step.spills,
                                   traffic.units > traffic.fewest}];
      sum = {launch.id,
             place,
             recorder_.string(name_of(traffic.space)),
             recorder_.string(name_of(traffic.action)),
             step.spills,
             sum.requests + traffic.requests,
             sum.bytes + traffic.bytes,
             sum.units + traffic.units,
             sum.fewest + traffic.fewest};
    }
  }
  launch.opcode_rows = static_cast<std::uint32_t>(opcodes.size());
  if (settings_.accesses) launch.access_rows = static_cast<std::uint32_t>(accesses.size());
  recorder_.add(launch);
  for (const auto& [key, count] : opcodes) recorder_.add(count);
  for (const auto& [key, count] : accesses) recorder_.add(count);
  return launch.id;
}

void ResultWriter::write_measurements(const instrument::LaunchResult& outcome, ShapeId shape,
                                      Id<CountedLaunch> counted) {
  const auto& [problem, values, launches] = *outcome.measured;
  MeasuredLaunch launch{.id = {recorder_.new_id()},
                        .process = Recorder::process,
                        .shape = shape,
                        .launches = launches,
                        .time = to_instant(outcome.time, settings_.origin),
                        .correlation = outcome.correlation,
                        .counted = counted,
                        .problem = problem};
  for (const auto& [name, unit, value] : values) {
    if (name == nvidia::duration_metric && value >= 0)
      launch.duration = Duration{static_cast<std::int64_t>(*value)};
  }
  recorder_.add(launch);
  for (const auto& [name, unit, value] : values) {
    recorder_.add(Measurement{launch.id, recorder_.string(name), recorder_.string(unit), value});
  }
}

// Without lines, an access has its own offset, and any other instruction that of its block. A
// vendor's kernel has no places, since they would spell its code out.
Id<SourceLocation> ResultWriter::place_of(const instrument::Kernel& kernel,
                                          const sass::ExecutedInstruction& site) {
  if (kernel.from_vendor) return {};
  const sass::Function& function = *site.function;
  const auto frames = frames_of(kernel, site);
  if (frames.empty()) {
    std::size_t step = site.step;
    while (site.traffic.empty() && !function.steps[step].starts_block) --step;
    const bool callee = &function != &kernel.plan->program.kernel();
    return define({.function = callee ? recorder_.string(
                                            kernel.image->cubin().symbols()[function.symbol].name)
                                      : StringId{},
                   .offset = static_cast<std::uint32_t>(step * sass::instruction_size)});
  }
  Id<SourceLocation> place;
  for (const auto& frame : frames) {
    place =
        define({.file = recorder_.string(frame.file->path), .line = frame.line, .caller = place});
    if (settings_.keep_source) keep_source(frame);
  }
  return place;
}

Id<SourceLocation> ResultWriter::define(SourceLocation place) {
  Id<SourceLocation>& id = places_[place];
  if (id) return id;
  place.id = id = {recorder_.new_id()};
  recorder_.add(place);
  return id;
}

void ResultWriter::keep_source(const sass::Frame& frame) {
  Text& text = texts_.at(frame.file->path);
  for (std::uint32_t line = std::max(frame.line, lines_around + 1) - lines_around;
       line <= std::min<std::size_t>(frame.line + lines_around, text.lines.size()); ++line) {
    if (!text.kept.insert(line).second) continue;
    recorder_.add(SourceLine{recorder_.string(frame.file->path), line, text.lines[line - 1]});
  }
}

}  // namespace warpmeter::collector
