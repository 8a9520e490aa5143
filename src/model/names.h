// The names of kernels and CUDA calls, from the compiler's spelling to one a person can read.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "model/kinds.h"

namespace warpmeter {

// A name that is not mangled, or cannot be demangled, comes back as it is.
std::string demangle(const std::string& mangled);

// "void at::native::fill<float>(float*)" gives "fill".
std::string base_name(std::string_view demangled);

// The base name with as much of its template arguments as tells kernels apart within `width`
// columns: "vectorized_elementwise_kernel<GeluCUDAKernelImpl>". It may still be wider.
std::string short_name(std::string_view demangled, std::size_t width);

// "cudaMemcpy_v3020" gives "cudaMemcpy". As in nsys, only a four-digit version is dropped.
std::string_view call_name(std::string_view versioned);

// Whether a successful call by this name runs exactly one kernel, unless a graph is being captured.
bool launches_kernel(std::string_view call);

// Whether a kernel is NCCL's. Such a kernel also runs while it waits for its peers.
bool is_communication(std::string_view kernel);

// What a call by this name waits for, if it is one whose job is to wait.
std::optional<SyncKind> sync_kind_of(std::string_view call);

// Whether a call only reads or sets a little state on the host. Frameworks make many of these for
// each launch, and recording them costs more than recording everything else.
bool is_trivial_call(std::string_view call);

}  // namespace warpmeter
