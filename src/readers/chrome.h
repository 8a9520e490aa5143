// Reads a Chrome trace. It finds the CUDA work in those of PyTorch, JAX, TensorFlow and warpmeter;
// all other spans become ranges, in a domain named after their category.
#pragma once

#include "report/profile.h"

namespace warpmeter::readers {

report::ReportSource read_chrome_trace(const Path& path);

}  // namespace warpmeter::readers
