// A seeded random program of launches, copies, memsets, allocations and events, on three threads
// with two streams each. It has no races, so a model on the host gives its exact results, and its
// seed alone decides which calls it makes.
//
//   random SEED [--profiler-api | --timed-window DELAY DURATION]

#include <cstring>
#include <numeric>
#include <random>

#include "phases.cuh"
#include "random_kernels.cuh"

namespace {

constexpr unsigned thread_count = 3;
constexpr unsigned stream_count = 2 * thread_count;
constexpr unsigned operations_per_phase = 24;  // for each thread
constexpr unsigned half = word_count / 2;
constexpr std::size_t word_size = sizeof(unsigned);

enum class Side { device, model };

// An array in device memory, and what it will hold when the work queued so far has finished.
template <class T>
struct Mirrored {
  explicit Mirrored(std::vector<T> values)
      : model(std::move(values)), device(copy_to_device(model)) {}

  T* on(Side side) { return side == Side::device ? device : model.data(); }
  bool check(const std::string& name) const { return check_device(name, device, model); }

  std::vector<T> model;
  T* device;
};

std::vector<unsigned> random_words(std::mt19937& random) {
  std::vector<unsigned> words(word_count);
  for (unsigned& word : words) word = random();
  return words;
}

std::vector<unsigned> random_permutation(std::mt19937& random) {
  std::vector<unsigned> indices(word_count);
  std::iota(indices.begin(), indices.end(), 0);
  std::shuffle(indices.begin(), indices.end(), random);
  return indices;
}

// Data that all streams use. Stream n writes the `bytes` whose index is n modulo stream_count.
struct SharedData {
  explicit SharedData(std::mt19937& random)
      : pageable(random_words(random)), permutation(random_permutation(random)) {}

  const std::vector<unsigned> pageable;
  const unsigned* pinned = copy_to_pinned(pageable);
  Mirrored<unsigned> permutation;
  Mirrored<std::uint8_t> bytes{std::vector<std::uint8_t>(word_count * stream_count)};
  Mirrored<unsigned> counters{std::vector<unsigned>(counter_count)};
};

// A stream, and the memory that it alone writes.
struct Stream {
  Stream(unsigned number, std::mt19937& random) : number(number), words(random_words(random)) {
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  }

  // `make` returns a functor for each side. This launches the device's and applies the model's.
  template <class Make>
  void run(unsigned threads, Make make) const {
    using Step = decltype(make(Side::device));
    launch(for_each_thread<Step>, threads, handle, make(Side::device));
    const Step step = make(Side::model);
    for (unsigned i = 0; i < threads; ++i) step(i);
  }

  void wait_for(const Stream& other) const {
    CHECK(cudaEventRecord(other.event, other.handle));
    CHECK(cudaStreamWaitEvent(handle, other.event));
  }

  unsigned number;
  Mirrored<unsigned> words;
  unsigned** pointer_to_words = copy_to_device(std::vector<unsigned*>{words.device});
  unsigned* downloaded = copy_to_pinned(words.model);
  cudaStream_t handle = create_stream();
  cudaEvent_t event = nullptr;
};

// The work of one thread.
class Worker {
 public:
  Worker(unsigned number, SharedData& shared, std::mt19937& seeds)
      : random_(seeds()),
        shared_(shared),
        streams_{{2 * number, random_}, {2 * number + 1, random_}} {}

  void launch_one() { add_strided(streams_[0]); }

  void run_phase() {
    static constexpr Operation operations[] = {
        {"strided", &Worker::add_strided},
        {"scattered", &Worker::add_scattered},
        {"bytes", &Worker::add_to_bytes},
        {"atomics", &Worker::add_atomically},
        {"pointer", &Worker::add_through_pointer},
        {"other stream", &Worker::add_from_other_stream},
        {"allocation", &Worker::add_from_allocation},
        {"ordered allocation", &Worker::add_from_ordered_allocation},
        {"upload", &Worker::upload},
        {"upload a byte", &Worker::upload_byte},
        {"device copy", &Worker::copy_within_device},
        {"memset", &Worker::set_memory},
        {"download", &Worker::download},
    };
    const nvtxRangeId_t range = nvtxRangeStartA("thread");
    for (unsigned done = 0; done < operations_per_phase; ++done) {
      const Operation& operation = operations[below(std::size(operations))];
      nvtxRangePushA(operation.name);
      (this->*operation.perform)(streams_[below(2)]);
      nvtxRangePop();
    }
    nvtxMarkA("queued");
    nvtxRangeEnd(range);
  }

  bool check() const {
    std::printf("wrong downloads: %u\n", wrong_downloads_);
    bool right = wrong_downloads_ == 0;
    for (const Stream& stream : streams_) {
      right &= stream.words.check("words of stream " + std::to_string(stream.number));
    }
    return right;
  }

 private:
  struct Operation {
    const char* name;
    void (Worker::*perform)(Stream&);
  };

  unsigned below(unsigned limit) { return random_() % limit; }
  // There are few shapes, so that most of them are launched more than once.
  unsigned pick_threads() { return below(2) == 0 ? word_count / 8 : word_count; }

  void add_strided(Stream& stream) {
    const unsigned stride = 2 * below(16) + 1;
    const unsigned value = random_();
    stream.run(pick_threads(),
               [&](Side side) { return AddStrided{stream.words.on(side), stride, value}; });
  }

  void add_scattered(Stream& stream) {
    const unsigned value = random_();
    stream.run(pick_threads(), [&](Side side) {
      return AddScattered{stream.words.on(side), shared_.permutation.on(side), value};
    });
  }

