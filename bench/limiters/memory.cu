// Kernels that stress each part of the memory system, launched once each. A working set is either
// under 12 MB or over 120 MB, so that it clearly does or does not fit in an H100's L2. Prints a
// checksum.
//
// A kernel with no bounds check is launched with a grid that covers its data exactly.

#include <cuda_pipeline.h>

#include "harness.cuh"

__global__ void saxpy_scalar(float factor, const float* x, float* y, int count) {
  const int i = global_thread();
  if (i >= count) return;
  const float scaled = factor * x[i];
  y[i] += scaled;
}

__global__ void copy_vectorised(const float4* source, float4* target) {
  const int i = global_thread();
  const float4 value = source[i];
  target[i] = value;
}

__global__ void triad_grid_stride(const double* a, const double* b, double* target, int count) {
  for (int i = global_thread(); i < count; i += gridDim.x * blockDim.x) {
    const double left = a[i];
    const double right = b[i];
    target[i] = left + 3 * right;
  }
}

__global__ void sum_read_only(const float4* source, float* block_sums, int count) {
  __shared__ float warp_sums[threads / 32];
  float sum = 0;
  for (int i = global_thread(); i < count; i += gridDim.x * blockDim.x) {
    const float4 value = source[i];
    sum += value.x + value.y + value.z + value.w;
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  sum = warp_sum(threadIdx.x < threads / 32 ? warp_sums[threadIdx.x] : 0);
  if (threadIdx.x == 0) block_sums[blockIdx.x] = sum;
}

__global__ void fill_write_only(float4* target, float value) {
  const int i = global_thread();
  target[i] = make_float4(value, value, value, value);
}

__global__ void grey_from_bytes(const unsigned char* rgb, unsigned char* grey) {
  const int i = global_thread();
  const int red = rgb[3 * i];
  const int green = rgb[3 * i + 1];
  const int blue = rgb[3 * i + 2];
  grey[i] = (77 * red + 150 * green + 29 * blue) >> 8;
}

void run_streaming() {
  {
    constexpr int count = 32 * mebi;
    Buffer<float> x(count, uniform), y(count, uniform);
    saxpy_scalar<<<count / threads, threads>>>(2, x, y, count);
    finish("saxpy_scalar", y);
  }
  {
    constexpr int count = 12 * mebi;
    Buffer<float4> source(count, uniform4), target(count);
    copy_vectorised<<<count / threads, threads>>>(source, target);
    finish("copy_vectorised", target);
  }
  {
    constexpr int count = 16 * mebi;
    Buffer<double> a(count, uniform), b(count, uniform), target(count);
    triad_grid_stride<<<1056, threads>>>(a, b, target, count);
    finish("triad_grid_stride", target);
  }
  {
    constexpr int count = 16 * mebi, blocks = 1056;
    Buffer<float4> source(count, uniform4);
    Buffer<float> sums(blocks);
    sum_read_only<<<blocks, threads>>>(source, sums, count);
    finish("sum_read_only", sums);
  }
  {
    constexpr int count = 16 * mebi;
    Buffer<float4> target(count);
    fill_write_only<<<count / threads, threads>>>(target, 1.5f);
    finish("fill_write_only", target);
  }
  {
    constexpr int count = 48 * mebi;
    Buffer<unsigned char> rgb(3 * count, scramble), grey(count);
    grey_from_bytes<<<count / threads, threads>>>(rgb, grey);
    finish("grey_from_bytes", grey);
  }
}

__global__ void read_strided(const float* source, float* target, int stride) {
  const int i = global_thread();
  const float value = source[i * stride];
  target[i] = 2 * value;
}

__global__ void gather_random(const float* table, const int* indices, float* target) {
  const int i = global_thread();
  const int index = indices[i];
  const float value = table[index];
  target[i] = value;
}

__global__ void scatter_random(const float* source, const int* indices, float* table) {
  const int i = global_thread();
  const int index = indices[i];
  const float value = source[i];
  table[index] = value;
}

__global__ void chase_pointers(const int* next, int* ends, int spacing, int steps) {
  const int i = global_thread();
  int node = i * spacing;
  for (int step = 0; step < steps; ++step) {
    node = next[node];
  }
  ends[i] = node;
}

// A pseudo-random permutation of the numbers below 2^bits. Each step is invertible.
int permute(unsigned index, int bits) {
  const unsigned mask = (1U << bits) - 1;
  index = (index * 0x7feb352dU + 1) & mask;
  index ^= index >> bits / 2;
  return index * 0x846ca68bU & mask;
}

void run_irregular() {
  constexpr int count = 8 * mebi, table_bits = 26;
  const auto place = [](unsigned i) { return permute(i, table_bits); };
  {
    constexpr int stride = 16;
    Buffer<float> source(count * stride, uniform), target(count);
    read_strided<<<count / threads, threads>>>(source, target, stride);
    finish("read_strided", target);
  }
  {
    Buffer<float> table(1 << table_bits, uniform), target(count);
    Buffer<int> indices(count, place, count);
    gather_random<<<count / threads, threads>>>(table, indices, target);
    finish("gather_random", target);
  }
  {
    Buffer<float> source(count, uniform), table(1 << table_bits);
    Buffer<int> indices(count, place, count);
    scatter_random<<<count / threads, threads>>>(source, indices, table);
    finish("scatter_random", table);
  }
  {
    constexpr int node_bits = 25, nodes = 1 << node_bits, walkers = 4096;
    Buffer<int> next(nodes, [](unsigned i) { return permute(i, node_bits); }, nodes);
    Buffer<int> ends(walkers);
    chase_pointers<<<walkers / 32, 32>>>(next, ends, nodes / walkers, 1024);
    finish("chase_pointers", ends);
  }
}

constexpr int tile_side = 32;
constexpr int tile_rows = 8;  // the height of a block

__global__ void transpose_naive(const float* source, float* target, int side) {
  const int x = blockIdx.x * tile_side + threadIdx.x;
  const int y = blockIdx.y * tile_side + threadIdx.y;
  for (int row = 0; row < tile_side; row += tile_rows) {
    const float value = source[(y + row) * side + x];
    target[x * side + y + row] = value;
  }
}

__global__ void transpose_conflicts(const float* source, float* target, int side) {
  __shared__ float tile[tile_side][tile_side];
  const int left = blockIdx.x * tile_side;
  const int top = blockIdx.y * tile_side;
  for (int row = threadIdx.y; row < tile_side; row += tile_rows) {
    const float value = source[(top + row) * side + left + threadIdx.x];
    tile[row][threadIdx.x] = value;
  }
  __syncthreads();
  for (int row = threadIdx.y; row < tile_side; row += tile_rows) {
    const float value = tile[threadIdx.x][row];
    target[(left + row) * side + top + threadIdx.x] = value;
  }
}

__global__ void transpose_padded(const float* source, float* target, int side) {
  __shared__ float tile[tile_side][tile_side + 1];
  const int left = blockIdx.x * tile_side;
  const int top = blockIdx.y * tile_side;
  for (int row = 0; row < tile_side; row += tile_rows) {
    const float value = source[(top + row + threadIdx.y) * side + left + threadIdx.x];
    tile[row + threadIdx.y][threadIdx.x] = value;
  }
  __syncthreads();
  for (int row = 0; row < tile_side; row += tile_rows) {
    const float value = tile[threadIdx.x][row + threadIdx.y];
    target[(left + row + threadIdx.y) * side + top + threadIdx.x] = value;
  }
}

__global__ void stencil_2d(const float* source, float* target, int side) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x == side - 1 || y == side - 1) return;
  const int i = y * side + x;
  const float centre = source[i];
  const float across = source[i - 1] + source[i + 1];
  const float down = source[i - side] + source[i + side];
  target[i] = 0.6f * centre + 0.1f * (across + down);
}

