// Reads a Chrome trace. It recognises the CUDA work in traces from PyTorch, JAX, TensorFlow and
// warpmeter. Every other span becomes a range, in a domain named after its category.
#pragma once

#include "report/profile.h"

namespace warpmeter::readers {

report::ReportSource read_chrome_trace(const Path& path);

}  // namespace warpmeter::readers
