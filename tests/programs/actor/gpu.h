// The GPU operations that the actor can perform. real_gpu.cu implements them with CUDA, and
// fakes/runtime.cpp on the fake driver, so that the same test checks both the collector and the
// fakes against a real GPU.
#pragma once

#include <cstddef>

namespace gpu {

// Launches actor::tiny<7>(int*) on a 2x3x4 grid of 32x2x1 blocks, with 256 B of static and 128 B of
// dynamic shared memory.
void launch();
void launch_through_driver();
// Launches actor::spin(long long), which runs for this long.
void spin(int milliseconds);
// Captures a graph and launches it `replays` times. Its nodes are actor::tiny, or actor::spin if
// `microseconds` is not 0. `around_node` is called with true before each is captured, and with
// false afterwards.
void replay_graph(int kernels, int replays, int microseconds = 0,
                  void (*around_node)(bool) = nullptr);
// Launches the last graph once more.
void replay_again();

// The host side of these copies is pageable memory.
void upload(std::size_t bytes);
void download(std::size_t bytes);
// Uploads from pinned memory with one cudaMemcpyBatchAsync, or one by one before CUDA 13.
void upload_batch(std::size_t copies, std::size_t bytes);
void set_memory(std::size_t bytes);
void allocate_and_free(std::size_t bytes);
// Each of these keeps its memory until `release`, which frees the latest.
void hold(std::size_t bytes);
void hold_in_pool(std::size_t bytes);
// Creates and maps virtual memory, and releases its handle. The size must be a multiple of 2 MiB.
void hold_virtual(std::size_t bytes);
void release();
// Asks for a terabyte, and ignores the refusal.
void allocate_too_much();
void reset_device();
// Touches managed memory on the host, on the GPU, and on the host again.
void migrate(std::size_t bytes);

// Launches actor::fault(int*), which writes to an illegal address.
void fault();
// Waits for the GPU, and returns the call's result.
int try_to_synchronize();
// Moves the fake's correlation ids on, as calls outside a window would. A real GPU ignores it.
void skip_correlation_ids(unsigned count);

void initialise();
void synchronize();
void ask_for_device();
void use_device(int ordinal);
int try_to_use_device(int ordinal);
void use_new_stream();
void set_profiler(bool on);

}  // namespace gpu
