// A corrupt cubin must be either refused with an Error or handled safely.

#include "fuzz/any_cubin.h"
#include "sass/zoo.h"
#include "support/property.h"

namespace warpmeter::test {
namespace {

class CorruptCubin : public testing::TestWithParam<const char*> {};

TEST_P(CorruptCubin, IsRefusedOrHarmless) {
  const sass::Bytes valid = read_zoo_cubin(GetParam());
  if (valid.empty()) GTEST_SKIP() << "The zoo was not built, because nvcc is missing.";
  // Most bytes are the code of other kernels, so concentrate the corruption on the ELF tables.
  std::vector<sass::ByteView> tables{sass::ByteView(valid).first(sizeof(Elf64_Ehdr)),
                                     sass::ByteView(valid).last(20'000)};
  const sass::Cubin cubin(valid);
  for (const sass::Section& section : cubin.sections()) {
    if (!section.bytes.empty() && !section.name.starts_with(".nv.constant0")) {
      tables.push_back(section.bytes);
    }
  }
  std::set<bool> results;
  expect_always([&] {
    sass::Bytes image = valid;
    for (int left = any_in(1, 60); left > 0; --left) {
      const sass::ByteView table =
          tables[any_in(0, any_in(0, 4) == 0 ? 8 : static_cast<int>(tables.size()))];
      image[table.data() - valid.data() + any_in(0, static_cast<int>(table.size()))] =
          static_cast<std::uint8_t>(any_in(0, 256));
    }
    if (any_in(0, 20) == 0) image.resize(any_in(0, static_cast<int>(image.size())));
    results.insert(try_to_instrument(image, any_in(0, 100)));
  });
  EXPECT_EQ(results.size(), 2U) << "some inputs should be refused, and some accepted";
}

INSTANTIATE_TEST_SUITE_P(Each, CorruptCubin, testing::Values("sm_75-rdc", "sm_120a"));

}  // namespace
}  // namespace warpmeter::test
