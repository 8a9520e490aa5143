// Implements NVTX's C API by forwarding each call to the session's NvtxSource.
#pragma once

#include "collector/nvtx/nvtx_source.h"

namespace warpmeter::collector {

// Returns null if the process is not being recorded. The hooks call it on every NVTX call, because
// the child of a fork inherits the hooks but starts a new session.
using FindNvtxSource = NvtxSource* (*)();

// Fills in the function tables of one copy of NVTX. Every library that uses NVTX has its own copy.
bool install_nvtx_hooks(const void* (*get_export_table)(unsigned), FindNvtxSource find_source);
// Does the same for an extension of that copy. Returns false for any but the payload extension.
bool install_nvtx_extension_hooks(const payload_abi::Module& module);

}  // namespace warpmeter::collector
