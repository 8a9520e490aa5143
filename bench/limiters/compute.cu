// Kernels that stress each compute pipe, shared memory, barriers and the shape of the grid,
// launched once each. A working set is either under 12 MB or over 120 MB, so that it clearly does
// or does not fit in an H100's L2. Prints a checksum.
//
// A kernel with no bounds check is launched with a grid that covers its data exactly.

#include <cuda_fp16.h>
#include <mma.h>

#include "harness.cuh"

// Launches a kernel that maps each item of its input to an item of its output.
template <class Item, class Make>
void run_map(const char* name, void (*kernel)(const Item*, Item*, int), Make make, int rounds,
             int blocks = 2112, int block_size = threads, int shared_bytes = 0) {
  Buffer<Item> source(blocks * block_size, make), target(blocks * block_size);
  kernel<<<blocks, block_size, shared_bytes>>>(source, target, rounds);
  finish(name, target);
}

__global__ void fp32_polynomial(const float* source, float* target, int rounds) {
  const int i = global_thread();
  const float x = source[i];
  float even = 1;
  float odd = x;
#pragma unroll 32
  for (int round = 0; round < rounds; ++round) {
    even = fmaf(even, x, 0.25f);
    odd = fmaf(odd, x, -0.125f);
  }
  target[i] = even + x * odd;
}

__global__ void fp64_oscillator(const double* source, double* target, int rounds) {
  const int i = global_thread();
  double position = source[i];
  double velocity = 0;
  for (int round = 0; round < rounds; ++round) {
    const double force = -position * (1 + position * position);
    velocity += 0.01 * force;
    position += 0.01 * velocity;
  }
  target[i] = position;
}

__global__ void fp16_rotation(const __half2* source, __half2* target, int rounds) {
  const int i = global_thread();
  const __half2 angle = source[i];
  const __half2 opposite = __hneg2(angle);
  __half2 x = __float2half2_rn(1);
  __half2 y = __float2half2_rn(0);
#pragma unroll 32
  for (int round = 0; round < rounds; ++round) {
    x = __hfma2(opposite, y, x);
    y = __hfma2(angle, x, y);
  }
  target[i] = __hadd2(x, y);
}

__global__ void integer_bit_mixing(const unsigned* source, unsigned* target, int rounds) {
  const int i = global_thread();
  unsigned a = source[i];
  unsigned b = ~a;
  unsigned c = i;
  for (int round = 0; round < rounds; ++round) {
    a ^= __funnelshift_l(b, b, 7) & ~c;
    b ^= __funnelshift_l(c, c, 13) | a;
    c ^= __funnelshift_l(a, a, 22) ^ b;
  }
  target[i] = a ^ b ^ c;
}

__global__ void integer_multiply_add(const unsigned* source, unsigned* target, int rounds) {
  const int i = global_thread();
  const unsigned key = source[i] | 1;
  unsigned a = i;
  unsigned b = key;
#pragma unroll 16
  for (int round = 0; round < rounds; ++round) {
    a = a * key + b;
    b = b * b + a;
  }
  target[i] = a ^ b;
}

__global__ void integer_division(const unsigned* source, unsigned* target, int rounds) {
  const int i = global_thread();
  const unsigned number = source[i];
  unsigned sum = 0;
  for (int round = 0; round < rounds; ++round) {
    const unsigned divisor = 3 + 2 * round + threadIdx.x;
    sum += number % divisor;
  }
  target[i] = sum;
}

__global__ void special_functions(const float* source, float* target, int rounds) {
  const int i = global_thread();
  float phase = source[i];
  float sum = 0;
  for (int round = 0; round < rounds; ++round) {
    const float wave = __sinf(phase);
    const float envelope = __cosf(wave);
    sum += __log2f(2 + envelope);
    phase += 0.01f;
  }
  target[i] = sum;
}

__global__ void conversions(const float* source, float* target, int rounds) {
  const int i = global_thread();
  float value = source[i];
  double sum = 0;
  for (int round = 0; round < rounds; ++round) {
    const int level = __float2int_rn(value * 100);
    const float restored = __int2float_rd(level ^ round);
    sum += restored;
    value += 0.37f;
  }
  target[i] = static_cast<float>(sum);
}

