// Writes a profile in other tools' formats.
#pragma once

#include "base/new_file.h"
#include "report/profile.h"

namespace warpmeter::exporters {

// Perfetto's protobuf of track events.
void write_perfetto(const report::Profile& profile, NewFile& out);

// Trace Event JSON, with PyTorch's categories and arguments.
void write_chrome(const report::Profile& profile, NewFile& out);

// The tables of `nsys export --type sqlite` that its reports on CUDA and NVTX read.
void write_nsys_sqlite(const report::Profile& profile, NewFile& out);

}  // namespace warpmeter::exporters
