// Kernels that move their data by the TMA, in the five phases of phases.cuh. Every launch changes
// what the next one reads, so a launch that ran twice, or not at all, shows in the results.
//
//   bulk_copies [OPTIONS of Phases]

#include <numeric>

#include "../../zoo/encode_tensor_map.cuh"
#include "phases.cuh"

constexpr unsigned side = 512;  // of the matrices
constexpr unsigned box_side = 32;
constexpr unsigned box_bytes = box_side * box_side * sizeof(unsigned);

// Before Hopper there is no TMA, and the threads do the same with plain accesses.
struct Matrix {
  CUtensorMap map;
  unsigned* cells;
};

__device__ unsigned& own_cell(const Matrix& matrix) {
  return matrix
      .cells[(blockIdx.y * box_side + threadIdx.y) * side + blockIdx.x * box_side + threadIdx.x];
}

#if __CUDA_ARCH__ >= 900
__device__ unsigned in_shared(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// Returns this thread's cell of the block's box. It gives up if the box does not arrive.
__device__ unsigned load_box(const Matrix& source, unsigned (&box)[box_side][box_side]) {
  __shared__ std::uint64_t arrival;
  if (threadIdx.x == 0 && threadIdx.y == 0) {
    asm volatile(R"(
      mbarrier.init.shared.b64 [%0], 1;
      fence.proxy.async.shared::cta;
      mbarrier.arrive.expect_tx.shared.b64 _, [%0], %5;
      cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes
          [%1], [%2, {%3, %4}], [%0];)" ::"r"(in_shared(&arrival)),
                 "r"(in_shared(box)), "l"(&source.map), "r"(blockIdx.x * box_side),
                 "r"(blockIdx.y * box_side), "n"(box_bytes)
                 : "memory");
  }
  __syncthreads();
  unsigned arrived = 0;
  for (int tries = 0; tries < 1'000'000 && !arrived; ++tries) {
    asm volatile(R"({
      .reg .pred done;
      mbarrier.test_wait.parity.shared.b64 done, [%1], 0;
      selp.u32 %0, 1, 0, done;
    })"
                 : "=r"(arrived)
                 : "r"(in_shared(&arrival))
                 : "memory");
  }
  return box[threadIdx.y][threadIdx.x];
}
#endif

// Only its loads are the TMA's, so it can be replayed.
__global__ void add_loaded_box(const __grid_constant__ Matrix source,
                               const __grid_constant__ Matrix target) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) unsigned box[box_side][box_side];
  own_cell(target) += load_box(source, box);
#else
  own_cell(target) += own_cell(source);
#endif
}

// The TMA adds the box to the target, which no write map sees. A replay would add it again.
__global__ void reduce_box(const __grid_constant__ Matrix source,
                           const __grid_constant__ Matrix target) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) unsigned box[box_side][box_side];
  load_box(source, box);
  if (threadIdx.x != 0 || threadIdx.y != 0) return;
  asm volatile(R"(
    cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%1, {%2, %3}], [%0];
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group 0;)" ::"r"(in_shared(box)),
               "l"(&target.map), "r"(blockIdx.x * box_side), "r"(blockIdx.y * box_side)
               : "memory");
#else
  own_cell(target) += own_cell(source);
#endif
}

namespace {

Matrix to_device(const std::vector<unsigned>& values) {
  unsigned* cells = copy_to_device(values);
  return {tensor_map(CU_TENSOR_MAP_DATA_TYPE_UINT32, cells, {side, side}, {side * sizeof(unsigned)},
                     {box_side, box_side}),
          cells};
}

void add(const std::vector<unsigned>& source, std::vector<unsigned>& target) {
  std::transform(source.begin(), source.end(), target.begin(), target.begin(), std::plus<>());
}

}  // namespace

int main(int count, char** words) {
  const Phases phases({words + 1, words + count});
  initialise_cuda();
  std::vector<unsigned> first(side * side);
  std::iota(first.begin(), first.end(), 1);
  std::vector<unsigned> second(side * side, 7);
  const Matrix first_on_device = to_device(first);
  const Matrix second_on_device = to_device(second);
  const dim3 grid(side / box_side, side / box_side);
  const dim3 block(box_side, box_side);
  phases.run([&] {
    for (int round = 0; round < 3; ++round) {
      add_loaded_box<<<grid, block>>>(first_on_device, second_on_device);
      add(first, second);
      reduce_box<<<grid, block>>>(second_on_device, first_on_device);
      add(second, first);
    }
    CHECK(cudaDeviceSynchronize());
  });
  const bool is_first_right = check_device("first", first_on_device.cells, first);
  const bool is_second_right = check_device("second", second_on_device.cells, second);
  return is_first_right && is_second_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
