#include "base/safe_read.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace warpmeter {
namespace {

TEST(SafeRead, TextIsReadUpToTheEdgeOfMemoryAndNoFurther) {
  const auto page = static_cast<std::size_t>(::getpagesize());
  auto* first = static_cast<char*>(
      ::mmap(nullptr, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  char* edge = first + 2 * page;
  ASSERT_EQ(::mprotect(edge, page, PROT_NONE), 0);
  std::memset(first, 'x', 2 * page);
  EXPECT_EQ(safe_read_string(first), std::nullopt);

  edge[-1] = '\0';
  for (const std::size_t length : {0UL, 1UL, 1023UL, 1024UL, page + 5}) {
    EXPECT_EQ(safe_read_string(edge - 1 - length), std::string(length, 'x'));
  }
  EXPECT_EQ(safe_read_string(edge), std::nullopt);
  EXPECT_EQ(safe_read_string(nullptr), std::nullopt);
  ::munmap(first, 3 * page);
}

}  // namespace
}  // namespace warpmeter