// Each thread marches along z, and keeps its column's last two values in registers.
__global__ void stencil_3d(const float* source, float* target, int side, int depth) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x == side - 1 || y == side - 1) return;
  const int plane = side * side;
  float behind = source[y * side + x];
  float centre = source[plane + y * side + x];
  for (int z = 1; z < depth - 1; ++z) {
    const int i = z * plane + y * side + x;
    const float ahead = source[i + plane];
    const float across = source[i - 1] + source[i + 1];
    const float down = source[i - side] + source[i + side];
    target[i] = 0.4f * centre + 0.1f * (across + down + behind + ahead);
    behind = centre;
    centre = ahead;
  }
}

void run_grids() {
  constexpr int side = 5120;
  const dim3 block(tile_side, tile_rows);
  const struct {
    const char* name;
    void (*kernel)(const float*, float*, int);
    int rows_per_block;
  } cases[] = {{"transpose_naive", transpose_naive, tile_side},
               {"transpose_conflicts", transpose_conflicts, tile_side},
               {"transpose_padded", transpose_padded, tile_side},
               {"stencil_2d", stencil_2d, tile_rows}};
  for (const auto& [name, kernel, rows_per_block] : cases) {
    Buffer<float> source(side * side, uniform), target(side * side);
    kernel<<<dim3(side / tile_side, side / rows_per_block), block>>>(source, target, side);
    finish(name, target);
  }
  constexpr int width = 512, depth = 128;
  Buffer<float> source(width * width * depth, uniform), target(width * width * depth);
  stencil_3d<<<dim3(width / tile_side, width / tile_rows), block>>>(source, target, width, depth);
  finish("stencil_3d", target);
}

