// send_signal SIGNAL COUNT PID...: queues the signal with the values 1 to COUNT to each process.

#include <csignal>
#include <string>

int main(int argc, char** argv) {
  for (int value = 1; value <= std::stoi(argv[2]); ++value) {
    sigval payload{.sival_ptr = nullptr};
    payload.sival_int = value;
    for (int index = 3; index < argc; ++index) {
      if (sigqueue(std::stoi(argv[index]), std::stoi(argv[1]), payload) != 0) return 1;
    }
  }
}
