// Threads of ours inside another's process.
#pragma once

#include <functional>
#include <thread>

namespace warpmeter {

// It takes no signals: those must go to the program's own threads.
std::thread start_thread_with_signals_blocked(std::function<void()> work);

}  // namespace warpmeter
