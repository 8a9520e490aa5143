#include "collector/nvtx/nccl_calls.h"

#include <algorithm>

namespace warpmeter::collector {
namespace {

constexpr std::size_t max_communicators = 65536;

enum class NcclRole : std::uint8_t { collective, point_to_point, creation, destruction };

struct NcclFunction {
  std::string_view name;
  NcclRole role;
};

// ncclCommSplit and ncclCommShrink are not here: their payloads give the rank and size of the
// parent, and not of the new communicator.
constexpr auto nccl_functions = std::to_array<NcclFunction>({
    {"ncclAllReduce", NcclRole::collective},
    {"ncclAllGather", NcclRole::collective},
    {"ncclReduceScatter", NcclRole::collective},
    {"ncclBroadcast", NcclRole::collective},
    {"ncclReduce", NcclRole::collective},
    {"ncclAlltoAll", NcclRole::collective},
    {"ncclGather", NcclRole::collective},
    {"ncclScatter", NcclRole::collective},
    {"ncclSend", NcclRole::point_to_point},
    {"ncclRecv", NcclRole::point_to_point},
    {"ncclCommInitRank", NcclRole::creation},
    {"ncclCommInitRankConfig", NcclRole::creation},
    {"ncclCommInitRankScalable", NcclRole::creation},
    {"ncclCommInitAll", NcclRole::creation},
    {"ncclCommDestroy", NcclRole::destruction},
    {"ncclCommAbort", NcclRole::destruction},
});

std::optional<std::uint32_t> as_rank(std::optional<std::uint64_t> value) {
  return value && *value <= UINT32_MAX ? std::optional(static_cast<std::uint32_t>(*value))
                                       : std::nullopt;
}

}  // namespace

// Fields are found by name, since their order and the schemas' ids differ between versions.
struct NcclCalls::Parameters {
  explicit Parameters(const Payload& payload) {
    for_each_field(payload, [this](const PayloadField& field) {
      const std::string_view name = field.entry.name;
      const auto value = field.value.count();
      if (name == "NCCL communicator ID") hash = value.value_or(0);
      if (name == "Message size [bytes]" || name == "Bytes") bytes = value;
      if (name == "Peer rank" || name == "Root") peer = as_rank(value);
      if (name == "Rank") rank = as_rank(value);
      if (name == "No. of ranks") ranks = as_rank(value);
      if (name == "No. of devices") devices = as_rank(value);
      if (name == "CUDA device") device = value;
    });
  }

  std::uint64_t hash = 0;
  std::optional<std::uint64_t> bytes, device;
  std::optional<std::uint32_t> peer, rank, ranks, devices;
};

NcclCalls::Communicator* NcclCalls::find_or_add(std::uint64_t hash) {
  if (hash == 0 || (communicators_.size() >= max_communicators && !communicators_.contains(hash)))
    return nullptr;
  return &communicators_[hash];
}

// A communicator that is created inside a group, or without blocking, has no hash yet.
void NcclCalls::note_creation(const Parameters& parameters) {
  if (!first_device_) first_device_ = parameters.device;
  if (parameters.devices > 1U || (parameters.device && parameters.device != first_device_))
    has_several_ranks_ = true;
  if (Communicator* created = find_or_add(parameters.hash)) {
    *created = parameters.devices ? Communicator{0, parameters.devices}
                                  : Communicator{parameters.rank, parameters.ranks};
  }
}

std::optional<NcclCall> NcclCalls::follow(std::string_view function, const Payload& payload) {
  const auto* known = std::ranges::find(nccl_functions, function, &NcclFunction::name);
  if (known == nccl_functions.end()) return std::nullopt;
  const Parameters parameters(payload);

  const std::scoped_lock lock(mutex_);
  if (known->role == NcclRole::creation) {
    note_creation(parameters);
    return std::nullopt;
  }
  if (known->role == NcclRole::destruction) {
    if (!has_several_ranks_) communicators_.erase(parameters.hash);
    return std::nullopt;
  }
  NcclCall call{known->name.substr(std::string_view("nccl").size()),
                parameters.hash,
                {.bytes = parameters.bytes, .peer = parameters.peer}};
  if (Communicator* communicator = find_or_add(parameters.hash)) {
    call.collective.ranks = communicator->ranks;
    if (has_several_ranks_) return call;
    call.collective.rank = communicator->rank;
    if (known->role == NcclRole::collective) call.collective.sequence = communicator->collectives++;
  }
  return call;
}

}  // namespace warpmeter::collector
