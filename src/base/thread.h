// Starts warpmeter's threads inside the profiled process.
#pragma once

#include <functional>
#include <thread>

namespace warpmeter {

// Signals are blocked in the new thread, because they must go to the program's own threads.
std::thread start_thread_with_signals_blocked(std::function<void()> work);

}  // namespace warpmeter
