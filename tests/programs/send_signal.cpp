// send_signal SIGNAL COUNT PID...: queues the signal with the values 1 to COUNT to each process.

#include <csignal>
#include <string>

int main(int count, char** words) {
  for (int value = 1; value <= std::stoi(words[2]); ++value) {
    sigval payload{.sival_ptr = nullptr};
    payload.sival_int = value;
    for (int at = 3; at < count; ++at) {
      if (sigqueue(std::stoi(words[at]), std::stoi(words[1]), payload) != 0) return 1;
    }
  }
}
