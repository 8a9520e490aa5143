// Another thread writes bytes that lie among those that a kernel writes. A profiler that restores
// more than the kernel's own bytes before a replay loses some of those writes.

#include "hazards.cuh"

// The buffer has three parts of this size. The kernel writes the even bytes of the outer two.
constexpr unsigned part_size = 4096;

__global__ void increment_even_bytes(std::uint8_t* buffer) {
  ++buffer[2 * thread_index()];
  ++buffer[2 * part_size + 2 * thread_index()];
}

namespace {

constexpr unsigned rounds = 30;
constexpr unsigned writes_per_round = 12;
constexpr std::uint8_t mark = 0xA5;

// The other thread writes odd bytes, of each part in turn. Two thirds of them therefore share a
// word and a sector with the kernel's stores.
unsigned position_of(unsigned write) { return write % 3 * part_size + 2 * write + 1; }

std::vector<std::uint8_t> expected_bytes() {
  std::vector<std::uint8_t> bytes(3 * part_size);
  for (unsigned i = 0; i < part_size; i += 2) bytes[i] = bytes[2 * part_size + i] = rounds;
  for (unsigned i = 0; i < rounds * writes_per_round; ++i) bytes[position_of(i)] = mark;
  return bytes;
}

template <class Write>
void launch_beside_writes(std::uint8_t* buffer, Write write) {
  const cudaStream_t stream = create_stream();
  const auto launch_and_wait = [&](unsigned /*round*/) {
    launch(increment_even_bytes, part_size / 2, stream, buffer);
    CHECK(cudaStreamSynchronize(stream));
  };
  // The pauses vary, so that writes land in every stage of a counted launch, fast or slow.
  const auto write_some = [&](unsigned round) {
    for (unsigned i = 0; i < writes_per_round; ++i) {
      write(buffer + position_of(round * writes_per_round + i));
      std::this_thread::sleep_for(std::chrono::microseconds(10 << round % 8));
    }
  };
  run_in_lockstep(rounds, launch_and_wait, write_some);
}

}  // namespace

bool upload_between_stores() {
  std::uint8_t* buffer = copy_to_device(std::vector<std::uint8_t>(3 * part_size));
  const std::uint8_t* source = copy_to_pinned(std::vector<std::uint8_t>{mark});
  const cudaStream_t stream = create_stream();
  launch_beside_writes(buffer, [&](std::uint8_t* byte) {
    CHECK(cudaMemcpyAsync(byte, source, 1, cudaMemcpyHostToDevice, stream));
  });
  return check_device("bytes", buffer, expected_bytes());
}

bool host_writes_between_stores() {
  std::uint8_t* buffer = copy_to_managed(std::vector<std::uint8_t>(3 * part_size));
  launch_beside_writes(buffer, [](volatile std::uint8_t* byte) { *byte = mark; });
  return print_comparison("bytes", buffer, expected_bytes());
}
