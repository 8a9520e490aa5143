// No cubin, however damaged, may do worse than be refused.

#include "fuzz/any_cubin.h"
#include "sass/zoo.h"
#include "support/property.h"

namespace warpmeter::test {
namespace {

class Damage : public testing::TestWithParam<const char*> {};

TEST_P(Damage, IsRefusedOrHarmless) {
  const sass::Bytes sound = read_zoo_cubin(GetParam());
  if (sound.empty()) GTEST_SKIP() << "The zoo was not built, for want of nvcc.";
  // Most bytes are other kernels' code, so aim at the tables.
  std::vector<sass::ByteView> tables{sass::ByteView(sound).first(sizeof(Elf64_Ehdr)),
                                     sass::ByteView(sound).last(20'000)};
  const sass::Cubin cubin(sound);
  for (const sass::Section& section : cubin.sections()) {
    if (!section.bytes.empty() && !section.name.starts_with(".nv.constant0")) {
      tables.push_back(section.bytes);
    }
  }
  std::set<bool> outcomes;
  expect_always([&] {
    sass::Bytes image = sound;
    for (int left = any_in(1, 60); left > 0; --left) {
      const sass::ByteView table =
          tables[any_in(0, any_in(0, 4) == 0 ? 8 : static_cast<int>(tables.size()))];
      image[table.data() - sound.data() + any_in(0, static_cast<int>(table.size()))] =
          static_cast<std::uint8_t>(any_in(0, 256));
    }
    if (any_in(0, 20) == 0) image.resize(any_in(0, static_cast<int>(image.size())));
    outcomes.insert(try_to_count(image, any_in(0, 100)));
  });
  EXPECT_EQ(outcomes.size(), 2U) << "some should be refused, and some get through";
}

INSTANTIATE_TEST_SUITE_P(Each, Damage, testing::Values("sm_75-rdc", "sm_120a"));

}  // namespace
}  // namespace warpmeter::test
