// Transposes a matrix in three ways, each of which fixes what warpmeter reports about the previous
// one. docs/slow-kernels.md walks through them.
//
//   warpmeter run --metrics access,roofline transpose naive|tiled|padded

#include <cstdio>
#include <string>
#include <vector>

constexpr int side = 8192;
constexpr int tile = 32;
constexpr int rows = 8;  // of threads in a block; each thread moves four elements

__global__ void naive(const float* in, float* out) {
  const int x = blockIdx.x * tile + threadIdx.x;
  const int y = blockIdx.y * tile + threadIdx.y;
  for (int row = 0; row < tile; row += rows) {
    out[x * side + y + row] = in[(y + row) * side + x];
  }
}

template <int Padding>
__global__ void tiled(const float* in, float* out) {
  __shared__ float cells[tile][tile + Padding];
  in += (blockIdx.y * tile + threadIdx.y) * side + blockIdx.x * tile + threadIdx.x;
  out += (blockIdx.x * tile + threadIdx.y) * side + blockIdx.y * tile + threadIdx.x;
  for (int row = 0; row < tile; row += rows) {
    cells[threadIdx.y + row][threadIdx.x] = in[row * side];
  }
  __syncthreads();
  for (int row = 0; row < tile; row += rows) {
    out[row * side] = cells[threadIdx.x][threadIdx.y + row];
  }
}

int main(int count, char** words) {
  const std::string way = count > 1 ? words[1] : "naive";
  const auto kernel = way == "tiled" ? tiled<0> : way == "padded" ? tiled<1> : naive;

  std::vector<float> matrix(side * side);
  const size_t bytes = matrix.size() * sizeof(float);
  for (int at = 0; at < side * side; ++at) matrix[at] = at % side;
  float* in = nullptr;
  float* out = nullptr;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, matrix.data(), bytes, cudaMemcpyHostToDevice);
  kernel<<<dim3(side / tile, side / tile), dim3(tile, rows)>>>(in, out);
  cudaMemcpy(matrix.data(), out, bytes, cudaMemcpyDeviceToHost);

  bool right = true;
  for (int at = 0; at < side * side; ++at) right &= matrix[at] == at / side;
  std::puts(right ? "The result is right." : "The result is WRONG.");
  return right ? 0 : 1;
}
