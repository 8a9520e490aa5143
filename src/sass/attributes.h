// Reads and edits the .nv.info sections. Their attributes (EIATTR_*) are how the compiler describes
// the module and each function to the driver.
#pragma once

#include <functional>

#include "sass/cubin.h"

namespace warpmeter::sass {

// Attributes in the module's .nv.info section. Each holds a function's symbol and a value.
enum class Attribute : std::uint8_t {
  frame_size = 0x11,
  min_stack_size = 0x12,
  max_stack_size = 0x23,
  register_count = 0x2f,
};

class Attributes {
 public:
  static constexpr std::uint32_t unknown_stack = 0xFFFFFFFF;

  // Reads the attributes of the function in `code_section`, or of the module if that is 0. Throws
  // Error on an unknown attribute, since it might list instruction offsets that need remapping.
  Attributes(const Cubin& cubin, std::uint32_t code_section);

  [[nodiscard]] std::optional<std::uint32_t> get(Attribute which, std::uint32_t symbol) const;
  // Does nothing if the function has no such attribute.
  void set(Attribute which, std::uint32_t symbol, std::uint32_t value);

  // The block size limit from __launch_bounds__, .maxntid or .reqntid. Returns 0 if there is none.
  [[nodiscard]] std::uint64_t max_threads_per_block() const;
  // The possible targets of the indirect branch at `offset`. Empty if they are not listed.
  [[nodiscard]] std::vector<std::uint32_t> branch_targets(std::uint64_t offset) const;
  // The offsets of the instructions that the compiler annotates as spills and refills.
  [[nodiscard]] const std::vector<std::uint32_t>& spills() const { return spills_; }

  // Raises the function's register limit (MAXREG_COUNT) to at least `count`.
  void raise_register_limit(unsigned count);
  // Updates every instruction offset in the attributes after the code has moved.
  void remap_offsets(const std::function<std::uint32_t(std::uint32_t)>& new_offset);

  void write_to(CubinEditor& editor) const;

 private:
  struct Entry {
    std::uint8_t format = 0;
    std::uint8_t id = 0;
    std::uint16_t value = 0;  // or, in the format with a payload, its size in bytes
    std::vector<std::uint32_t> payload;
  };

  std::optional<std::uint32_t> section_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> spills_;
};

}  // namespace warpmeter::sass
