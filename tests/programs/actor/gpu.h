// What the actor can ask of a GPU. real_gpu.cu does it with CUDA, and fakes/runtime.cpp without,
// so that one test holds both the collector and the stand-ins to what a real GPU does.
#pragma once

#include <cstddef>

namespace gpu {

// actor::tiny<7>(int*) on a 2x3x4 grid of 32x2x1 blocks, with 256 B of static shared memory and
// 128 B of dynamic.
void launch();
void launch_through_driver();
// actor::spin(long long), which takes this long.
void spin(int milliseconds);
// Of launch()'s kernel, or of actor::spin if each is to take some microseconds.
void replay_graph(int kernels, int replays, int microseconds = 0);

// From and to pageable memory.
void upload(std::size_t bytes);
void download(std::size_t bytes);
void set_memory(std::size_t bytes);
void allocate_and_free(std::size_t bytes);
// Touches managed memory on the host, on the GPU, and on the host again.
void migrate(std::size_t bytes);

void initialise();
void synchronize();
void ask_for_device();
void use_device(int ordinal);
void use_new_stream();
void set_profiler(bool on);

}  // namespace gpu
