// Runs every kind and width of memory access with each address pattern. Prints a line for each
// launch.

#include <cstdio>

constexpr int blocks = 1056;
constexpr int threads = 256;
constexpr int rounds = 16;
constexpr unsigned span = 16384;  // the bytes within which a warp's addresses lie

enum Pattern {
  coalesced,
  two,
  four,
  eight,
  sixteen,
  thirty_two,
  misaligned,
  scattered,
  broadcast,
  paired,
  predicated,
  mixed
};
constexpr const char* pattern_names[] = {"coalesced", "stride 2",  "stride 4",   "stride 8",
                                         "stride 16", "stride 32", "misaligned", "scattered",
                                         "broadcast", "paired",    "predicated", "mixed"};

__device__ unsigned scramble(unsigned bits) {
  bits = (bits ^ (bits >> 16)) * 0x7feb352dU;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bU;
  return bits ^ (bits >> 16);
}

struct Choice {
  unsigned offset;
  bool takes_part;
};

__device__ Choice choose(Pattern pattern, int round, unsigned width) {
  const unsigned lane = threadIdx.x % 32;
  const unsigned seed = scramble((blockIdx.x * 8 + threadIdx.x / 32) * rounds + round);
  unsigned index = lane << min(pattern, thirty_two);
  if (pattern == misaligned) index = lane + 1;
  if (pattern == scattered || pattern == predicated) index = scramble(seed + lane);
  if (pattern == broadcast) index = seed;
  if (pattern == paired) index = scramble(seed + (lane & ~(1 + seed % 2))) % 64;
  if (pattern == mixed) index = scramble(seed + (lane & seed)) % (2 << seed / 32 % 8);
  const bool some = pattern == predicated || (pattern == mixed && seed / 256 % 2 == 0);
  return {index * width % span,
          !some || (scramble(seed) & scramble(~seed) >> seed % 32) >> lane & 1};
}

template <int Width>
struct alignas(Width) Cell {
  unsigned char bytes[Width];
};
template <>
struct Cell<2> {
  unsigned short value;
};
template <>
struct Cell<4> {
  unsigned value;
};
template <>
struct Cell<8> {
  unsigned long long value;
};
template <>
struct Cell<16> {
  uint4 value;
};

template <int Width>
__device__ unsigned sum_of(Cell<Width> cell) {
  unsigned words[4] = {};
  memcpy(words, &cell, Width);
  return words[0] ^ words[1] ^ words[2] ^ words[3];
}

template <class Type>
__device__ Type& at(void* base, unsigned offset) {
  return *reinterpret_cast<Type*>(static_cast<char*>(base) + offset);
}

// Runs `body(offset, far, near)` in each round, and keeps the compiler from optimising its result
// away.
template <class Body>
__device__ void each_round(char* memory, Pattern pattern, unsigned width, Body body) {
  __shared__ __align__(128) char near[span];
  char* far = memory + (blockIdx.x * 8 + threadIdx.x / 32) * span;
  unsigned sum = 0;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    const Choice choice = choose(pattern, round, width);
    __syncwarp();
    if (choice.takes_part) sum += body(choice.offset, far, near);
  }
  if (sum == 0x12345678 && memory == nullptr) *far = near[sum % span];
}

template <int Width>
__global__ void plain(char* memory, Pattern pattern) {
  using Item = Cell<Width>;
  Item own[128 / Width] = {};
  each_round(memory, pattern, Width, [&](unsigned offset, char* far, char* near) {
    const Item from_far = at<Item>(far, offset);
    const Item from_near = at<Item>(near, offset);
    const Item from_own = own[offset % 128 / Width];
    at<Item>(near, offset ^ 1024) = from_far;
    at<Item>(far, offset ^ 1024) = from_own;
    own[(offset ^ 64) % 128 / Width] = from_near;
    return sum_of(from_far) + sum_of(from_near) + sum_of(from_own);
  });
}

template <class Number>
__global__ void atomics(char* memory, Pattern pattern) {
  each_round(memory, pattern, sizeof(Number), [](unsigned offset, char* far, char* near) {
    atomicMax(&at<Number>(far, offset), Number{offset});
    return atomicExch(&at<Number>(far, offset), Number{1}) +
           atomicExch(&at<Number>(near, offset), Number{offset});
  });
}

__global__ void counters(char* memory, Pattern pattern) {
  each_round(memory, pattern, 4, [](unsigned offset, char*, char* near) {
    atomicAdd(&at<unsigned>(near, offset), 1);
    return atomicCAS(&at<unsigned>(near, offset), offset, 7);
  });
}

__global__ void generic(char* memory, Pattern pattern) {
  each_round(memory, pattern, 8, [&](unsigned offset, char* far, char* near) {
    char* either = (threadIdx.x + pattern) % 16 < 6 ? near : far;
    return ++at<unsigned long long>(either, offset);
  });
}

__global__ void matrices(char* memory, Pattern pattern) {
  each_round(memory, pattern, 16, [](unsigned offset, char* far, char* near) {
    unsigned words[4] = {};
#if __CUDA_ARCH__ >= 900
    const unsigned cell = __cvta_generic_to_shared(near + offset);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2; cp.async.wait_all;" ::"r"(cell),
                 "l"(far + offset), "r"(offset % 3 * 8));
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                 : "r"(cell));
    asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%0], {%1, %2};" ::"r"(cell),
                 "r"(words[0]), "r"(words[1]));
#endif
    return words[2] + words[3];
  });
}

int main() {
  char* memory = nullptr;
  cudaMalloc(&memory, size_t{blocks} * 8 * span);
  const struct {
    const char* name;
    void (*kernel)(char*, Pattern);
  } kernels[] = {{"1 byte", plain<1>},
                 {"2 bytes", plain<2>},
                 {"4 bytes", plain<4>},
                 {"8 bytes", plain<8>},
                 {"16 bytes", plain<16>},
                 {"4-byte atomics", atomics<unsigned>},
                 {"8-byte atomics", atomics<unsigned long long>},
                 {"increments and swaps", counters},
                 {"generic", generic},
                 {"matrices and cp.async", matrices}};
  for (const auto& [name, kernel] : kernels) {
    // ldmatrix needs the whole warp.
    for (int pattern = coalesced; pattern <= (kernel == matrices ? paired : mixed); ++pattern) {
      kernel<<<blocks, threads>>>(memory, static_cast<Pattern>(pattern));
      // Only a few launches can be counted while kernels with atomics in a loop are running.
      cudaDeviceSynchronize();
      std::printf("%s, %s\n", name, pattern_names[pattern]);
    }
  }
  return cudaDeviceSynchronize();
}
