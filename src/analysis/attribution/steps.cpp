// An operation that runs once in each iteration cuts the run into equal segments. So does one that
// runs once in each layer of a model, or once in each epoch, and the loops are told apart by what
// an outer one adds to an inner one.

#include "analysis/attribution/steps.h"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <utility>

namespace warpmeter::analysis {
namespace {

constexpr std::size_t min_steps = 3;
constexpr double min_regular_share = 0.7;  // of the segments, that must be about equally long
constexpr std::size_t max_layers = 128;    // More iterations than this are steps in an epoch.

// The launches in order, with a graph as one. Equal symbols are the same work from the same stack.
struct Sequence {
  struct Symbol {
    std::uint32_t count = 0;
    bool is_upload = false;
    bool is_transfer = false;
  };

  std::vector<Symbol> symbols;
  std::vector<std::uint32_t> launches;    // indices of symbols
  std::vector<std::uint32_t> first_work;  // of each launch, and then the end of the work

  Sequence(const Profile& profile, const Activity& activity) {
    std::map<std::tuple<Work::Kind, CopyKind, std::string_view, StackId>, std::uint32_t> numbers;
    std::map<std::tuple<Work::Kind, CopyKind, ShapeId, StackId>, std::uint32_t> known;
    std::uint32_t graph_launch = Work::no_call;
    launches.reserve(activity.work.size());
    first_work.reserve(activity.work.size() + 1);
    for (std::uint32_t index = 0; const Work& work : activity.work) {
      ++index;
      if (work.direction >= CopyKind::unified_host_to_device) continue;
      if (work.in_graph && work.call != Work::no_call &&
          std::exchange(graph_launch, work.call) == work.call)
        continue;
      const auto [entry, added] =
          known.try_emplace({work.kind, work.direction, work.shape(), work.stack});
      if (added) {
        const std::string_view name = profile.text(profile[work.shape()].name);
        entry->second =
            numbers.try_emplace({work.kind, work.direction, name, work.stack}, numbers.size())
                .first->second;
        symbols.resize(numbers.size());
        symbols[entry->second].is_upload = work.direction == CopyKind::host_to_device;
        symbols[entry->second].is_transfer =
            work.kind == Work::Kind::copy || work.kind == Work::Kind::memset;
      }
      ++symbols[entry->second].count;
      launches.push_back(entry->second);
      first_work.push_back(index - 1);
    }
    first_work.push_back(static_cast<std::uint32_t>(activity.work.size()));
  }
};

struct Loop {
  std::vector<std::uint32_t> anchors;  // the launches of an operation that runs once in each turn
  std::size_t length = 0;              // the median number of launches from one to the next
  std::size_t regular_launches = 0;    // in the segments of about that length
  std::size_t distinct = 0;            // the symbols of such a segment
  bool uploads = false;                // whether it has a copy to the GPU