__global__ void shuffle_butterfly(const float* source, float* target, int rounds) {
  const int i = global_thread();
  float value = source[i];
  for (int round = 0; round < rounds; ++round) {
    for (int distance = 1; distance < 32; distance *= 2) {
      const float other = __shfl_xor_sync(whole_warp, value, distance);
      value = fmaf(value, 0.999f, 0.001f * other);
    }
  }
  target[i] = value;
}

void run_pipes() {
  const auto small_pair = [](unsigned i) {
    return __floats2half2_rn(uniform(2 * i) / 4, uniform(2 * i + 1) / 4);
  };
  run_map("fp32_polynomial", fp32_polynomial, uniform, 4096);
  run_map("fp64_oscillator", fp64_oscillator, uniform, 1024);
  run_map("fp16_rotation", fp16_rotation, small_pair, 4096);
  run_map("integer_bit_mixing", integer_bit_mixing, scramble, 1024);
  run_map("integer_multiply_add", integer_multiply_add, scramble, 2048);
  run_map("integer_division", integer_division, scramble, 256);
  run_map("special_functions", special_functions, uniform, 512);
  run_map("conversions", conversions, uniform, 512);
  run_map("shuffle_butterfly", shuffle_butterfly, uniform, 512);
}

// Each row of the grid sums the forces from its own share of the bodies.
__global__ void n_body(const float4* bodies, float4* forces, int share) {
  __shared__ float4 tile[threads];
  const int i = global_thread();
  const float4 own = bodies[i];
  float4 force = {};
  for (int first = 0; first < share; first += threads) {
    tile[threadIdx.x] = bodies[blockIdx.y * share + first + threadIdx.x];
    __syncthreads();
#pragma unroll 8
    for (int k = 0; k < threads; ++k) {
      const float4 other = tile[k];
      const float dx = other.x - own.x;
      const float dy = other.y - own.y;
      const float dz = other.z - own.z;
      const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-3f);
      const float strength = other.w * inverse * inverse * inverse;
      force.x += dx * strength;
      force.y += dy * strength;
      force.z += dz * strength;
    }
    __syncthreads();
  }
  forces[blockIdx.y * gridDim.x * threads + i] = force;
}

// The view lies on the set's edge, where neighbouring pixels escape at very different times.
__global__ void mandelbrot(int* escape_times, int side, int limit) {
  const int i = global_thread();
  const float real = -0.76f + 0.03f * (i % side) / side;
  const float imaginary = 0.09f + 0.03f * (i / side) / side;
  float x = 0;
  float y = 0;
  int time = 0;
  while (time < limit && x * x + y * y < 4) {
    const float next_x = x * x - y * y + real;
    y = 2 * x * y + imaginary;
    x = next_x;
    ++time;
  }
  escape_times[i] = time;
}

constexpr int filter_side = 9;
__constant__ float filter[filter_side][filter_side];

// The source is larger than the target by the filter's reach.
__global__ void convolution_constant(const float* source, float* target, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  const int pitch = side + filter_side - 1;
  float sum = 0;
  for (int row = 0; row < filter_side; ++row) {
    for (int column = 0; column < filter_side; ++column) {
      const float pixel = source[(y + row) * pitch + x + column];
      sum += filter[row][column] * pixel;
    }
  }
  target[y * side + x] = sum;
}

constexpr int scan_threads = 1024;

__global__ void __launch_bounds__(scan_threads)
    scan_with_barriers(const unsigned* source, unsigned* target) {
  __shared__ unsigned sums[scan_threads];
  const int i = global_thread();
  sums[threadIdx.x] = source[i];
  __syncthreads();
  for (unsigned distance = 1; distance < scan_threads; distance *= 2) {
    const unsigned earlier = threadIdx.x >= distance ? sums[threadIdx.x - distance] : 0;
    __syncthreads();
    sums[threadIdx.x] += earlier;
    __syncthreads();
  }
  target[i] = sums[threadIdx.x];
}

