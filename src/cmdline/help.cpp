#include "cmdline/help.h"

#include "base/format.h"
#include "base/text.h"

namespace warpmeter::cmdline {

void write_help(const terminal::Terminal& out, const Help& help) {
  out.line(sformat("Usage: warpmeter {}\n", help.usage));
  for (const std::string& line : wrap(help.description, out.width)) out.line(line);
  out.line("\nOptions:");
  for (const Help::Option& option : help.options) {
    const std::string title = sformat("{} {}", option.names, option.placeholder);
    out.line("  " + out.styled(terminal::Style::strong, trim(title)));
    for (const std::string& line : wrap(option.description, out.width - 6))
      out.line("      " + line);
  }
  if (!help.footer.empty()) out.write("\n" + help.footer);
}

}  // namespace warpmeter::cmdline
