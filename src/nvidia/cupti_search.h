// Finds the copies of CUPTI on the machine, and decides in what order to try them.
#pragma once

#include <vector>

#include "base/environment.h"
#include "nvidia/cupti.h"

namespace warpmeter::nvidia {

// The inputs of the search, which tests can fake.
struct CuptiSearchContext {
  std::vector<Path> loaded;  // the libraries loaded in this process
  Path executable;
  Path own_prefix;  // where warpmeter is installed, which may be a Python environment
  Environment variables;
  Path root = "/";

  static CuptiSearchContext of_this_process();
};

// Returns the copies to try with a driver for CUDA `driver_version`, best first:
//
//   1. A copy that the program has loaded, since two in one process conflict over the driver.
//   2. Copies that shipped with the program. It may load one later, and the dynamic loader
//      would then give it warpmeter's copy if that had the same soname.
//   3. The machine's other copies, beginning with any that were installed beside warpmeter: the
//      driver's major version first, then older ones.
//   4. Copies of a newer major version than the driver's, only so that their failure can be
//      explained.
//
// A bare file name in the result is for the dynamic loader to resolve.
std::vector<Path> find_cupti(const CuptiSearchContext& context, int driver_version);

// Returns the copies that the user selected with `choice`, which is a file, a directory or a
// toolkit.
std::vector<Path> cupti_at(const Path& choice);

// Loads the best copy that works with the driver, preferring one that supports the architecture
// `sm`, for use in a process without the collector. If `choice` is empty, searches the machine.
// Returns nothing if no copy loads.
std::optional<Cupti> load_cupti(const Path& choice, int driver_version, int sm);

}  // namespace warpmeter::nvidia