  [[nodiscard]] bool is_regular(std::size_t segment) const {
    return 20 * (std::max(segment, length) - std::min(segment, length)) <= length;
  }
};

std::optional<Loop> loop_around(const Sequence& sequence, std::vector<std::uint32_t> anchors) {
  std::vector<std::uint32_t> lengths(anchors.size() - 1);
  std::transform(anchors.begin() + 1, anchors.end(), anchors.begin(), lengths.begin(),
                 std::minus{});
  const auto median = lengths.begin() + std::ssize(lengths) / 2;
  std::ranges::nth_element(lengths, median);
  Loop loop{std::move(anchors), *median};
  std::size_t regular = 0;
  std::size_t typical = 0;
  for (std::size_t at = 0; at < lengths.size(); ++at) {
    const std::size_t length = loop.anchors[at + 1] - loop.anchors[at];
    if (length == loop.length) typical = loop.anchors[at];
    if (!loop.is_regular(length)) continue;
    ++regular;
    loop.regular_launches += length;
  }
  if (static_cast<double>(regular) < min_regular_share * static_cast<double>(lengths.size()))
    return std::nullopt;
  std::vector symbols(&sequence.launches[typical], &sequence.launches[typical + loop.length]);
  std::ranges::sort(symbols);
  symbols.erase(std::ranges::unique(symbols).begin(), symbols.end());
  // Copies alone are the loading of a model's weights, unless the program does nothing else.
  const auto is_transfer = [&](std::uint32_t symbol) {
    return sequence.symbols[symbol].is_transfer;
  };
  if (std::ranges::all_of(symbols, is_transfer) &&
      !std::ranges::all_of(sequence.symbols, &Sequence::Symbol::is_transfer))
    return std::nullopt;
  loop.distinct = symbols.size();
  loop.uploads = std::ranges::any_of(
      symbols, [&](std::uint32_t symbol) { return sequence.symbols[symbol].is_upload; });
  return loop;
}

// Autotuning can outweigh a short run, so a loop of many operations also counts if it ends the run.
bool is_main_loop(const Loop& loop, const Sequence& sequence, const Activity& activity) {
  const std::size_t launches = sequence.launches.size();
  const std::size_t end = std::min<std::size_t>(loop.anchors.back() + loop.length, launches);
  double inside = 0;
  double after = 0;
  double total = 0;
  for (std::size_t index = 0; const Work& work : activity.work) {
    total += work.duration();
    if (index >= sequence.first_work[end]) {
      after += work.duration();
    } else if (index >= sequence.first_work[loop.anchors.front()]) {
      inside += work.duration();
    }
    ++index;
  }
  const bool has_most_launches = 2 * (end - loop.anchors.front()) >= launches;
  return 2 * inside >= total || (has_most_launches && 10 * inside >= total) ||
         (loop.distinct >= 5 && 10 * after <= inside && 10 * (launches - end) <= launches);
}

// Operations that run equally often belong to one loop, so the last of them to appear stands for
// all. Returns the loops that hold most of the run, innermost first.
std::vector<Loop> candidate_loops(const Sequence& sequence, const Activity& activity) {
  constexpr std::size_t max_candidates = 64;
  std::map<std::uint32_t, std::uint32_t> by_count;
  for (const std::uint32_t symbol : sequence.launches) {
    if (sequence.symbols[symbol].count >= min_steps)
      by_count[sequence.symbols[symbol].count] = symbol;
  }
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> anchors;
  for (const auto& [count, symbol] : by_count) anchors[symbol].reserve(count + 1);
  for (std::uint32_t at = 0; at < sequence.launches.size(); ++at) {
    if (const auto found = anchors.find(sequence.launches[at]); found != anchors.end())
      found->second.push_back(at);
  }
  std::vector<Loop> loops;
  for (std::size_t tried = 0; const auto& [count, symbol] : by_count) {
    auto loop = loop_around(sequence, std::move(anchors[symbol]));
    if (loop && ++tried <= max_candidates && is_main_loop(*loop, sequence, activity))
      loops.push_back(std::move(*loop));
  }
  std::ranges::stable_sort(loops, {}, [](const Loop& loop) {
    return std::pair(loop.length, SIZE_MAX - loop.regular_launches);
  });
  return loops;
}

// Logging adds little to the loop inside it. A loop that uploads its input is no model's layer.
bool is_better_step(const Loop& outer, const Loop& inner) {
  const bool inner_holds_most =
      10 * inner.regular_launches > 6 * outer.length * outer.anchors.size();
  if (outer.length < inner.length * 3 / 2) return false;
  if (!inner_holds_most) return true;
  return 10 * outer.distinct >= 11 * inner.distinct && outer.length <= max_layers * inner.length &&
         outer.anchors.size() >= 5 && !inner.uploads;
}

// Returns the launch at which each step starts, and then the end of the last. The last turn shows
// how much of the loop's body follows the anchor.
std::vector<std::uint32_t> step_boundaries(const Sequence& sequence, Loop loop) {
  const std::span<const std::uint32_t> launches(sequence.launches);
  const auto last = launches.subspan(loop.anchors.back());
  const auto earlier = launches.first(loop.anchors.back()).subspan(loop.anchors.end()[-2]);
  const auto tail =
      static_cast<std::uint32_t>(std::ranges::mismatch(last, earlier).in1 - last.begin());
  std::vector<std::uint32_t> boundaries = std::move(loop.anchors);
  for (std::size_t at = 0; at < boundaries.size(); ++at) {
    boundaries[at] += tail;
    if (at + 1 < boundaries.size()) boundaries[at] = std::min(boundaries[at], boundaries[at + 1]);
  }
  const auto length = std::min(boundaries.front(), static_cast<std::uint32_t>(loop.length));
  boundaries.insert(boundaries.begin(), boundaries.front() - length);
  return boundaries;
}

// Returns the index of each step's first work, and then the end of the last's.
std::vector<std::uint32_t> first_work_of_steps(const Profile& profile, const Activity& activity) {
  const Sequence sequence(profile, activity);
  std::optional<Loop> best;
  for (Loop& loop : candidate_loops(sequence, activity)) {
    if (!best || is_better_step(loop, *best)) best = std::move(loop);
  }
  if (!best) return {};
  std::vector<std::uint32_t> boundaries = step_boundaries(sequence, std::move(*best));
  for (std::uint32_t& boundary : boundaries) boundary = sequence.first_work[boundary];
  return boundaries;
}

// Whether each turn tries a new variant of some kernel, as a sweep over a Triton kernel's
// configurations does. Such turns are not alike, and the first is no warm-up for the others.
bool is_sweep(const Profile& profile, const Activity& activity,
              std::span<const std::uint32_t> boundaries) {
  if (!profile.has_variants()) return false;
  std::set<StringId> tried;
  for (std::size_t turn = 0; turn + 1 < boundaries.size(); ++turn) {
    const std::size_t tried_before = tried.size();
    for (std::size_t index = boundaries[turn]; index < boundaries[turn + 1]; ++index) {
      const Shape& shape = profile[activity.work[index].shape()];
      const StringId variant = profile.variant_name_id(shape);
      if (variant != shape.name) tried.insert(variant);
    }
    if (tried.size() == tried_before) return false;
  }
  return true;
}

// The first step loads kernels and allocates memory. Later ones belong to the warm-up while they
// are slower than almost all of the second half.
std::size_t count_warm_up(const Steps& steps) {
  const std::size_t half = steps.size() / 2;
  std::vector<Duration> late;
  late.reserve(steps.size() - half);
  for (std::size_t step = half; step < steps.size(); ++step) late.push_back(steps[step].length());
  const auto slow = late.begin() + std::ssize(late) * 9 / 10;
  std::ranges::nth_element(late, slow);
  std::size_t warm_up = 1;
  while (warm_up < half && steps[warm_up].length() > *slow + *slow / 2) ++warm_up;
  return warm_up;
}

}  // namespace

Steps find_steps(const Profile& profile, const Activity& activity) {
  const std::vector<std::uint32_t> boundaries = first_work_of_steps(profile, activity);
  if (boundaries.empty() || is_sweep(profile, activity, boundaries)) return {};
  Steps steps;
  steps.edges.reserve(boundaries.size());
  std::size_t next = boundaries.front();
  Instant edge = activity.work[next].start;
  for (const std::uint32_t boundary : boundaries) {
    for (; next < boundary; ++next) edge = std::max(edge, activity.work[next].end);
    steps.edges.push_back(edge);
  }
  steps.warm_up = count_warm_up(steps);
  return steps;
}

void for_each_step(const Activity& activity,
                   const std::function<void(std::size_t, const StepTime&)>& visit) {
  // The time that is covered by kernels; by those and communication; and by any work.
  std::array<CoveredTime, 3> covers;
  auto work = activity.work.begin();
  const Work* previous = &*work;
  for (std::size_t index = 0; index < activity.steps.size(); ++index) {
    const Interval step = activity.steps[index];
    Duration idle{};
    for (CoveredTime& cover : covers) cover.time = overlap(step, {step.start, cover.until});
    for (; work != activity.work.end() && work->start < step.end; ++work) {
      const bool computes = work->kind == Work::Kind::kernel || work->kind == Work::Kind::graph;
      const std::size_t first_cover = work->kind == Work::Kind::communication ? 1 : 2;
      for (CoveredTime& cover : std::span(covers).subspan(computes ? 0 : first_cover))
        cover.add(*work, step);
      if (const auto gap = activity.idle_between(*previous, *work)) idle += overlap(step, *gap);
      if (work->end > previous->end) previous = &*work;
    }
    const auto& [kernels, with_communication, all] = covers;
    visit(index, {{kernels.time, with_communication.time - kernels.time,
                   all.time - with_communication.time},
                  idle});
  }
}

}  // namespace warpmeter::analysis
