// The libFuzzer target for cubins: `make fuzz`.

#include "fuzz/any_cubin.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  warpmeter::test::try_to_instrument({data, size}, size);
  return 0;
}
