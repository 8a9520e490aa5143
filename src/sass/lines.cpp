#include "sass/lines.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"

namespace warpmeter::sass {
namespace {

// The standard opcodes of DWARF's line number program (DW_LNS_*) that affect the result.
enum class StandardOpcode : std::uint8_t {
  extended = 0,
  copy = 1,
  advance_pc = 2,
  advance_line = 3,
  set_file = 4,
  const_add_pc = 8,
  fixed_advance_pc = 9,
};
// The extended opcodes (DW_LNE_*). `inlined_call` is NVIDIA's extension.
enum class ExtendedOpcode : std::uint8_t { end_sequence = 1, set_address = 2, inlined_call = 0x90 };

constexpr std::size_t max_inlining_depth = 256;

class Cursor {
 public:
  explicit Cursor(ByteView bytes) : rest_(bytes) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] const std::uint8_t* position() const { return rest_.data(); }

  ByteView take(std::uint64_t size) {
    if (size > rest_.size()) throw Error("the cubin is corrupt: its line table is truncated");
    const ByteView taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  template <class Number = std::uint8_t>
  Number fixed() {
    Number number = 0;
    std::memcpy(&number, take(sizeof number).data(), sizeof number);
    return number;
  }

  std::uint64_t uleb128() { return leb128(false); }
  // Returns a negative number in two's complement.
  std::uint64_t sleb128() { return leb128(true); }

  std::string c_string() {
    const ByteView chars = take(std::ranges::find(rest_, 0) - rest_.begin() + 1);
    return {chars.begin(), chars.end() - 1};
  }

 private:
  std::uint64_t leb128(bool is_signed) {
    std::uint64_t number = 0;
    unsigned shift = 0;
    std::uint64_t byte = 0x80;
    for (; (byte & 0x80U) != 0; shift = std::min(shift + 7, 63U)) {
      byte = fixed();
      number |= (byte & 0x7FU) << shift;
    }
    return is_signed && (byte & 0x40U) != 0 ? number | ~std::uint64_t{0} << shift : number;
  }

  ByteView rest_;
};

}  // namespace

// Runs the line number program of each compilation unit, and adds its rows to the table.
class LineTable::Reader {
 public:
  Reader(LineTable& table, const Cubin& cubin, std::uint32_t section)
      : table_(table), cubin_(cubin), bytes_(cubin.sections()[section].bytes) {
    for (const Relocation& relocation : cubin.relocations_of(section)) {
      relocations_[relocation.offset] = relocation;
    }
  }

  void read() && {
    for (Cursor units(bytes_); !units.done();) {
      Cursor unit(units.take(units.fixed<std::uint32_t>()));
      const unsigned version = unit.fixed<std::uint16_t>();
      if (version < 2 || version > 4) continue;  // ptxas writes version 2
      read_header(Cursor(unit.take(unit.fixed<std::uint32_t>())), version);
      for (begin_sequence(); !unit.done();) execute_opcode(unit);
    }
  }

 private:
  void read_header(Cursor header, unsigned version) {
    min_instruction_length_ = header.fixed();
    header.take(version >= 4 ? 2 : 1);
    line_base_ = static_cast<std::uint64_t>(std::int64_t{header.fixed<std::int8_t>()});
    line_range_ = std::max<unsigned>(header.fixed(), 1);
    standard_opcode_lengths_ = header.take(header.fixed() - 1U);
    std::vector<std::filesystem::path> directories(1);
    for (std::string name; !(name = header.c_string()).empty();) directories.emplace_back(name);
    first_file_ = table_.files_.size();
    for (std::string name; !(name = header.c_string()).empty();) {
      const std::uint64_t directory = header.uleb128();
      header.uleb128();  // the modification time
      table_.files_.push_back(
          {(directories[directory < directories.size() ? directory : 0] / name).lexically_normal(),
           header.uleb128()});
    }
  }

  void begin_sequence() { state_ = {.first_row = table_.rows_.size()}; }

