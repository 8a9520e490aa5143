// Helpers for property tests. The seed is fixed unless RC_PARAMS sets another.
#pragma once

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cstdlib>

namespace warpmeter::test {

void expect_always(auto property) {
  ::setenv("RC_PARAMS", "seed=1 max_success=200", 0);
  EXPECT_TRUE(rc::check(property));
}

// Returns a random integer in [low, high).
inline int any_in(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high));
}

}  // namespace warpmeter::test
