// The text about memory, which the summary and the page share. All of it is printable.
#pragma once

#include "analysis/failures/failures.h"

namespace warpmeter::wording {

std::string describe_bytes(std::uint64_t bytes);
// Returns "GPU 0", "managed memory" or "pinned host memory".
std::string describe_space(const analysis::MemorySpace& space);
// Returns "train.py:21 (loop)", or what stands in for a line, in brackets.
std::string describe_holder(const analysis::MemoryLine& line);
// Returns a sentence on what else fills the GPU, or "" if that is not known.
std::string describe_fill(const analysis::MemoryUse& use, bool has_managed_memory = false);

struct MemoryText {
  const analysis::MemoryUse* use = nullptr;  // the space that it is about
  std::string headline;                      // "GPU 0 peaks at 4.31 GB used, of 4.85 GB reserved"
  std::string notes;
};

// Describes the space that ran out, or else the fullest. Returns nullopt if there is none.
std::optional<MemoryText> describe_memory(const report::Profile& profile,
                                          const std::vector<analysis::MemoryUse>& uses,
                                          const analysis::Failures& failures);

}  // namespace warpmeter::wording