  void execute_opcode(Cursor& unit) {
    const unsigned opcode = unit.fixed();
    // Advances the address as a special opcode does, and returns that opcode's line increment.
    const auto apply_special = [&](unsigned special) {
      const std::uint64_t adjusted = special - standard_opcode_lengths_.size() - 1;
      state_.address += adjusted / line_range_ * min_instruction_length_;
      return line_base_ + adjusted % line_range_;
    };
    if (opcode > standard_opcode_lengths_.size()) {
      state_.line += apply_special(opcode);
      return add_row();
    }
    switch (static_cast<StandardOpcode>(opcode)) {
      case StandardOpcode::extended:
        return execute_extended_opcode(Cursor(unit.take(unit.uleb128())));
      case StandardOpcode::copy:
        return add_row();
      case StandardOpcode::advance_pc:
        state_.address += unit.uleb128() * min_instruction_length_;
        return;
      case StandardOpcode::advance_line:
        state_.line += unit.sleb128();
        return;
      case StandardOpcode::set_file:
        state_.file = unit.uleb128();
        return;
      case StandardOpcode::const_add_pc:
        apply_special(255);
        return;
      case StandardOpcode::fixed_advance_pc:
        state_.address += unit.fixed<std::uint16_t>();
        return;
    }
    for (unsigned left = standard_opcode_lengths_[opcode - 1]; left > 0; --left) unit.uleb128();
  }

  void execute_extended_opcode(Cursor operands) {
    const auto opcode = static_cast<ExtendedOpcode>(operands.fixed());
    if (opcode == ExtendedOpcode::inlined_call) state_.caller = operands.uleb128();
    if (opcode == ExtendedOpcode::end_sequence) {
      table_.starts_.try_emplace({state_.section, state_.address});
      begin_sequence();
    }
    if (opcode != ExtendedOpcode::set_address) return;
    // Every code section starts at address 0, so only the relocation identifies the section.
    const auto found = relocations_.find(operands.position() - bytes_.data());
    if (found == relocations_.end()) return;
    const Symbol& function = cubin_.symbols()[found->second.symbol];
    state_.section = function.st_shndx;
    state_.address =
        function.st_value + found->second.addend.value_or(operands.fixed<std::int64_t>());
  }

  void add_row() {
    Row row{.file = first_file_ + state_.file - 1, .line = static_cast<std::uint32_t>(state_.line)};
    if (state_.caller - 1 < table_.rows_.size() - state_.first_row) {
      row.caller = state_.first_row + state_.caller - 1;
    }
    if (row.file >= table_.files_.size())
      throw Error("the cubin is corrupt: a line has an invalid file index");
    table_.starts_[{state_.section, state_.address}] = table_.rows_.size();
    table_.rows_.push_back(row);
  }

  LineTable& table_;
  const Cubin& cubin_;
  const ByteView bytes_;
  std::map<std::uint64_t, Relocation> relocations_;

  std::uint64_t min_instruction_length_ = 1;
  std::uint64_t line_base_ = 0;
  unsigned line_range_ = 1;
  ByteView standard_opcode_lengths_;
  std::size_t first_file_ = 0;

  struct State {
    std::size_t first_row = 0;
    std::uint32_t section = 0;
    std::uint64_t address = 0;
    std::uint64_t file = 1;
    std::uint64_t line = 1;
    std::uint64_t caller = 0;  // the call site's row in this sequence, from 1; 0 if not inlined
  } state_;
};

LineTable::LineTable(const Cubin& cubin) {
  const auto& sections = cubin.sections();
  const auto found = std::ranges::find(sections, ".debug_line", &Section::name);
  if (found == sections.end()) return;
  Reader(*this, cubin, static_cast<std::uint32_t>(found - sections.begin())).read();
  // ptxas's internal routines, such as the slow path of a division, have no rows. Without this,
  // they would inherit the line of the code before them.
  for (const Symbol& symbol : cubin.symbols()) {
    if (!symbol.is_function() || !symbol.name.starts_with("$__internal")) continue;
    starts_.try_emplace({symbol.st_shndx, symbol.st_value});
  }
}

std::vector<Frame> LineTable::frames_at(std::uint32_t section, std::uint64_t offset) const {
  const auto next = starts_.upper_bound({section, offset});
  std::vector<Frame> frames;
  if (next == starts_.begin() || std::prev(next)->first.first != section) return frames;
  for (auto row = std::prev(next)->second; row && frames.size() < max_inlining_depth;
       row = rows_[*row].caller) {
    if (rows_[*row].line != 0) frames.push_back({&files_[rows_[*row].file], rows_[*row].line});
  }
  return frames;
}

}  // namespace warpmeter::sass
