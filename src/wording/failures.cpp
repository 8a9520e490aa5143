#include "wording/failures.h"

#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "base/units.h"
#include "model/names.h"
#include "wording/collective_hang.h"
#include "wording/findings.h"
#include "wording/memory.h"

namespace warpmeter::wording {
namespace {

using analysis::PendingWork;

constexpr std::size_t max_listed = 4;

constexpr std::string_view use_sanitizer =
    "Run the program under compute-sanitizer, built with -lineinfo, to find the line in the "
    "kernel.";
constexpr std::string_view check_hardware =
    "Look for Xid messages in dmesg, and run `warpmeter doctor`.";

struct FaultText {
  FaultKind kind = FaultKind::launch_failure;
  std::string_view what;
  std::string_view next_step = use_sanitizer;
  bool blames_kernel = true;
};

constexpr auto fault_texts = std::to_array<FaultText>({
    {FaultKind::illegal_address, "A kernel accessed an illegal address"},
    {FaultKind::misaligned_address, "A kernel accessed a misaligned address"},
    {FaultKind::invalid_address_space, "A kernel used an address in the wrong address space"},
    {FaultKind::assertion, "An assertion failed in a kernel",
     "The program's standard error has the assertion and the threads in which it failed."},
    {FaultKind::illegal_instruction, "A kernel ran an illegal instruction"},
    {FaultKind::invalid_pc, "A kernel jumped to an invalid address"},
    {FaultKind::stack_error, "A kernel overflowed or corrupted its stack"},
    {FaultKind::tensor_memory_leak, "A kernel exited without freeing its tensor memory"},
    {FaultKind::launch_failure, "A kernel trapped, or failed in a way that CUDA does not name"},
    {FaultKind::timeout, "A kernel ran for longer than the display's watchdog allows",
     "Split the kernel into shorter launches, or use a GPU that drives no display."},
    {FaultKind::uncorrectable_ecc, "The GPU's memory had an uncorrectable error", check_hardware,
     false},
    {FaultKind::uncorrectable_nvlink, "NVLink had an uncorrectable error", check_hardware, false},
    {FaultKind::contained, "The GPU contained an error of its hardware or of an access to a peer",
     check_hardware, false},
});

std::string name_of_call(const report::Profile& profile, StringId name) {
  return elide(printable(call_name(profile.text(name))), 60);
}

void append_first(Words& to, const Words& items, std::string_view singular) {
  const std::size_t shown = items.size() <= max_listed + 1 ? items.size() : max_listed;
  std::ranges::copy(items | std::views::take(shown), std::back_inserter(to));
  if (shown < items.size())
    to.push_back(sformat("And {}.", pluralize(items.size() - shown, singular)));
}

class FailureWriter {
 public:
  explicit FailureWriter(const report::Profile& profile) : profile_(profile), sites_(profile) {
    profile.each<ThreadName>([&](const ThreadName& row) { thread_names_[row.thread] = row.name; });
  }

  FailureText operator()(const analysis::GpuFault& fault) const {
    const auto* found = std::ranges::find(fault_texts, fault.kind(), &FaultText::kind);
    const FaultText known =
        found != fault_texts.end() ? *found : FaultText{fault.kind(), "Work on the GPU failed"};
    FailureText text{.title = "GPU fault",
                     .summary = sformat("{} ({}).", known.what,
                                        analysis::error_name(fault.call.api, fault.call.result)),
                     .next_step = known.next_step};
    const std::vector<PendingWork>& candidates = fault.candidates;
    if (candidates.empty()) {
      text.details.emplace_back(
          "Cannot tell which kernel was running: none is recorded as unfinished at that time.");
    } else if (candidates.size() == 1) {
      const PendingWork& work = candidates[0];
      text.details.push_back(sformat(
          "The {} was {}.", work.may_not_be_first ? "first unfinished kernel" : "running kernel",
          describe_work(work)));
      if (known.blames_kernel && !work.may_not_be_first) text.line = line_of(work);
    } else {
      text.details.push_back(sformat(
          "Cannot tell which kernel was running: {} streams had unfinished kernels. These were the "
          "first of each.",
          candidates.size()));
      append_streams(text, candidates);
    }
    append_doubt(text, candidates);
    text.details.push_back(sformat("It was reported by {}{}, {} into the run.",
                                   name_of_call(profile_, fault.call.name), at(fault.call.stack),
                                   format_time(fault.call.end())));
    return text;
  }