// A warp reads its row three times.
__global__ void softmax_rows(const float* source, float* target, int width) {
  const int start = global_thread() / 32 * width;
  const int lane = threadIdx.x % 32;
  float largest = -INFINITY;
  for (int column = lane; column < width; column += 32) {
    largest = fmaxf(largest, source[start + column]);
  }
  for (int distance = 16; distance > 0; distance /= 2) {
    largest = fmaxf(largest, __shfl_xor_sync(whole_warp, largest, distance));
  }
  float sum = 0;
  for (int column = lane; column < width; column += 32) {
    sum += expf(source[start + column] - largest);
  }
  sum = warp_sum(sum);
  for (int column = lane; column < width; column += 32) {
    const float power = expf(source[start + column] - largest);
    target[start + column] = power / sum;
  }
}

void run_applications() {
  {
    constexpr int count = 16384, shares = 16;
    Buffer<float4> bodies(count, uniform4), forces(count * shares);
    n_body<<<dim3(count / threads, shares), threads>>>(bodies, forces, count / shares);
    finish("n_body", forces);
  }
  {
    constexpr int side = 1024;
    Buffer<int> times(side * side);
    mandelbrot<<<side * side / threads, threads>>>(times, side, 1024);
    finish("mandelbrot", times);
  }
  {
    constexpr int side = 4096, pitch = side + filter_side - 1;
    float weights[filter_side * filter_side];
    for (int i = 0; i < filter_side * filter_side; ++i) weights[i] = uniform(i);
    check(cudaMemcpyToSymbol(filter, weights, sizeof weights), "cudaMemcpyToSymbol");
    Buffer<float> source(pitch * pitch, uniform), target(side * side);
    convolution_constant<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(source, target, side);
    finish("convolution_constant", target);
  }
  {
    constexpr int count = 24 * mebi;
    Buffer<unsigned> source(count, scramble), target(count);
    scan_with_barriers<<<count / scan_threads, scan_threads>>>(source, target);
    finish("scan_with_barriers", target);
  }
  {
    constexpr int rows = 65536, width = 512;
    Buffer<float> source(rows * width, uniform), target(rows * width);
    softmax_rows<<<rows * 32 / threads, threads>>>(source, target, width);
    finish("softmax_rows", target);
  }
}

// In each product, `a` is side x depth, `b` is depth x side and `c` is side x side. The FP16
// products store `b` by columns, and all else is stored by rows.

__global__ void matmul_naive(const float* a, const float* b, float* c, int side, int depth) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < depth; ++k) {
    const float left = a[row * depth + k];
    const float right = b[k * side + column];
    sum += left * right;
  }
  c[row * side + column] = sum;
}

__global__ void matmul_tiled(const float* a, const float* b, float* c, int side, int depth) {
  constexpr int tile = 16;
  __shared__ float a_tile[tile][tile];
  __shared__ float b_tile[tile][tile];
  const int column = blockIdx.x * tile + threadIdx.x;
  const int row = blockIdx.y * tile + threadIdx.y;
  float sum = 0;
  for (int first = 0; first < depth; first += tile) {
    a_tile[threadIdx.y][threadIdx.x] = a[row * depth + first + threadIdx.x];
    b_tile[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * side + column];
    __syncthreads();
    for (int k = 0; k < tile; ++k) {
      const float left = a_tile[threadIdx.y][k];
      const float right = b_tile[k][threadIdx.x];
      sum += left * right;
    }
    __syncthreads();
  }
  c[row * side + column] = sum;
}

