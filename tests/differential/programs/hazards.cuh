// The situations in which a profiler that replays, waits or allocates could harm a program. Each
// function prints its results, and returns whether they were correct.
#pragma once

#include <atomic>
#include <thread>

#include "support.cuh"

// neighbours.cu
bool upload_between_stores();
bool host_writes_between_stores();
// waits.cu
bool wait_for_other_thread();
bool wait_for_same_thread();
bool wait_for_copy();
bool block_with_host_function();
bool block_with_wait_value();
bool destroy_streams_when_done();
// memory_pressure.cu
bool allocate_while_held();
bool allocate_what_was_free();
// single_launch.cu
bool launch_once_on_device();
bool launch_once_on_managed();
bool trap_in_kernel();

// Runs `here` on this thread and `beside` on another. Both start each round at the same moment.
template <class Here, class Beside>
void run_in_lockstep(unsigned rounds, Here here, Beside beside) {
  std::atomic<unsigned> arrivals{0};
  const auto run = [&](auto& action) {
    for (unsigned round = 0; round < rounds; ++round) {
      ++arrivals;
      while (arrivals < 2 * (round + 1)) std::this_thread::yield();
      action(round);
    }
  };
  std::thread other([&] { run(beside); });
  run(here);
  other.join();
}
