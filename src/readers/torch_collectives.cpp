#include "readers/torch_collectives.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"
#include "model/names.h"

namespace warpmeter::readers {
namespace {

struct TorchOperation {
  std::string_view torch_names;
  std::string_view operation;
  std::string_view count_key = "In msg nelems";
  bool has_peer = false;  // "Rank" is then the root or the peer
};

// The parts of PyTorch's all-to-all may differ, so its size is all that the rank sends.
constexpr auto torch_operations = std::to_array<TorchOperation>({
    {"allreduce allreduce_coalesced", "AllReduce"},
    {"all_gather allgather _allgather_base allgather_into_tensor_coalesced", "AllGather"},
    {"reduce_scatter _reduce_scatter_base reduce_scatter_tensor_coalesced", "ReduceScatter",
     "Out msg nelems"},
    {"all_to_all all_to_allv", "AlltoAllv"},
    {"broadcast", "Broadcast", "In msg nelems", true},
    {"reduce", "Reduce", "In msg nelems", true},
    {"gather", "Gather", "In msg nelems", true},
    {"scatter", "Scatter", "Out msg nelems", true},
    {"send", "Send", "In msg nelems", true},
    {"recv", "Recv", "Out msg nelems", true},
});

constexpr auto torch_types_by_size = std::to_array<std::pair<std::int64_t, std::string_view>>({
    {1, "Byte Char Bool Float8_e5m2 Float8_e4m3fn Float8_e5m2fnuz Float8_e4m3fnuz Float8_e8m0fnu"},
    {2, "Short UInt16 Half BFloat16"},
    {4, "Int UInt32 Float ComplexHalf"},
    {8, "Long UInt64 Double ComplexFloat"},
    {16, "ComplexDouble"},
});

std::optional<std::uint64_t> bytes_of_elements(std::string_view count, std::string_view type) {
  const std::int64_t elements = parse_integer_cell(count).value_or(-1);
  for (const auto& [size, types] : torch_types_by_size) {
    if (is_listed(type, types) && elements >= 0 && elements <= INT64_MAX / size)
      return elements * size;
  }
  return std::nullopt;
}

std::optional<std::uint32_t> parse_rank_number(std::string_view text) {
  const std::int64_t number = parse_integer_cell(text).value_or(-1);
  if (number < 0 || number > INT32_MAX) return std::nullopt;
  return static_cast<std::uint32_t>(number);
}

std::string process_group_name(const Fields& args) {
  const std::string_view name = args["Process Group Name"];
  const std::string_view description = args["Process Group Description"];
  return name.empty() || description.empty() || description == "undefined"
             ? std::string(name)
             : sformat("{} ({})", name, description);
}

}  // namespace

void TorchCollectives::add_operator(ThreadId thread, Instant time, std::string_view name,
                                    const Fields& args) {
  if (name != "record_param_comms") return;
  const std::string_view torch_name = args["Collective name"];
  if (torch_name.empty() || is_listed(torch_name, "wait barrier init")) return;
  const auto* known = std::ranges::find_if(torch_operations, [&](const TorchOperation& each) {
    return is_listed(torch_name, each.torch_names);
  });
  if (known == torch_operations.end()) return out_.count_skipped("collectives of unknown kinds");

  Collective collective{time, thread, out_.string(known->operation)};
  if (const std::string group = process_group_name(args); !group.empty())
    collective.communicator = out_.string(group);
  if (const auto size = parse_rank_number(args["Group size"]); size > 0U) collective.ranks = size;
  collective.bytes = bytes_of_elements(args[known->count_key], args["dtype"]);
  if (known->has_peer) collective.peer = parse_rank_number(args["Rank"]);
  // Only recent versions give it, counting from 1.
  const std::int64_t sequence = parse_integer_cell(args["Seq"]).value_or(0);
  if (sequence > 0 && !is_listed(known->operation, "Send Recv")) collective.sequence = sequence - 1;

  out_.reserve_memory(sizeof(Call));
  calls_.push_back({collective, parse_integer_cell(args["External id"]),
                    parse_rank_number(args["Global rank start"]),
                    parse_rank_number(args["Global rank stride"]).value_or(0)});
}

void TorchCollectives::add_kernel(std::string_view name, const Fields& args) {
  if (!is_communication(name)) return;
  const auto launcher = parse_integer_cell(args["External id"]);
  if (!launcher) return;
  out_.reserve_memory(sizeof *launcher);
  const auto [kernel, is_first] = kernels_.emplace(*launcher, to_uint32(args["correlation"]));
  if (!is_first) kernel->second = 0;
}

void TorchCollectives::finish(std::optional<std::uint32_t> job_rank) {
  for (auto& [collective, external_id, first_member, stride] : calls_) {
    if (external_id && kernels_.contains(*external_id))
      collective.correlation = kernels_[*external_id];
    if (job_rank && first_member && stride > 0) {
      const std::int64_t offset = *job_rank - *first_member;
      if (offset >= 0 && offset % stride == 0 && offset / stride < collective.ranks.value_or(0))
        collective.rank = static_cast<std::uint32_t>(offset / stride);
    }
    out_.add(collective);
  }
}

}  // namespace warpmeter::readers
