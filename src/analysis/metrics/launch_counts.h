// The launches that were chosen for counting, each with its opcodes and accesses.
#pragma once

#include "report/profile.h"

namespace warpmeter::analysis {

inline constexpr unsigned sector_size = 32;
inline constexpr unsigned wavefront_size = 128;

struct LaunchCounts : CountedLaunch {
  struct Opcode : OpcodeCount {
    std::string_view name;
    std::string_view input_type;
  };
  struct Access : AccessCount {
    std::string_view space_name;
    std::string_view action_name;
  };
  using Measure = std::uint64_t OpcodeCount::*;

  Shape kernel;
  std::vector<Opcode> opcodes;  // the most executed first
  std::vector<Access> accesses;

  // Over the opcodes in a list with spaces between, or over all of them.
  [[nodiscard]] std::uint64_t sum(Measure measure, std::string_view names = {}) const;
  // Over the accesses whose space and action are both in such a list, as in "global load store".
  [[nodiscard]] std::uint64_t sum(std::uint64_t AccessCount::* measure,
                                  std::string_view kinds) const;
};

// In the order of their launch. Their texts point into the profile.
std::vector<LaunchCounts> read_launch_counts(const report::Profile& profile);

// What was asked for and not counted in full, by reason.
std::vector<Notice> counting_notices(const report::Profile& profile);

}  // namespace warpmeter::analysis