  FailureText operator()(const analysis::OutOfMemory& shortage) const {
    const FailedAllocation& request = shortage.request;
    const auto space = analysis::space_of(request.process, request.memory, request.device);
    std::string where;
    if (space) where = (space->gpu() ? " on " : " of ") + describe_space(*space);
    FailureText text{
        .title = "Out of memory",
        .summary = sformat("{} refused a request for {}{}{}, {} into the run.",
                           request.allocated ? "PyTorch" : "CUDA",
                           request.bytes ? describe_bytes(*request.bytes) : "memory", where,
                           at(request.stack), format_time(request.time)),
        .next_step = "`warpmeter stats -r memory_sum` lists every line that holds memory.",
        .line = sites_.line_of(request.stack)};
    if (request.allocated && request.reserved) {
      text.details.push_back(sformat("Its tensors took {} of the {} that it had reserved.",
                                     describe_bytes(*request.allocated),
                                     describe_bytes(*request.reserved)));
    }
    if (shortage.memory) append_holders(text, *shortage.memory);
    if (!shortage.memory) text.next_step = {};
    text.details.push_back(
        shortage.launches_after == 0
            ? "No kernel is recorded after it."
            : sformat("The run failed after {}.",
                      pluralize(shortage.launches_after, "more launch", "more launches")));
    return text;
  }

  FailureText operator()(const analysis::Hang& hang) const {
    const std::string time = format_time(hang.time.length());
    FailureText text{.title = "No progress"};
    if (!hang.is_stalled) {
      text.summary = sformat("A CUDA call was still blocked after {}.", time);
      text.line = sites_.line_of(hang.calls.at(0).stack);
      append_streams(text, hang.work);
    } else if (hang.work.size() == 1 && !hang.work[0].may_not_be_first) {
      const PendingWork& work = hang.work[0];
      text.summary = sformat("{} {}, was still running after {}.",
                             work.kernel ? "The kernel" : "The", describe_work(work), time);
      text.line = line_of(work);
      if (work.queued_behind > 0) {
        text.details.push_back(
            sformat("{} queued behind it.",
                    pluralize(work.queued_behind, "operation was", "operations were")));
      }
    } else {
      text.summary = sformat("The GPU had work, and finished none of it in the last {}.", time);
      text.details.emplace_back(hang.work.empty()
                                    ? "Cannot tell which: none is recorded as unfinished."
                                    : "This was the first unfinished work of each stream.");
      append_streams(text, hang.work);
    }
    append_doubt(text, hang.work);
    if (hang.streams_unknown > 0) {
      text.details.push_back(sformat("Cannot tell how far the later work in {} got.",
                                     pluralize(hang.streams_unknown, "other stream")));
    }
    Words calls;
    for (const UnfinishedCall& call : hang.calls) {
      calls.push_back(sformat("{} had been in {} for {}{}.", name_of_thread(call.thread),
                              name_of_call(profile_, call.name), format_time(call.duration),
                              at(call.stack, ", at ")));
    }
    append_first(text.details, calls, "more call");
    append_threads(text, hang.threads);
    return text;
  }

 private:
  [[nodiscard]] std::string at(StackId stack, std::string_view lead = " at ") const {
    const analysis::CodeLine line = sites_.line_of(stack);
    return line ? std::string(lead) + describe_line(line) : "";
  }

  [[nodiscard]] analysis::CodeLine line_of(const PendingWork& work) const {
    const analysis::CodeLine captured = sites_.line_of(work.node);
    return captured ? captured : sites_.line_of(work.launch);
  }

  [[nodiscard]] std::string describe_work(const PendingWork& work) const {
    std::string text = work.copy ? sformat("{} copy", label(*work.copy)) : "memset";
    if (work.kernel)
      text = elide(printable(short_name(profile_.variant_name(profile_[work.kernel]), 72)), 100);
    if (const StackId name = sites_[work.node ? work.node : work.launch].torch_operator)
      text += sformat(" of {}", elide(printable(sites_.name_of(name)), 60));
    if (work.in_graph) {
      return sformat("{}{} in a graph{}", text + ",", at(work.node, " captured at "),
                     at(work.launch, " that was launched at "));
    }
    const std::string launch = at(work.launch, ", launched at ");
    return text +
           (launch.empty() ? sformat(", in stream {}", profile_[work.stream].number) : launch);
  }

  void append_streams(FailureText& text, const std::vector<PendingWork>& heads) const {
    Words items;
    for (const PendingWork& work : heads) {
      const Stream& stream = profile_[work.stream];
      items.push_back(
          sformat("GPU {} stream {}: {}.", stream.device, stream.number, describe_work(work)));
    }
    append_first(text.details, items, "more stream");
  }

  static void append_doubt(FailureText& text, const std::vector<PendingWork>& heads) {
    if (std::ranges::any_of(heads, &PendingWork::may_not_be_first))
      text.details.emplace_back("Work from before the recorded time may have been ahead of it.");
  }

  static void append_holders(FailureText& text, const analysis::MemoryUse& use) {
    std::vector<analysis::MemoryLine> lines = use.lines;
    std::ranges::stable_sort(lines, std::greater{}, &analysis::MemoryLine::at_end);
    Words holders;
    for (const analysis::MemoryLine& line : lines | std::views::take(3)) {
      if (line.at_end == 0 || line.at_end < use.at_end.used / 100) break;
      holders.push_back(sformat("{} {}{}", describe_bytes(line.at_end), line.line ? "from " : "",
                                describe_holder(line)));
    }
    if (!holders.empty()) {
      text.details.push_back(sformat("The process was using {}: {}.",
                                     describe_bytes(use.at_end.used), join(holders, "; ")));
    }
    if (std::string fill = describe_fill(use); !fill.empty())
      text.details.push_back(std::move(fill));
  }