// A block computes 128 x 128 items, and a thread 8 x 8 of them, as four squares of 4 x 4.
__global__ void __launch_bounds__(threads, 2)
    matmul_register_blocked(const float* a, const float* b, float* c, int side, int depth) {
  constexpr int tile = 128, step = 16, own = 8;
  __shared__ __align__(16) float a_tile[step][tile + 4];
  __shared__ __align__(16) float b_tile[step][tile];
  const int top = blockIdx.y * tile;
  const int left = blockIdx.x * tile;
  const auto place = [](int lane, int index) { return index / 4 * 64 + lane * 4 + index % 4; };
  const int x = threadIdx.x % 16;
  const int y = threadIdx.x / 16;
  float sums[own][own] = {};
  for (int first = 0; first < depth; first += step) {
#pragma unroll
    for (int part = 0; part < tile * step; part += threads) {
      const unsigned i = part + threadIdx.x;
      a_tile[i % step][i / step] = a[(top + i / step) * depth + first + i % step];
      b_tile[i / tile][i % tile] = b[(first + i / tile) * side + left + i % tile];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < step; ++k) {
      float from_a[own];
      float from_b[own];
      for (int i = 0; i < own; ++i) from_a[i] = a_tile[k][place(y, i)];
      for (int j = 0; j < own; ++j) from_b[j] = b_tile[k][place(x, j)];
      for (int i = 0; i < own; ++i) {
        for (int j = 0; j < own; ++j) sums[i][j] += from_a[i] * from_b[j];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < own; ++i) {
    float* row = c + (top + place(y, i)) * side + left;
    for (int j = 0; j < own; ++j) row[place(x, j)] = sums[i][j];
  }
}

// A warp computes 16 x 16 items, straight from global memory.
__global__ void matmul_wmma(const __half* a, const __half* b, float* c, int side, int depth) {
#if __CUDA_ARCH__ >= 700
  namespace wmma = nvcuda::wmma;
  const int column = global_thread() / 32 * 16;
  const int row = (blockIdx.y * blockDim.y + threadIdx.y) * 16;
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> left;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::col_major> right;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 0);
  for (int k = 0; k < depth; k += 16) {
    wmma::load_matrix_sync(left, a + row * depth + k, depth);
    wmma::load_matrix_sync(right, b + column * depth + k, depth);
    wmma::mma_sync(sums, left, right, sums);
  }
  wmma::store_matrix_sync(c + row * side + column, sums, side, wmma::mem_row_major);
#endif
}

// Adds the product of a 16 x 16 and a 16 x 8 matrix to `sums`. Turing has only half the depth.
__device__ __forceinline__ void mma(float (&sums)[4], const unsigned (&a)[4], unsigned b_low,
                                    unsigned b_high) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
#elif __CUDA_ARCH__ >= 750
  for (int part = 0; part < 2; ++part) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[2 * part]), "r"(a[2 * part + 1]), "r"(part == 0 ? b_low : b_high));
  }
#endif
}

__device__ __forceinline__ void load_matrices(unsigned (&words)[4], const __half* row) {
#if __CUDA_ARCH__ >= 750
  const unsigned address = __cvta_generic_to_shared(row);
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(address)
               : "memory");
#endif
}

// A block computes 128 x 128 items, and each of its eight warps 64 x 32 of them.
__global__ void __launch_bounds__(threads, 2)
    matmul_mma_sync(const __half* a, const __half* b, float* c, int side, int depth) {
  constexpr int tile = 128, step = 64, per_load = 8;
  __shared__ __align__(16) __half a_tile[tile][step + per_load];
  __shared__ __align__(16) __half b_tile[tile][step + per_load];
  const int top = blockIdx.y * tile;
  const int left = blockIdx.x * tile;
  const int lane = threadIdx.x % 32;
  const int warp_top = threadIdx.x / 32 / 4 * 64;
  const int warp_left = threadIdx.x / 32 % 4 * 32;
  float sums[4][4][4] = {};
  for (int first = 0; first < depth; first += step) {
#pragma unroll
    for (int part = 0; part < tile * step; part += threads * per_load) {
      const int row = (part + threadIdx.x * per_load) / step;
      const int k = threadIdx.x * per_load % step;
      const uint4 from_a = *reinterpret_cast<const uint4*>(a + (top + row) * depth + first + k);
      const uint4 from_b = *reinterpret_cast<const uint4*>(b + (left + row) * depth + first + k);
      *reinterpret_cast<uint4*>(&a_tile[row][k]) = from_a;
      *reinterpret_cast<uint4*>(&b_tile[row][k]) = from_b;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < step; k += 16) {
      const int own_k = k + lane / 16 * 8;
      unsigned from_b[2][4];
      load_matrices(from_b[0], &b_tile[warp_left + lane % 16][own_k]);
      load_matrices(from_b[1], &b_tile[warp_left + 16 + lane % 16][own_k]);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        unsigned from_a[4];
        load_matrices(from_a, &a_tile[warp_top + 16 * i + lane % 16][own_k]);
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          mma(sums[i][j], from_a, from_b[j / 2][j % 2], from_b[j / 2][j % 2 + 2]);
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int row = top + warp_top + 16 * i + lane / 4;
      const int column = left + warp_left + 8 * j + lane % 4 * 2;
      float* upper = c + row * side + column;
      *reinterpret_cast<float2*>(upper) = make_float2(sums[i][j][0], sums[i][j][1]);
      *reinterpret_cast<float2*>(upper + 8 * side) = make_float2(sums[i][j][2], sums[i][j][3]);
    }
  }
}

