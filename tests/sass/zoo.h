// The zoo's cubins, one for each architecture and way of compiling, and nvdisasm's view of code.
#pragma once

#include <optional>

#include "sass/rewriter.h"
#include "support/scratch.h"

namespace warpmeter::test {

// One instruction, as nvdisasm prints it.
struct Line {
  std::string guard;  // "@!P0", or empty
  std::string name;   // with its modifiers
  std::vector<std::string> operands;

  [[nodiscard]] std::string opcode() const { return name.substr(0, name.find('.')); }
  [[nodiscard]] std::string text() const;
  // The number at the end of its last operand, which for a branch is an address.
  [[nodiscard]] std::int64_t last_number() const;
  // The general registers that it names.
  [[nodiscard]] std::vector<unsigned> registers() const;
};

// Skips unless there is an nvdisasm.
class WithNvdisasm : public InScratch {
 protected:
  void SetUp() override;

  std::vector<Line> disassemble(int sm, const std::vector<sass::Instruction>& code);
  // Nothing if it takes the whole file without complaint.
  std::string complaints_about(const sass::Bytes& cubin);
};

// The zoo's, unless WARPMETER_TEST_CUBINS names another.
Path cubin_folder();
// Those in it, by names such as "sm_90-rdc".
std::vector<std::string> zoo_cubins();

// Empty if it was not built, for want of nvcc.
sass::Bytes read_zoo_cubin(const std::string& name);

std::vector<std::string> kernels_of(const sass::Cubin& cubin);
// Made-up places for all its variables and virtual functions.
sass::SymbolAddresses some_addresses(const sass::Cubin& cubin);

}  // namespace warpmeter::test
