#include "readers/torch_memory.h"

#include <algorithm>

namespace warpmeter::readers {
namespace {

constexpr std::int64_t torch_cuda_device_type = 1;

std::optional<std::uint64_t> parse_byte_count(std::string_view text) {
  const std::int64_t bytes = parse_integer_cell(text).value_or(-1);
  return bytes >= 0 ? std::optional<std::uint64_t>(bytes) : std::nullopt;
}

}  // namespace

void TorchMemory::add_instant(ThreadId thread, Instant time, std::string_view name,
                              const Fields& args) {
  const bool is_failure = name == "[OutOfMemory]";
  if (!is_failure && name != "[memory]") return;
  if (parse_integer_cell(args["Device Type"]) != torch_cuda_device_type) return;
  const ProcessId process = out_.process_of(thread);
  const std::uint32_t device = to_uint32(args["Device Id"]);
  const auto allocated = parse_byte_count(args["Total Allocated"]);
  const auto reserved = parse_byte_count(args["Total Reserved"]);
  if (is_failure) {
    out_.reserve_memory(sizeof(FailedAllocation));
    failures_.push_back({time, process, device, MemoryKind::device, parse_byte_count(args["Bytes"]),
                         allocated, reserved});
    return stacks_.fill_in(failures_.back().stack, thread, time);
  }

  // The size of a release is negative. In 2021, PyTorch gave nothing but that size.
  const bool freed = args["Bytes"].starts_with('-');
  const auto bytes = parse_byte_count(args["Bytes"].substr(freed ? 1 : 0));
  const auto address = parse_byte_count(args["Addr"]);
  if (!bytes || !address || !allocated || !reserved)
    return out_.count_skipped("allocations of tensors with no address or totals");
  out_.reserve_memory(sizeof(TensorAllocation));
  allocations_.push_back({time, process, freed, device, *address, *bytes, *allocated, *reserved});
  if (!freed) stacks_.fill_in(allocations_.back().stack, thread, time);
}

void TorchMemory::finish() {
  std::ranges::stable_sort(allocations_, {}, &TensorAllocation::time);
  for (const TensorAllocation& allocation : allocations_) out_.add(allocation);
  for (const FailedAllocation& failure : failures_) out_.add(failure);
}

}  // namespace warpmeter::readers
