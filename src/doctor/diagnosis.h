// Combines the results of the trials with the facts from a machine's files, to say what works on
// each GPU and why the rest does not. This is a pure function.
#pragma once

#include "doctor/findings.h"

namespace warpmeter::doctor {

// One line of the table of what works.
struct Capability {
  std::string name;  // "tracing", "nsys 2025.3.1"
  bool works = false;
  bool tried = true;       // false for NVIDIA's tools, whose results are only predicted
  std::string_view cause;  // why it fails, or works only in part
  std::string note;
};

struct Diagnosis {
  std::vector<std::vector<Capability>> gpus;  // parallel to Machine::gpus
  std::vector<Finding> findings;              // most certain first
};

Diagnosis diagnose(const Machine& machine);

}  // namespace warpmeter::doctor
