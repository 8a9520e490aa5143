// The check that keeps each layer from including the headers of those above it.

#include "base/format.h"
#include "base/text.h"
#include "support/command.h"

namespace warpmeter::test {
namespace {

using testing::HasSubstr;

class Layers : public WithFakes {
 protected:
  // Checks a layer `low`, which may use `base`, and whose one file has this line.
  CommandResult check(const std::string& line) {
    variables["CHECK"] = in_repository("cmake/CheckIncludes.cmake");
    return shell(
        sformat("mkdir -p base low/inner high; touch base/a.h low/b.h low/inner/c.h high/d.h; "
                "echo {} >low/file.cpp; "
                "cmake -DROOT=\"$PWD\" -DLAYER=low '-DALLOWED=low;base' -P \"$CHECK\"",
                shell_quote(line)));
  }
};

TEST_F(Layers, OwnLowerAndLibraryHeadersAreAllowed) {
  for (const char* line : {R"(#include "low/b.h")", R"(#include "base/a.h")", "#include <vector>"})
    EXPECT_EQ(check(line).status, 0) << line;
}

TEST_F(Layers, AnyOtherHeaderIsRefusedHoweverItIsSpelled) {
  for (const char* line : {R"(#include "high/d.h")", "#include <high/d.h>",
                           R"(# include "../high/d.h"  // why; because)"}) {
    const CommandResult outcome = check(line);
    EXPECT_NE(outcome.status, 0) << line;
    EXPECT_THAT(outcome.err, HasSubstr("low/file.cpp includes high/d.h, but low may not use high"));
  }
}

TEST_F(Layers, ASubfolderIsALayerOfItsOwn) {
  EXPECT_THAT(check(R"(#include "low/inner/c.h")").err, HasSubstr("may not use low/inner"));
}

}  // namespace
}  // namespace warpmeter::test