// The operands stay in registers, so only the tensor cores can limit it.
__global__ void mma_from_registers(const unsigned* source, unsigned* target, int rounds) {
  constexpr unsigned below_one = 0x37ff37ff;  // a mask for a pair of FP16 numbers
  const int i = global_thread();
  const unsigned bits = source[i] & below_one;
  const unsigned a[4] = {bits, bits ^ 1, bits ^ 2, bits ^ 3};
  float sums[4][4] = {};
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      mma(sums[j], a, a[j], a[3 - j]);
    }
  }
  float total = 0;
#pragma unroll
  for (int j = 0; j < 4; ++j) total += sums[j][0] + sums[j][1] + sums[j][2] + sums[j][3];
  target[i] = __float_as_uint(total);
}

// Each block computes a square of `c` whose side is `tile`.
template <class Item>
void run_product(const char* name, void (*kernel)(const Item*, const Item*, float*, int, int),
                 int side, int depth, int tile, dim3 block) {
  const auto centred = [](unsigned i) { return Item(uniform(i) - 0.5f); };
  Buffer<Item> a(side * depth, centred), b(depth * side, centred);
  Buffer<float> c(side * side);
  kernel<<<dim3(side / tile, side / tile), block>>>(a, b, c, side, depth);
  finish(name, c);
}

void run_products() {
  run_product("matmul_naive", matmul_naive, 1024, 512, 16, dim3(16, 16));
  run_product("matmul_tiled", matmul_tiled, 1024, 768, 16, dim3(16, 16));
  run_product("matmul_register_blocked", matmul_register_blocked, 6144, 256, 128, threads);
  run_product("matmul_wmma", matmul_wmma, 1024, 1536, 32, dim3(64, 2));
  run_product("matmul_mma_sync", matmul_mma_sync, 4096, 4096, 128, threads);
  run_map("mma_from_registers", mma_from_registers, scramble, 512);
}

// Its launch asks for so much shared memory that an SM holds only a few warps.
__global__ void low_occupancy(const float* source, float* target, int rounds) {
  extern __shared__ float starts[];
  const int i = global_thread();
  starts[threadIdx.x] = source[i];
  __syncthreads();
  float value = starts[blockDim.x - 1 - threadIdx.x];
#pragma unroll 16
  for (int round = 0; round < rounds; ++round) {
    const float room = 1 - value;
    value = 3.7f * value * room;
  }
  target[i] = value;
}

__global__ void few_blocks(const float* source, float* target, int rounds) {
  const int i = global_thread();
  const float x = source[i];
  float integral = 0;
  for (int round = 0; round < rounds; ++round) {
    const float t = x + 1e-4f * round;
    const float height = (t * t - 2) * t + 1;
    integral += 1e-4f * height;
  }
  target[i] = integral;
}

// One block in 257 runs 200 times as long as the others.
__global__ void unequal_blocks(const float* source, float* target, int rounds) {
  const int i = global_thread();
  const int own_rounds = blockIdx.x % 257 == 256 ? 200 * rounds : rounds;
  float x = source[i];
  float y = 0;
  for (int round = 0; round < own_rounds; ++round) {
    x -= 0.01f * y;
    y += 0.01f * x;
  }
  target[i] = x + y;
}

__global__ void tiny_update(const float* source, float* target, int step) {
  const int i = global_thread();
  const float value = source[i];
  target[i] = value + step;
}

void run_shapes() {
  run_map("low_occupancy", low_occupancy, uniform, 4096, 4224, 32, 48 * 1024);
  run_map("few_blocks", few_blocks, uniform, 8192, 12, 512);
  run_map("unequal_blocks", unequal_blocks, uniform, 256);
  run_map("tiny_update", tiny_update, uniform, 1, 1, 128);
}

int main() {
  run_pipes();
  run_applications();
  run_products();
  run_shapes();
  print_checksum();
}
