// NVTX's C functions, implemented on top of the session's NvtxLog.
#pragma once

namespace warpmeter::collector {

// Fills in the function tables of one copy of NVTX. Each library that uses NVTX has its own.
bool install_nvtx_hooks(const void* (*get_export_table)(unsigned));

}  // namespace warpmeter::collector
