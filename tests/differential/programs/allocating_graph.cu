// A graph that allocates and frees its own memory, launched in the five phases of phases.cuh. Every
// launch changes what the next one reads.
//
//   allocating_graph [OPTIONS of Phases]

#include <numeric>

#include "phases.cuh"

constexpr unsigned value_count = 1 << 14;

__global__ void copy_reversed(const unsigned* from, unsigned* to) {
  to[thread_index()] = from[value_count - 1 - thread_index()];
}

__global__ void add_twice(const unsigned* from, unsigned* to) {
  to[thread_index()] += 2 * from[thread_index()];
}

namespace {

cudaGraphExec_t instantiate_graph(unsigned* values, cudaStream_t stream) {
  unsigned* reversed = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(cudaMallocAsync(&reversed, value_count * sizeof(unsigned), stream));
  launch(copy_reversed, value_count, stream, values, reversed);
  launch(add_twice, value_count, stream, reversed, values);
  CHECK(cudaFreeAsync(reversed, stream));
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t instance = nullptr;
  CHECK(cudaGraphInstantiateWithFlags(&instance, graph, 0));
  CHECK(cudaGraphDestroy(graph));
  return instance;
}

}  // namespace

int main(int count, char** words) {
  const Phases phases({words + 1, words + count});
  initialise_cuda();
  std::vector<unsigned> values(value_count);
  std::iota(values.begin(), values.end(), 1);
  unsigned* on_device = copy_to_device(values);
  const cudaStream_t stream = create_stream();
  const cudaGraphExec_t graph = instantiate_graph(on_device, stream);
  phases.run([&] {
    for (int round = 0; round < 3; ++round) {
      CHECK(cudaGraphLaunch(graph, stream));
      const std::vector<unsigned> reversed(values.rbegin(), values.rend());
      for (unsigned i = 0; i < value_count; ++i) values[i] += 2 * reversed[i];
    }
    CHECK(cudaStreamSynchronize(stream));
  });
  return check_device("values", on_device, values) ? EXIT_SUCCESS : EXIT_FAILURE;
}
