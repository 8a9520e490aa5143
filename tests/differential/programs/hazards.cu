// Runs one of the hazards in hazards.cuh, and fails if its results are wrong.
//
//   hazards MODE

#include "hazards.cuh"

int main(int count, char** words) {
  const std::map<std::string, bool (*)()> modes{
      {"upload-between", upload_between_stores},
      {"host-writes-between", host_writes_between_stores},
      {"wait-for-other-thread", wait_for_other_thread},
      {"wait-for-same-thread", wait_for_same_thread},
      {"wait-for-copy", wait_for_copy},
      {"host-function", block_with_host_function},
      {"wait-value", block_with_wait_value},
      {"destroy-when-done", destroy_streams_when_done},
      {"memory-held", allocate_while_held},
      {"memory-full", allocate_what_was_free},
      {"once-device", launch_once_on_device},
      {"once-managed", launch_once_on_managed},
      {"trap", trap_in_kernel},
  };
  const auto mode = modes.find(count == 2 ? words[1] : "");
  if (mode == modes.end()) {
    std::string usage = "usage: hazards MODE, which is one of:";
    for (const auto& known : modes) usage += " " + known.first;
    fail(usage);
  }
  initialise_cuda();
  return mode->second() ? EXIT_SUCCESS : EXIT_FAILURE;
}
