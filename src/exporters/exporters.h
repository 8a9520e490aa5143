// Writes a profile in other tools' formats.
#pragma once

#include "base/new_file.h"
#include "report/profile.h"

namespace warpmeter::exporters {

// Writes a Perfetto protobuf trace of track events.
void write_perfetto(const report::Profile& profile, NewFile& out);

// Writes Chrome's Trace Event JSON, with the categories and arguments that PyTorch's profiler uses.
void write_chrome(const report::Profile& profile, NewFile& out);

// Writes the tables of `nsys export --type sqlite` that nsys's CUDA and NVTX reports read.
void write_nsys_sqlite(const report::Profile& profile, NewFile& out);

}  // namespace warpmeter::exporters
