#include "sass/attributes.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace warpmeter::sass {
namespace {

constexpr std::uint32_t info_section = SHT_LOPROC;
constexpr std::uint8_t format_with_payload = 4;
constexpr std::size_t header_size = 4;

constexpr std::uint8_t max_threads = 0x05;
constexpr std::uint8_t required_threads = 0x10;
constexpr std::uint8_t max_registers = 0x1b;
constexpr std::uint8_t indirect_branches = 0x34;
constexpr std::uint8_t annotations = 0x55;  // informational, so dropped on rewriting
constexpr std::uint32_t spill_annotation = 1;

struct Layout {
  std::uint8_t id = 0;
  std::size_t stride = 0;  // every stride-th uint32 is an instruction offset; 0 if none is
};

// Every known attribute. The names are cuobjdump's, without the EIATTR_ prefix.
constexpr auto layouts = std::to_array<Layout>({
    {0x01},     // PAD
    {0x04},     // CTAIDZ_USED
    {0x05},     // MAX_THREADS
    {0x0a},     // PARAM_CBANK
    {0x0f},     // EXTERNS
    {0x10},     // REQNTID
    {0x11},     // FRAME_SIZE
    {0x12},     // MIN_STACK_SIZE
    {0x17},     // KPARAM_INFO
    {0x19},     // CBANK_PARAM_SIZE
    {0x1b},     // MAXREG_COUNT
    {0x1c, 1},  // EXIT_INSTR_OFFSETS
    {0x1d, 1},  // S2RCTAID_INSTR_OFFSETS
    {0x1e},     // CRS_STACK_SIZE
    {0x21},     // EXPLICIT_CACHING
    {0x23},     // MAX_STACK_SIZE
    {0x24},     // SUQ_USED
    {0x25, 1},  // LD_CACHEMOD_INSTR_OFFSETS
    {0x27, 1},  // ATOM_SYS_INSTR_OFFSETS
    {0x28, 1},  // COOP_GROUP_INSTR_OFFSETS
    {0x29},     // COOP_GROUP_MASK_REGIDS
    {0x2a, 1},  // SW1850030_WAR
    {0x2b},     // WMMA_USED
    {0x2d, 1},  // ATOMF16_EMUL_INSTR_OFFSETS
    {0x2e, 2},  // ATOM16_EMUL_INSTR_REG_MAP
    {0x2f},     // REGCOUNT
    {0x30, 1},  // SW2393858_WAR
    {0x31, 1},  // INT_WARP_WIDE_INSTR_OFFSETS
    {0x34},     // INDIRECT_BRANCH_TARGETS; see for_each_branch
    {0x35},     // SW2861232_WAR
    {0x36},     // SW_WAR
    {0x37},     // CUDA_API_VERSION
    {0x38},     // NUM_MBARRIERS
    {0x39, 4},  // MBARRIER_INSTR_OFFSETS
    {0x3d},     // CTA_PER_CLUSTER
    {0x3e},     // EXPLICIT_CLUSTER
    {0x3f},     // MAX_CLUSTER_RANK
    {0x41},     // RESERVED_SMEM_USED
    {0x42},     // RESERVED_SMEM_0_SIZE
    {0x44, 2},  // UNUSED_LOAD_BYTE_OFFSET
    {0x45},     // KPARAM_INFO_V2
    {0x46, 1},  // SYSCALL_OFFSETS
    {0x47, 1},  // SW_WAR_MEMBAR_SYS_INSTR_OFFSETS
    {0x4a},     // VRC_CTA_INIT_COUNT
    {0x4c},     // NUM_BARRIERS
    {0x50},     // SPARSE_MMA_MASK
    {0x51},     // TCGEN05_1CTA_USED
    {0x52},     // TCGEN05_2CTA_USED
    {0x53},     // GEN_ERRBAR_AT_EXIT
    {0x54},     // REG_RECONFIG
    {0x57, 1},  // STACK_CANARY_TRAP_OFFSETS
    {0x5b},     // BLOCKS_ARE_CLUSTERS
    {0x5f},     // MERCURY_ISA_VERSION
    {0x66},     // LANGUAGE
});

const Layout& layout_of(std::uint8_t id) {
  const auto* layout = std::ranges::find(layouts, id, &Layout::id);
  if (layout == layouts.end())
    throw Error("the cubin has an unknown .nv.info attribute, {:#x}", id);
  return *layout;
}

// Each indirect branch is listed as its offset, flags, the number of targets, and the targets.
void for_each_branch(auto& values, auto&& visit) {
  constexpr std::size_t branch_header = 3;
  for (std::span rest(values); !rest.empty(); rest = rest.subspan(branch_header + rest[2])) {
    if (rest.size() < branch_header || rest.size() - branch_header < rest[2]) {
      throw Error("the cubin is corrupt: a list of branch targets is truncated");
    }
    visit(rest[0], rest.subspan(branch_header, rest[2]));
  }
}

bool is_for(const auto& entry, Attribute which, std::uint32_t symbol) {
  return entry.id == static_cast<std::uint8_t>(which) && entry.payload.size() == 2 &&
         entry.payload[0] == symbol;
}

}  // namespace