  [[nodiscard]] std::string name_of_thread(ThreadId id) const {
    const Thread& thread = profile_[id];
    if (thread.tid == profile_[thread.process].pid) return "The main thread";
    const auto name = thread_names_.find(id);
    if (name == thread_names_.end()) return sformat("Thread {}", thread.tid);
    return sformat("Thread {} ({})", thread.tid, elide(printable(profile_.text(name->second)), 40));
  }

  // Threads that stand at the same place share a sentence. Those that sleep in no code of the
  // user's are only counted.
  void append_threads(FailureText& text, const std::vector<HostSample>& samples) const {
    std::vector<std::pair<std::string, std::vector<ThreadId>>> places;
    std::size_t idle = 0;
    for (const HostSample& sample : samples) {
      const Thread& thread = profile_[sample.thread];
      const bool is_running = sample.state == ThreadState::running;
      const std::string line = at(sample.stack);
      if (!is_running && line.empty() && thread.tid != profile_[thread.process].pid) {
        ++idle;
        continue;
      }
      std::string place = is_running ? "running" : "waiting";
      if (!is_running && sample.system_call)
        place += " in " + elide(printable(profile_.text(sample.system_call)), 40);
      place += line;
      auto group = std::ranges::find(places, place, &decltype(places)::value_type::first);
      if (group == places.end()) group = places.insert(group, {place, {}});
      group->second.push_back(sample.thread);
    }
    Words items;
    for (const auto& [place, threads] : places) {
      items.push_back(sformat("{} {} {}.", name_of_thread(threads[0]),
                              threads.size() > 1
                                  ? sformat("and {} were", pluralize(threads.size() - 1, "other"))
                                  : "was",
                              place));
    }
    append_first(text.details, items, "more place");
    if (idle > 0) {
      text.details.push_back(sformat("{} asleep, at no known line of yours.",
                                     pluralize(idle, "other thread was", "other threads were")));
    }
  }

  const report::Profile& profile_;
  analysis::CallSites sites_;
  std::map<ThreadId, StringId> thread_names_;
};

std::string title_of_process(const report::Profile& profile, ProcessId process) {
  return elide(printable(analysis::Rank{profile[process]}.title()), 80);
}

}  // namespace

std::vector<FailureText> describe_failures(const report::Profile& profile,
                                           const analysis::Failures& found) {
  if (found.failures.empty()) return {};
  const FailureWriter writer(profile);
  const bool has_several = profile.all<CudaUse>().size() > 1 || found.failures.size() > 1;
  std::vector<FailureText> texts;
  for (const analysis::Failure& failure : found.failures) {
    FailureText& text = texts.emplace_back(std::visit(writer, failure.cause));
    if (has_several)
      text.summary = sformat("In {}: {}", title_of_process(profile, failure.process), text.summary);
  }
  if (std::string waiting = describe_collective_hang(profile); !waiting.empty())
    texts.front().details.insert(texts.front().details.begin(), std::move(waiting));
  return texts;
}

std::vector<FailureText> describe_first_failures(const report::Profile& profile,
                                                 const analysis::Failures& found) {
  constexpr std::size_t max_described = 2;
  constexpr std::size_t max_named = 8;
  std::vector<FailureText> texts = describe_failures(profile, found);
  if (texts.size() <= max_described) return texts;
  Words others;
  for (std::size_t at = max_described; at < texts.size() && others.size() < max_named; ++at) {
    others.push_back(sformat("{} ({})", title_of_process(profile, found.failures[at].process),
                             found.failures[at].id()));
  }
  const std::size_t hidden = texts.size() - max_described;
  texts.resize(max_described);
  texts.push_back(
      {.title = "Also",
       .summary = sformat("{}: {}{}.", pluralize(hidden, "more process", "more processes"),
                          join(others, ", "), hidden > max_named ? " and others" : ""),
       .next_step = "`warpmeter summary --format json` describes each."});
  return texts;
}

std::vector<FailedCallText> describe_failed_calls(const report::Profile& profile,
                                                  const analysis::CallSites& sites,
                                                  const analysis::Failures& found) {
  std::vector<FailedCallText> texts;
  std::map<std::pair<std::string, std::string>, std::size_t> indices;
  for (const auto& [process, count, first, last] : found.calls) {
    const analysis::CodeLine line = sites.line_of(first.stack);
    FailedCallText text{name_of_call(profile, first.name),
                        analysis::error_name(first.api, first.result), 0,
                        line ? describe_line(line) : ""};
    const auto [entry, added] = indices.try_emplace({text.call, text.error}, texts.size());
    if (added) texts.push_back(std::move(text));
    texts[entry->second].count += count;
  }
  return texts;
}

}  // namespace warpmeter::wording
