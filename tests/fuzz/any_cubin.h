// Runs every stage of instrumentation on a cubin. For any input, the only allowed failure is Error.
#pragma once

#include "base/error.h"
#include "sass/constants.h"
#include "sass/inspection.h"
#include "sass/instruction_counts.h"
#include "sass/lines.h"
#include "sass/rewriter.h"

namespace warpmeter::test {

// Returns true if a kernel was instrumented. `which` selects the kernel.
inline bool try_to_instrument(sass::ByteView image, std::size_t which) {
  try {
    const sass::Cubin cubin(image);
    const sass::SymbolAddresses addresses = sass::placeholder_addresses(cubin);
    sass::constant_bank(cubin);
    std::vector<std::string_view> kernels;
    for (const sass::Symbol& symbol : cubin.symbols()) {
      if (symbol.is_kernel()) kernels.push_back(symbol.name);
    }
    if (kernels.empty()) return false;
    const auto plan =
        plan_probes(read_program(cubin, kernels[which % kernels.size()], addresses),
                    {.accesses = which % 2 == 1, .writes = true, .trace = which % 4 == 3});
    const std::vector<std::uint64_t> memory(plan.result_bytes() / 8, 1);
    derive_counts(plan, memory);
    trace_of(plan, memory);
    if (const auto spare = spare_scratch(plan))
      instrument_module(cubin, addresses, plan, *spare, 0);
    instrument_module(cubin, addresses, group_probes(plan), borrowed_scratch(plan), 0);
    const auto timing = plan_residency_probes(plan.program);
    instrument_module(cubin, addresses, timing, dead_scratch(timing), 0);
    static_cast<void>(sass::LineTable(cubin).frames_at(plan.program.kernel().section, 64));
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace warpmeter::test