  void add_to_bytes(Stream& stream) {
    const unsigned value = random_();
    stream.run(pick_threads(), [&](Side side) {
      return AddToBytes{shared_.bytes.on(side) + stream.number, stream_count, value};
    });
  }

  void add_atomically(Stream& stream) {
    const unsigned value = random_();
    stream.run(pick_threads(),
               [&](Side side) { return AddAtomically{shared_.counters.on(side), value}; });
  }

  void add_through_pointer(Stream& stream) {
    const unsigned value = random_();
    unsigned* model = stream.words.on(Side::model);
    stream.run(pick_threads(), [&](Side side) {
      return AddThroughPointer{side == Side::device ? stream.pointer_to_words : &model, value};
    });
  }

  void add_from_other_stream(Stream& stream) {
    Stream& other = streams_[1 - stream.number % 2];
    stream.wait_for(other);
    stream.run(pick_threads(),
               [&](Side side) { return AddArray{stream.words.on(side), other.words.on(side)}; });
    other.wait_for(stream);
  }

  void add_from_temporary(Stream& stream, unsigned* temporary) const {
    CHECK(cudaMemcpyAsync(temporary, shared_.pinned, word_count * word_size, cudaMemcpyHostToDevice,
                          stream.handle));
    stream.run(word_count, [&](Side side) {
      return AddArray{stream.words.on(side), side == Side::device ? temporary : shared_.pinned};
    });
  }

  void add_from_allocation(Stream& stream) {
    unsigned* temporary = nullptr;
    CHECK(cudaMalloc(&temporary, (word_count << below(9)) * word_size));
    add_from_temporary(stream, temporary);
    CHECK(cudaStreamSynchronize(stream.handle));
    CHECK(cudaFree(temporary));
  }

  void add_from_ordered_allocation(Stream& stream) {
    unsigned* temporary = nullptr;
    CHECK(cudaMallocAsync(&temporary, (word_count << below(9)) * word_size, stream.handle));
    add_from_temporary(stream, temporary);
    CHECK(cudaFreeAsync(temporary, stream.handle));
  }

  // Copies and memsets overwrite little, so that an earlier fault still shows at the end.
  std::size_t pick_bytes() { return (1 + below(64)) * word_size; }

  void upload(Stream& stream) {
    const unsigned* source = below(2) == 0 ? shared_.pinned : shared_.pageable.data();
    const unsigned at = below(half);
    const std::size_t bytes = pick_bytes();
    CHECK(cudaMemcpyAsync(stream.words.device + at, source, bytes, cudaMemcpyHostToDevice,
                          stream.handle));
    std::memcpy(&stream.words.model[at], source, bytes);
  }

  void upload_byte(Stream& stream) {
    const unsigned* source = shared_.pinned + below(word_count);
    const unsigned at = below(word_count) * stream_count + stream.number;
    CHECK(cudaMemcpyAsync(shared_.bytes.device + at, source, 1, cudaMemcpyHostToDevice,
                          stream.handle));
    std::memcpy(&shared_.bytes.model[at], source, 1);
  }

  void copy_within_device(Stream& stream) {
    const unsigned from = below(half / 2);
    const unsigned to = half + below(half / 2);
    const std::size_t bytes = pick_bytes();
    CHECK(cudaMemcpyAsync(stream.words.device + to, stream.words.device + from, bytes,
                          cudaMemcpyDeviceToDevice, stream.handle));
    std::memcpy(&stream.words.model[to], &stream.words.model[from], bytes);
  }

  void set_memory(Stream& stream) {
    const unsigned at = below(half);
    const int value = static_cast<int>(below(256));
    const std::size_t bytes = pick_bytes();
    CHECK(cudaMemsetAsync(stream.words.device + at, value, bytes, stream.handle));
    std::memset(&stream.words.model[at], value, bytes);
  }

  void download(Stream& stream) {
    CHECK(cudaMemcpyAsync(stream.downloaded, stream.words.device, word_count * word_size,
                          cudaMemcpyDeviceToHost, stream.handle));
    CHECK(cudaEventRecord(stream.event, stream.handle));
    CHECK(cudaEventSynchronize(stream.event));
    const std::vector<unsigned>& expected = stream.words.model;
    if (!std::equal(expected.begin(), expected.end(), stream.downloaded)) ++wrong_downloads_;
  }

  std::mt19937 random_;
  SharedData& shared_;
  Stream streams_[2];
  unsigned wrong_downloads_ = 0;
};

// A phase begins with one launch on an idle GPU, so that every kind of metric has a value. It
// ends with its work still queued, so a window closes on work that may not have finished.
void run_phase(std::vector<Worker>& workers) {
  CHECK(cudaDeviceSynchronize());
  workers[0].launch_one();
  std::vector<std::thread> threads;
  for (unsigned i = 1; i < thread_count; ++i) threads.emplace_back(&Worker::run_phase, &workers[i]);
  workers[0].run_phase();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int count, char** words) {
  if (count < 2) fail("usage: random SEED [--profiler-api | --timed-window DELAY DURATION]");
  const Phases phases(std::vector<std::string>(words + 2, words + count));
  std::mt19937 seeds(std::stoul(words[1]));
  initialise_cuda();
  SharedData shared(seeds);
  std::vector<Worker> workers;
  for (unsigned i = 0; i < thread_count; ++i) workers.emplace_back(i, shared, seeds);

  phases.run([&] { run_phase(workers); });

  bool right = shared.bytes.check("interleaved bytes");
  right &= shared.counters.check("atomic counters");
  for (const Worker& worker : workers) right &= worker.check();
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