Attributes::Attributes(const Cubin& cubin, std::uint32_t code_section)
    : section_(cubin.find_attached_section(info_section, code_section)) {
  ByteView rest = section_ ? cubin.sections()[*section_].bytes : ByteView{};
  while (rest.size() >= header_size) {
    Entry entry{rest[0], rest[1], items_in<std::uint16_t>(rest.subspan(2, 2)).front()};
    const std::size_t size = entry.format == format_with_payload ? entry.value : 0;
    if (size % sizeof(std::uint32_t) != 0 || size > rest.size() - header_size) {
      throw Error("the cubin is corrupt: an attribute is truncated");
    }
    entry.payload = items_in<std::uint32_t>(rest.subspan(header_size, size));
    rest = rest.subspan(header_size + size);
    if (entry.id == annotations) {
      // Other kinds of annotation have other lengths, so reading stops at the first of them.
      for (std::span values(entry.payload); values.size() >= 2 && values[0] == spill_annotation;
           values = values.subspan(2)) {
        spills_.push_back(values[1]);
      }
      continue;
    }
    layout_of(entry.id);  // throws if the attribute is unknown
    entries_.push_back(std::move(entry));
  }
}

std::optional<std::uint32_t> Attributes::get(Attribute which, std::uint32_t symbol) const {
  for (const Entry& entry : entries_) {
    if (is_for(entry, which, symbol)) return entry.payload[1];
  }
  return std::nullopt;
}

void Attributes::set(Attribute which, std::uint32_t symbol, std::uint32_t value) {
  for (Entry& entry : entries_) {
    if (is_for(entry, which, symbol)) entry.payload[1] = value;
  }
}

std::uint64_t Attributes::max_threads_per_block() const {
  for (const Entry& entry : entries_) {
    if ((entry.id == max_threads || entry.id == required_threads) && entry.payload.size() == 3) {
      return std::uint64_t{entry.payload[0]} * entry.payload[1] * entry.payload[2];
    }
  }
  return 0;
}

std::vector<std::uint32_t> Attributes::branch_targets(std::uint64_t offset) const {
  std::vector<std::uint32_t> found;
  for (const Entry& entry : entries_) {
    if (entry.id != indirect_branches) continue;
    for_each_branch(entry.payload, [&](std::uint32_t branch, auto targets) {
      if (branch == offset) found.insert(found.end(), targets.begin(), targets.end());
    });
  }
  return found;
}

void Attributes::raise_register_limit(unsigned count) {
  for (Entry& entry : entries_) {
    if (entry.id == max_registers && entry.format != format_with_payload) {
      entry.value = std::max(entry.value, static_cast<std::uint16_t>(count));
    }
  }
}

void Attributes::remap_offsets(const std::function<std::uint32_t(std::uint32_t)>& new_offset) {
  for (Entry& entry : entries_) {
    if (entry.id == indirect_branches) {
      for_each_branch(entry.payload,
                      [&](std::uint32_t& branch, auto) { branch = new_offset(branch); });
    }
    const std::size_t stride = layout_of(entry.id).stride;
    for (std::size_t index = 0; stride > 0 && index < entry.payload.size(); index += stride) {
      entry.payload[index] = new_offset(entry.payload[index]);
    }
  }
}

void Attributes::write_to(CubinEditor& editor) const {
  if (!section_) return;
  std::vector<std::uint32_t> values;
  for (const Entry& entry : entries_) {
    values.push_back(entry.format | unsigned{entry.id} << 8U | unsigned{entry.value} << 16U);
    values.insert(values.end(), entry.payload.begin(), entry.payload.end());
  }
  editor.replace(*section_, bytes_of(values));
}

}  // namespace warpmeter::sass
