// Launches tiny kernels as its standard input tells it to, and answers each line with one of
// numbers.
//
//   time    the median microseconds of a launch, and of the launch of a graph of ten kernels
//   watch   launches until the next line, and then gives its longest pause in milliseconds

#include <cuda_runtime.h>
#include <poll.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

__global__ void tiny() {}

cudaStream_t stream = nullptr;

double microseconds() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::micro>(now).count();
}

void launch() { tiny<<<1, 32, 0, stream>>>(); }

void synchronize() {
  if (cudaStreamSynchronize(stream) != cudaSuccess) std::exit(1);
}

template <class Call>
double median_time(int batch, Call call) {
  std::vector<double> times;
  for (int round = 0; round < 21; ++round) {
    const double start = microseconds();
    for (int left = batch; left > 0; --left) call();
    times.push_back((microseconds() - start) / batch);
    synchronize();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

double longest_pause() {
  double longest = 0;
  pollfd input{0, POLLIN, 0};
  for (double last = microseconds(); poll(&input, 1, 0) == 0;) {
    launch();
    synchronize();
    const double now = microseconds();
    longest = std::max(longest, now - last);
    last = now;
  }
  return longest / 1000;
}

int main() {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t graph_exec = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int node = 0; node < 10; ++node) launch();
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiateWithFlags(&graph_exec, graph, 0);
  for (std::string line; std::getline(std::cin, line); std::fflush(stdout)) {
    if (line == "time") {
      const double kernel = median_time(100, launch);
      std::printf("%f %f\n", kernel, median_time(10, [&] { cudaGraphLaunch(graph_exec, stream); }));
    } else if (line == "watch") {
      std::printf("%f\n", longest_pause());
    }
  }
}