// `count` is a power of two. __ldcg does not cache in L1.
__global__ void reread_l2(const float4* table, float* sums, int count, int rounds) {
  const int i = global_thread();
  float sum = 0;
  for (int round = 0; round < rounds; ++round) {
    const int index = (i + round * 37 * threads) & (count - 1);
    const float4 value = __ldcg(table + index);
    sum += value.x * value.y + value.z * value.w;
  }
  sums[i] = sum;
}

// `count` is a power of two.
__global__ void reread_l1(const float4* table, float* sums, int count, int rounds) {
  const int i = global_thread();
  float sum = 0;
  for (int round = 0; round < rounds; ++round) {
    const int index = (i + round * 32) & (count - 1);
    const float4 value = table[index];
    sum += value.x * value.y + value.z * value.w;
  }
  sums[i] = sum;
}

void run_cached() {
  constexpr int count = 1056 * threads;
  {
    constexpr int entries = mebi / 2;
    Buffer<float4> table(entries, uniform4);
    Buffer<float> sums(count);
    reread_l2<<<count / threads, threads>>>(table, sums, entries, 256);
    finish("reread_l2", sums);
  }
  {
    constexpr int entries = 2048;
    Buffer<float4> table(entries, uniform4);
    Buffer<float> sums(count);
    reread_l1<<<count / threads, threads>>>(table, sums, entries, 1024);
    finish("reread_l1", sums);
  }
}

struct CsrMatrix {
  const int* starts;
  const int* columns;
  const float* values;
};

__global__ void spmv_thread_per_row(CsrMatrix matrix, const float* x, float* y) {
  const int row = global_thread();
  const int end = matrix.starts[row + 1];
  float sum = 0;
  for (int i = matrix.starts[row]; i < end; ++i) {
    const int column = matrix.columns[i];
    const float value = matrix.values[i];
    sum += value * x[column];
  }
  y[row] = sum;
}

__global__ void spmv_warp_per_row(CsrMatrix matrix, const float* x, float* y) {
  const int row = global_thread() / 32;
  const int lane = threadIdx.x % 32;
  const int end = matrix.starts[row + 1];
  float sum = 0;
  for (int i = matrix.starts[row] + lane; i < end; i += 32) {
    const int column = matrix.columns[i];
    const float value = matrix.values[i];
    sum += value * x[column];
  }
  sum = warp_sum(sum);
  if (lane == 0) y[row] = sum;
}

