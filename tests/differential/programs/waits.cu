// Work on the GPU waits for something that the program does after the launch. A profiler that waits
// for that work inside the launch would deadlock, so every wait here gives up after three seconds.

#include <cuda.h>
#include <dlfcn.h>

#include <functional>

#include "hazards.cuh"

constexpr unsigned timeout_seconds = 3;

enum class Load { atomic, cache_global, acquire };

template <Load kind>
__device__ unsigned load_flag(unsigned* flag) {
  unsigned value = 0;
  if constexpr (kind == Load::atomic) {
    value = atomicAdd(flag, 0);
  } else if constexpr (kind == Load::cache_global) {
    asm volatile("ld.global.cg.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  } else {
    asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  }
  return value;
}

__device__ inline unsigned long long nanoseconds() {
  unsigned long long time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

template <Load kind>
__global__ void wait_for_flag(unsigned* flag, unsigned* successes) {
  unsigned long long now = nanoseconds();
  const unsigned long long deadline = now + timeout_seconds * 1000000000ULL;
  // ptxas moves an ld.cg out of the loop unless its address might change. The offset is always 0.
  while (load_flag<kind>(flag + (now >> 63)) == 0) {
    now = nanoseconds();
    if (now > deadline) return;
  }
  ++*successes;
}

__global__ void set_flag(unsigned* flag) { atomicAdd(flag, 1); }
__global__ void increment_words(unsigned* words) { ++words[thread_index()]; }
__global__ void warm_up() {}

namespace {

// Work waits in the first and last rounds. The round between lets a profiler do what needs an idle
// GPU, such as loading code, so the last round finds it ready to count.
constexpr unsigned rounds = 3;
constexpr unsigned idle_round = 1;

enum class Release { other_thread, same_thread, copy };

// The first launch in a stream may set things up, and wait for other streams to do so.
cudaStream_t create_warm_stream() {
  const cudaStream_t stream = create_stream();
  launch(warm_up, 1, stream);
  CHECK(cudaStreamSynchronize(stream));
  return stream;
}

bool wait_for(Release how) {
  const std::pair<const char*, void (*)(unsigned*, unsigned*)> kernels[] = {
      {"atomic", wait_for_flag<Load::atomic>},
      {"ld.cg", wait_for_flag<Load::cache_global>},
      {"ld.acquire", wait_for_flag<Load::acquire>}};
  for (const auto& named : kernels) preload(named.second);
  preload(set_flag);
  const cudaStream_t waiting = create_warm_stream();
  const cudaStream_t releasing = create_warm_stream();
  const unsigned* one = copy_to_pinned(std::vector<unsigned>{1});
  const auto release = [&](unsigned* flag) {
    if (how != Release::copy) return launch(set_flag, 1, releasing, flag);
    CHECK(cudaMemcpyAsync(flag, one, sizeof *one, cudaMemcpyHostToDevice, releasing));
  };

  bool right = true;
  for (const auto& named : kernels) {
    unsigned* flags = copy_to_device(std::vector<unsigned>(rounds));
    unsigned* successes = copy_to_device(std::vector<unsigned>{0});
    for (unsigned round = 0; round < rounds; ++round) {
      const auto wait = [&](unsigned) {
        launch(named.second, 1, waiting, flags + round, successes);
      };
      const auto release_later = [&](unsigned) {
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
        release(flags + round);
      };
      if (round == idle_round) {
        release(flags + round);
        CHECK(cudaDeviceSynchronize());
        wait(round);
      } else if (how == Release::other_thread) {
        run_in_lockstep(1, wait, release_later);
      } else {
        wait(round);
        release_later(round);
      }
      CHECK(cudaDeviceSynchronize());
    }
    const std::string name = named.first;
    right &= check_device(name + " waits that ended in time", successes, {rounds});
    right &= check_device(name + " flags", flags, std::vector<unsigned>(rounds, 1));
  }
  return right;
}

// A flag in pinned memory that blocks a stream until the launching thread sets it.
struct Gate {
  // Waits for the gate to open, and opens it after the timeout.
  void await() {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(timeout_seconds);
    while (__atomic_load_n(flag, __ATOMIC_SEQ_CST) == 0 && Clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    if (open()) timed_out = true;
  }

  // Returns whether the gate was closed.
  bool open() const { return __atomic_exchange_n(flag, 1, __ATOMIC_SEQ_CST) == 0; }

  unsigned* flag = copy_to_pinned(std::vector<unsigned>{0});
  std::atomic<bool> timed_out{false};
};

bool launch_behind_gate(const std::function<void(cudaStream_t, Gate&)>& block) {
  constexpr unsigned threads = 256;
  preload(increment_words);
  const cudaStream_t stream = create_warm_stream();
  unsigned* words = copy_to_device(std::vector<unsigned>(threads));
  unsigned timeouts = 0;
  for (unsigned round = 0; round < rounds; ++round) {
    Gate gate;
    std::thread watchdog(&Gate::await, &gate);
    if (round != idle_round) block(stream, gate);
    launch(increment_words, threads, stream, words);
    gate.open();
    CHECK(cudaStreamSynchronize(stream));
    watchdog.join();
    if (gate.timed_out) ++timeouts;
  }
  std::printf("launches that did not return while their stream was blocked: %u\n", timeouts);
  return check_device("words", words, std::vector<unsigned>(threads, rounds)) && timeouts == 0;
}

}  // namespace

bool wait_for_other_thread() { return wait_for(Release::other_thread); }
bool wait_for_same_thread() { return wait_for(Release::same_thread); }
bool wait_for_copy() { return wait_for(Release::copy); }

bool block_with_host_function() {
  const cudaHostFn_t await = [](void* gate) { static_cast<Gate*>(gate)->await(); };
  return launch_behind_gate(
      [&](cudaStream_t stream, Gate& gate) { CHECK(cudaLaunchHostFunc(stream, await, &gate)); });
}

// Another thread destroys each stream as soon as its host function has run, which may be before the
// call that queued it has returned.
bool destroy_streams_when_done() {
  constexpr unsigned threads = 256;
  constexpr unsigned stream_count = 100;
  unsigned* words = copy_to_device(std::vector<unsigned>(threads));
  std::atomic<bool> done{false};
  cudaStream_t stream = nullptr;
  const cudaHostFn_t set_done = [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; };
  run_in_lockstep(
      stream_count,
      [&](unsigned) {
        const cudaStream_t own = stream = create_stream();
        launch(increment_words, threads, own, words);
        CHECK(cudaLaunchHostFunc(own, set_done, &done));
      },
      [&](unsigned) {
        while (!done.exchange(false)) std::this_thread::yield();
        CHECK(cudaStreamDestroy(stream));
      });
  return check_device("words", words, std::vector<unsigned>(threads, stream_count));
}

// The driver is looked up at run time, so that the program builds where there is none.
bool block_with_wait_value() {
  const auto wait_value = reinterpret_cast<decltype(&cuStreamWaitValue32)>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuStreamWaitValue32_v2"));
  if (wait_value == nullptr) fail("the driver has no cuStreamWaitValue32_v2");
  return launch_behind_gate([&](cudaStream_t stream, Gate& gate) {
    void* address = nullptr;
    CHECK(cudaHostGetDevicePointer(&address, gate.flag, 0));
    const CUresult result = timed("cuStreamWaitValue32", [&] {
      return wait_value(stream, reinterpret_cast<CUdeviceptr>(address), 1, CU_STREAM_WAIT_VALUE_EQ);
    });
    if (result != CUDA_SUCCESS) fail("cuStreamWaitValue32 failed with " + std::to_string(result));
  });
}
