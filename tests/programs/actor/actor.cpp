// A CUDA program that performs the steps named by its arguments, in order:
//
//   actor push=step repeat=3 [ launch ] pop thread [ upload=4096 ] sync signal=9

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "gpu.h"

namespace {

using Text = const std::string&;
using Argument = char**;

bool forked = false;
nvtxDomainHandle_t domain = nullptr;
std::atomic<nvtxRangeId_t> started_range{0};

nvtxEventAttributes_t attributes(Text text, bool registered = false) {
  nvtxEventAttributes_t event{NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
  event.category = 3;
  event.colorType = NVTX_COLOR_ARGB;
  event.color = 0xFF00FF00;
  event.messageType = registered ? NVTX_MESSAGE_TYPE_REGISTERED : NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = text.c_str();
  if (registered) event.message.registered = nvtxDomainRegisterStringA(domain, text.c_str());
  return event;
}

void push(const nvtxEventAttributes_t& event) { nvtxDomainRangePushEx(domain, &event); }

// Replaces CUPTI's buffer callbacks and clock. It uses dlsym, which the collector cannot redirect.
void take_over_cupti(Text cupti_path) {
  using BufferRequested = void (*)(void**, std::size_t*, std::size_t*);
  using BufferCompleted = void (*)(void*, unsigned, void*, std::size_t, std::size_t);
  using Clock = std::uint64_t (*)();
  void* cupti = dlopen(cupti_path.c_str(), RTLD_NOW);
  reinterpret_cast<int (*)(Clock)>(dlsym(cupti, "cuptiActivityRegisterTimestampCallback"))(
      [] { return std::uint64_t{12345}; });
  reinterpret_cast<int (*)(BufferRequested, BufferCompleted)>(
      dlsym(cupti, "cuptiActivityRegisterCallbacks"))(
      [](void** buffer, std::size_t* size, std::size_t* limit) {
        *buffer = std::calloc(*size = 1 << 20, 1);
        *limit = 0;
      },
      [](void*, unsigned, void* buffer, std::size_t, std::size_t) { std::free(buffer); });
}

// Controls the in-process profiler of fakes/profiler.cpp. `action` is "load", "start" or "stop".
void use_own_profiler(Text action) {
  static void* library = dlopen("libfake_profiler.so", RTLD_NOW);
  if (action != "load")
    reinterpret_cast<void (*)()>(dlsym(library, (action + "_profiler").c_str()))();
}

// Calls a function of fakes/torch_allocator.cpp, or only loads that.
void use_torch_allocator(Text function, Text bytes) {
  static void* library = dlopen("libc10_cuda.so", RTLD_NOW);
  if (!function.empty())
    reinterpret_cast<void (*)(std::size_t)>(dlsym(library, function.c_str()))(std::stoul(bytes));
}

// Subscribes to CUPTI's callbacks as XLA's profiler does, and prints the result.
void subscribe_by_dlsym(Text cupti_path) {
  using Callback = void (*)(void*, int, unsigned, const void*);
  void* handle = nullptr;
  const auto subscribe = reinterpret_cast<int (*)(void**, Callback, void*)>(
      dlsym(dlopen(cupti_path.c_str(), RTLD_NOW), "cuptiSubscribe"));
  dprintf(STDOUT_FILENO, "%d\n",
          subscribe(&handle, [](void*, int, unsigned, const void*) {}, nullptr));
}

// Keeps the thread busy in this function itself.
[[gnu::noinline]] void compute(Text milliseconds) {
  using Clock = std::chrono::steady_clock;
  const auto end = Clock::now() + std::chrono::milliseconds(std::stoi(milliseconds));
  while (Clock::now() < end) {
    for (int round = 0; round < 100'000; ++round) asm volatile("");
  }
}

// Prints the process's resident set size, in bytes.
void print_memory(Text /*value*/) {
  long pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  dprintf(STDOUT_FILENO, "%ld\n", pages * sysconf(_SC_PAGESIZE));
}

const std::map<std::string, std::function<void(Text)>> steps{
    {"init", [](Text) { gpu::initialise(); }},
    {"launch", [](Text) { gpu::launch(); }},
    {"driver-launch", [](Text) { gpu::launch_through_driver(); }},
    {"spin", [](Text time) { gpu::spin(std::stoi(time)); }},
    {"graph-of-3", [](Text replays) { gpu::replay_graph(3, std::stoi(replays)); }},
    {"graph-of-100", [](Text replays) { gpu::replay_graph(100, std::stoi(replays)); }},
    {"slow-graph", [](Text replays) { gpu::replay_graph(100, std::stoi(replays), 5); }},
    {"graph-in-ranges",
     [](Text replays) {
       gpu::replay_graph(3, std::stoi(replays), 0, [](bool before) {
         static int layer = 0;
         before ? nvtxRangePushA(("layer" + std::to_string(layer++)).c_str()) : nvtxRangePop();
       });
     }},
    {"replay", [](Text) { gpu::replay_again(); }},
    {"compute", compute},
    {"subscribe", subscribe_by_dlsym},
    {"upload", [](Text bytes) { gpu::upload(std::stoul(bytes)); }},
    {"download", [](Text bytes) { gpu::download(std::stoul(bytes)); }},
    {"batch", [](Text copies) { gpu::upload_batch(std::stoul(copies), 1000); }},
    {"memset", [](Text bytes) { gpu::set_memory(std::stoul(bytes)); }},
    {"allocate", [](Text bytes) { gpu::allocate_and_free(std::stoul(bytes)); }},
    {"hold", [](Text bytes) { gpu::hold(std::stoul(bytes)); }},
    {"hold-in-pool", [](Text bytes) { gpu::hold_in_pool(std::stoul(bytes)); }},
    {"hold-virtual", [](Text bytes) { gpu::hold_virtual(std::stoul(bytes)); }},
    {"release", [](Text) { gpu::release(); }},
    {"too-much", [](Text) { gpu::allocate_too_much(); }},
    {"reset", [](Text) { gpu::reset_device(); }},
    {"tensor", [](Text bytes) { use_torch_allocator("allocate_tensor", bytes); }},
    {"free-tensor", [](Text) { use_torch_allocator("free_tensor", "0"); }},
    {"load-torch", [](Text) { use_torch_allocator("", ""); }},
    {"fault", [](Text) { gpu::fault(); }},
    {"try-sync", [](Text) { gpu::try_to_synchronize(); }},
    {"skip-ids",
     [](Text count) { gpu::skip_correlation_ids(static_cast<unsigned>(std::stoul(count))); }},
    {"migrate", [](Text bytes) { gpu::migrate(std::stoul(bytes)); }},
    {"sync", [](Text) { gpu::synchronize(); }},
    {"get-device", [](Text) { gpu::ask_for_device(); }},
    {"device", [](Text ordinal) { gpu::use_device(std::stoi(ordinal)); }},
    {"try-device", [](Text ordinal) { gpu::try_to_use_device(std::stoi(ordinal)); }},
    {"stream", [](Text) { gpu::use_new_stream(); }},
    {"profiler", [](Text state) { gpu::set_profiler(state == "on"); }},
    {"rival", take_over_cupti},
    {"own-profiler", use_own_profiler},

    {"domain",
     [](Text name) { domain = name.empty() ? nullptr : nvtxDomainCreateA(name.c_str()); }},
    {"push", [](Text text) { push(attributes(text)); }},
    {"push-registered", [](Text text) { push(attributes(text, true)); }},
    {"pop", [](Text) { nvtxDomainRangePop(domain); }},
    {"start", [](Text text) { started_range = nvtxRangeStartA(text.c_str()); }},
    {"end", [](Text) { nvtxRangeEnd(started_range); }},
    {"mark", [](Text text) { nvtxMarkA(text.c_str()); }},
    {"wide-mark", [](Text) { nvtxMarkW(L"gr\u00fc\u00df \U0001F600"); }},
    {"nvtx-name",
     [](Text name) {
       nvtxNameOsThreadA(static_cast<unsigned>(syscall(SYS_gettid)), name.c_str());
     }},
    {"os-name", [](Text name) { pthread_setname_np(pthread_self(), name.c_str()); }},

    {"sleep",
     [](Text time) { std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(time))); }},
    {"print", [](Text text) { dprintf(STDOUT_FILENO, "%s\n", text.c_str()); }},
    {"touch", [](Text path) { std::ofstream{path}; }},
    {"memory", print_memory},
    {"signal", [](Text number) { std::raise(std::stoi(number)); }},
    {"exit", [](Text status) { std::exit(std::stoi(status)); }},
    {"_exit", [](Text status) { _exit(std::stoi(status)); }},
};

Argument closing_bracket(Argument opening) {
  for (int depth = 0;; ++opening) {
    depth += static_cast<int>(**opening == '[') - static_cast<int>(**opening == ']');
    if (depth == 0) return opening;
  }
}

void perform(Argument first, Argument last) {
  std::vector<std::thread> threads;
  for (Argument argument = first; argument != last; ++argument) {
    const std::string step = *argument;
    const std::string name = step.substr(0, step.find('='));
    const std::string value = step.substr(std::min(step.size(), name.size() + 1));
    if (const auto simple = steps.find(name); simple != steps.end()) {
      simple->second(value);
      continue;
    }
    Argument body = argument + 2;
    argument = closing_bracket(argument + 1);
    if (name == "repeat") {
      for (int left = std::stoi(value); left > 0; --left) perform(body, argument);
    } else if (name == "until") {
      while (access(value.c_str(), F_OK) != 0) perform(body, argument);
    } else if (name == "thread") {
      threads.emplace_back(perform, body, argument);
      if (value != "beside") threads.back().join();
    } else if (name != "fork") {
      std::abort();
    } else if (const pid_t child = fork(); child == 0) {
      forked = true;
      perform(body, argument);
      std::exit(0);
    } else {
      waitpid(child, nullptr, 0);
    }
  }
  for (std::thread& thread : threads) {
    if (thread.joinable()) thread.join();
  }
}

}  // namespace

// In a forked child, memory held by the parent's other threads would look like a leak.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int __lsan_is_turned_off() { return forked ? 1 : 0; }

int main(int argc, char** argv) { perform(argv + 1, argv + argc); }