// One row in 32 has up to 1024 entries, and the others up to 48.
void run_spmv(const char* name, void (*kernel)(CsrMatrix, const float*, float*),
              int threads_per_row) {
  constexpr int rows = mebi / 2;
  std::vector<int> offsets(rows + 1);
  for (int row = 0; row < rows; ++row) {
    const unsigned bits = scramble(row + 1);
    offsets[row + 1] = offsets[row] + 1 + bits / 32 % (bits % 32 == 0 ? 1024 : 48);
  }
  Buffer<int> starts(rows + 1, [&](unsigned row) { return offsets[row]; }, rows + 1);
  Buffer<int> columns(offsets.back(), [](unsigned i) { return scramble(i) % rows; }, mebi + 7);
  Buffer<float> values(offsets.back(), uniform), x(rows, uniform), y(rows);
  kernel<<<rows / threads * threads_per_row, threads>>>({starts, columns, values}, x, y);
  finish(name, y);
}

constexpr unsigned global_bins = 1 << 16;
constexpr unsigned shared_bins = 256;

__global__ void histogram_global(const unsigned* keys, unsigned* bins) {
  const unsigned key = keys[global_thread()];
  atomicAdd(&bins[key % global_bins], 1);
}

__global__ void histogram_shared(const unsigned* keys, unsigned* bins, int count) {
  static_assert(shared_bins == threads);
  __shared__ unsigned own_bins[shared_bins];
  own_bins[threadIdx.x] = 0;
  __syncthreads();
  for (int i = global_thread(); i < count; i += gridDim.x * blockDim.x) {
    const unsigned key = keys[i];
    for (int shift = 0; shift < 32; shift += 8) {
      atomicAdd(&own_bins[(key >> shift) % shared_bins], 1);
    }
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], own_bins[threadIdx.x]);
}

__global__ void atomic_one_address(const float* source, float* total) {
  const float value = source[global_thread()];
  atomicAdd(total, value * value);
}

void run_atomics() {
  constexpr int count = 32 * mebi;
  {
    Buffer<unsigned> keys(count, scramble, mebi + 7), bins(global_bins);
    histogram_global<<<count / threads, threads>>>(keys, bins);
    finish("histogram_global", bins);
  }
  {
    Buffer<unsigned> keys(count, scramble), bins(shared_bins);
    histogram_shared<<<1056, threads>>>(keys, bins, count);
    finish("histogram_shared", bins);
  }
  {
    constexpr int terms = mebi / 8;
    Buffer<float> source(terms, uniform), total(1);
    atomic_one_address<<<terms / threads, threads>>>(source, total);
    finish("atomic_one_address");  // The total depends on the order of the additions.
  }
}

__global__ void local_array_indexed(const unsigned* seeds, unsigned* target, int rounds) {
  constexpr unsigned slots = 32;
  unsigned counts[slots] = {};
  const int i = global_thread();
  unsigned state = seeds[i];
  for (int round = 0; round < rounds; ++round) {
    state = state * 1664525 + 1013904223;
    counts[(state >> 24) % slots] += round;
  }
  target[i] = counts[state % slots];
}

// The launch bounds allow 64 registers, which is fewer than the live values.
__global__ void __launch_bounds__(1024)
    register_spills(const float* source, float* target, int rounds) {
  constexpr int live = 80;
  const int i = global_thread();
  const float seed = source[i];
  float state[live];
#pragma unroll
  for (int k = 0; k < live; ++k) state[k] = seed * (k + 1);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int k = 0; k < live; ++k) {
      state[k] = state[k] - 0.01f * state[(k + 37) % live];
    }
  }
  float sum = 0;
#pragma unroll
  for (int k = 0; k < live; ++k) sum += state[k];
  target[i] = sum;
}

