#include "sass/constants.h"

#include <algorithm>

#include "base/error.h"

namespace warpmeter::sass {
namespace {

constexpr unsigned parameter_bank = 0;
constexpr unsigned variable_bank = 3;
constexpr unsigned address_bank = 4;
constexpr std::uint64_t largest_bank = 0x10000;
constexpr unsigned pointer_size = sizeof(std::uint64_t);

constexpr Field bank_number{54, 5};

// The field of the offset in an operand such as c[0x0][0x50], if the instruction has one.
std::optional<Field> constant_operand(const DecodedInstruction& instruction) {
  constexpr unsigned last_arithmetic = 0x117;
  constexpr unsigned third_is_constant = 3;
  constexpr unsigned second_is_constant = 5;
  const auto& [bits, opcode] = instruction;
  const unsigned form = bits.get(field::form);
  if (form != third_is_constant && form != second_is_constant) return std::nullopt;
  const bool indexed = bits.get(field::source_a) != zero_register;
  if (opcode->name == "LDCU") return indexed ? std::nullopt : std::optional(Field{37, 17});
  if (bits.get(field::has_uniform_operand) != 0) return std::nullopt;
  if (opcode->name == "LDC" ? indexed : opcode->operation > last_arithmetic) return std::nullopt;
  return Field{38, 16};
}

std::uint32_t section_of(const Cubin& cubin, const ConstantBank& bank) {
  return cubin.symbols()[bank.variable].st_shndx;
}

std::uint64_t place_for_address(const Cubin& cubin, const ConstantBank& bank) {
  const std::uint64_t used = std::max(cubin.sections()[section_of(cubin, bank)].sh_size, bank.size);
  if (used > largest_bank - pointer_size) {
    throw Error("it points to a __constant__ variable, and those leave no room for their address");
  }
  return (used + pointer_size - 1) / pointer_size * pointer_size;
}

}  // namespace

std::optional<ConstantBank> constant_bank(const Cubin& cubin) {
  std::optional<ConstantBank> bank;
  for (const std::uint32_t variable : variables_of(cubin)) {
    const Symbol& symbol = cubin.symbols()[variable];
    if (cubin.sections()[symbol.st_shndx].name != user_bank) continue;
    if (!bank) bank = {variable, symbol.st_value};
    bank->size = std::max<std::uint64_t>(bank->size, symbol.st_value + symbol.st_size);
  }
  return bank;
}

bool bind_bank_address(const Cubin& cubin, const Architecture& architecture,
                       DecodedInstruction& instruction) {
  Instruction& bits = instruction.bits;
  const auto offset = constant_operand(instruction);
  if (!offset || bits.get(bank_number) != parameter_bank) return false;
  const unsigned within = bits.get(*offset) - architecture.bank_address;
  const auto bank = within < pointer_size ? constant_bank(cubin) : std::nullopt;
  if (!bank) return false;
  bits.set(bank_number, variable_bank).set(*offset, place_for_address(cubin, *bank) + within);
  return true;
}

void keep_bank_address(const Cubin& cubin, const SymbolAddresses& addresses, CubinEditor& editor) {
  const ConstantBank bank = constant_bank(cubin).value();
  const auto found = addresses.variables.find(bank.variable);
  if (found == addresses.variables.end()) {
    throw Error("the driver does not say where its constants are");
  }
  const std::uint64_t address = found->second - bank.offset;
  const std::uint64_t place = place_for_address(cubin, bank);
  const Section& section = cubin.sections()[section_of(cubin, bank)];
  if (section.bytes.empty()) throw Error("its constants are not in its file");
  Bytes bytes(section.bytes.begin(), section.bytes.end());
  bytes.resize(place + pointer_size);
  std::memcpy(&bytes[place], &address, pointer_size);
  editor.replace(section_of(cubin, bank), bytes);
}

std::set<std::uint32_t> symbols_named_by(const Cubin& cubin, const Program& program) {
  std::set<std::uint32_t> symbols;
  for (const Function& function : program.functions) {
    for (const Relocation& place : cubin.relocations_of(function.section))
      symbols.insert(place.symbol);
  }
  std::set<std::uint64_t> slots;
  program.for_each_instruction([&](const ProgramInstruction& step) {
    const auto offset = constant_operand(step);
    if (offset && step.bits.get(bank_number) == address_bank)
      slots.insert(step.bits.get(*offset) / pointer_size);
  });
  for (std::uint32_t section = 0; section < cubin.sections().size(); ++section) {
    if (cubin.sections()[section].name != ".nv.constant4") continue;
    for (const Relocation& place : cubin.relocations_of(section)) {
      if (slots.contains(place.offset / pointer_size)) symbols.insert(place.symbol);
    }
  }
  return symbols;
}

}  // namespace warpmeter::sass
