// Where copies of CUPTI may be, and in what order to try them.
#pragma once

#include <vector>

#include "base/environment.h"
#include "nvidia/cupti.h"

namespace warpmeter::nvidia {

// What the search goes by.
struct CuptiSearchContext {
  std::vector<Path> loaded;  // the libraries in this process
  Path executable;
  Environment variables;
  Path root = "/";

  static CuptiSearchContext of_this_process();
};

// The copies worth trying with a driver for CUDA `driver_version`, best first.
//
// A copy that the program has loaded comes first: two in one process fight over the driver. Next
// are those that came with the program, which it may yet load; the loader would hand it ours
// instead if ours had the same name. The rest of the machine's follow, those of the driver's own
// major version before older ones, which may not know the GPU. Copies of a newer major version come
// last, only so that their refusal can be explained. A bare file name is left to the loader to
// find.
std::vector<Path> find_cupti(const CuptiSearchContext& surroundings, int driver_version);

// The copies that the user means by `choice`: that file, or those in that folder or toolkit.
std::vector<Path> cupti_at(const Path& choice);

// The best that loads, for a process that the collector is not in. `choice` may be empty.
std::optional<Cupti> load_cupti(const Path& choice, int driver_version);

}  // namespace warpmeter::nvidia