void run_local() {
  constexpr int blocks = 396, block_size = 128, count = blocks * block_size;
  {
    Buffer<unsigned> seeds(count, scramble), target(count);
    local_array_indexed<<<blocks, block_size>>>(seeds, target, 512);
    finish("local_array_indexed", target);
  }
  {
    Buffer<float> source(count, uniform), target(count);
    register_spills<<<blocks, block_size>>>(source, target, 128);
    finish("register_spills", target);
  }
}

// Each block streams `tiles` tiles through shared memory, with several copies in flight.
__global__ void cp_async_pipeline(const float4* source, float* sums, int tiles) {
  constexpr int stages = 4;
  __shared__ float4 staged[stages][threads];
  const float4* own = source + blockIdx.x * tiles * threads + threadIdx.x;
  float sum = 0;
  for (int ahead = 0; ahead < tiles + stages - 1; ++ahead) {
    if (ahead < tiles) {
      float4* slot = &staged[ahead % stages][threadIdx.x];
      __pipeline_memcpy_async(slot, own + ahead * threads, sizeof(float4));
    }
    __pipeline_commit();
    const int ready = ahead - (stages - 1);
    if (ready < 0) continue;
    __pipeline_wait_prior(stages - 1);
    __syncthreads();
    const float4 value = staged[ready % stages][threads - 1 - threadIdx.x];
    sum += value.x * value.y + value.z * value.w;
    __syncthreads();
  }
  sums[global_thread()] = sum;
}

constexpr int bulk_items = 4096;

// Each block loads a tile with one bulk copy (TMA), scales it, and stores it with another. Before
// Hopper, plain loads and stores give the same result.
__global__ void bulk_copy_scale(const float* source, float* target, float factor) {
  source += blockIdx.x * bulk_items;
  target += blockIdx.x * bulk_items;
#if __CUDA_ARCH__ >= 900
  __shared__ __align__(128) float tile[bulk_items];
  __shared__ std::uint64_t arrival;
  constexpr unsigned bytes = sizeof tile;
  const unsigned tile_address = __cvta_generic_to_shared(tile);
  const unsigned barrier = __cvta_generic_to_shared(&arrival);
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes)
                 : "memory");
    asm volatile(
        "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
        :
        : "r"(tile_address), "l"(__cvta_generic_to_global(source)), "r"(bytes), "r"(barrier)
        : "memory");
  }
  __syncwarp();
  for (unsigned arrived = 0; !arrived;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], 0; "
        "selp.u32 %0, 1, 0, p; }"
        : "=r"(arrived)
        : "r"(barrier)
        : "memory");
  }
  for (int i = threadIdx.x; i < bulk_items; i += threads) {
    tile[i] *= factor;
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 :
                 : "l"(__cvta_generic_to_global(target)), "r"(tile_address), "r"(bytes)
                 : "memory");
    asm volatile("cp.async.bulk.commit_group;" ::: "memory");
    asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
  }
#else
  for (int i = threadIdx.x; i < bulk_items; i += threads) {
    target[i] = source[i] * factor;
  }
#endif
}

void run_asynchronous() {
  {
    constexpr int blocks = 1056, tiles = 64;
    Buffer<float4> source(blocks * tiles * threads, uniform4);
    Buffer<float> sums(blocks * threads);
    cp_async_pipeline<<<blocks, threads>>>(source, sums, tiles);
    finish("cp_async_pipeline", sums);
  }
  {
    constexpr int count = 32 * mebi;
    Buffer<float> source(count, uniform), target(count);
    bulk_copy_scale<<<count / bulk_items, threads>>>(source, target, 3);
    finish("bulk_copy_scale", target);
  }
}

int main() {
  run_streaming();
  run_irregular();
  run_grids();
  run_cached();
  run_spmv("spmv_thread_per_row", spmv_thread_per_row, 1);
  run_spmv("spmv_warp_per_row", spmv_warp_per_row, 32);
  run_atomics();
  run_local();
  run_asynchronous();
  print_checksum();
}
