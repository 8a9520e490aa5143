#include "support/command.h"

#include <pty.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/format.h"
#include "base/subprocess.h"
#include "base/text.h"

namespace warpmeter::test {
namespace {

std::string read_to_end(int descriptor) {
  std::string text;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = ::read(descriptor, block.data(), block.size())) > 0;) {
    text.append(block.data(), size);
  }
  ::close(descriptor);
  return text;
}

std::vector<std::string> csv_fields(std::string_view line) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (const char character : line) {
    if (character == '"') {
      quoted = !quoted;
    } else if (character == ',' && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += character;
    }
  }
  return fields;
}

std::string path_with(const Path& actor_folder) {
  return sformat("{}:{}:{}", built("bin").native(), actor_folder.native(),
                 get_variable("PATH").value_or(""));
}

}  // namespace

WithFakes::WithFakes()
    : variables{{"PATH", path_with(built("tests/fakes"))},
                {"LD_LIBRARY_PATH", built("tests/fakes")},
                {"WARPMETER_CUPTI", built("tests/fakes/libcupti.so.13")},
                {"XDG_CACHE_HOME", built("tests/cache")},
                {"TERM", "xterm"},
                {"NO_COLOR", ""},
                {"ASAN_OPTIONS", "handle_segv=0:exitcode=88:detect_stack_use_after_return=0"},
                {"UBSAN_OPTIONS", "exitcode=88"}} {}

CommandResult WithFakes::execute(const std::string& script, int out, int err, int terminal) {
  const pid_t child = ::fork();
  if (child == 0) {
    ::setsid();
    if (terminal >= 0) ::ioctl(out, TIOCSCTTY, 0);
    ::dup2(out, STDOUT_FILENO);
    ::dup2(err, STDERR_FILENO);
    std::signal(SIGINT, SIG_DFL);
    std::filesystem::current_path(at("."));
    for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
    ::execlp("bash", "bash", "-c", ("ulimit -c 0; " + script).c_str(), nullptr);
    ::_exit(127);
  }
  CommandResult result;
  if (terminal >= 0) {
    ::close(out);
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = ::read(terminal, block.data(), block.size())) > 0;) {
      const bool asked_before = contains(result.out, "press-ctrl-c\r");
      result.out.append(block.data(), size);
      if (!asked_before && contains(result.out, "press-ctrl-c\r")) {
        EXPECT_EQ(::write(terminal, "\x03", 1), 1);
      }
    }
    ::close(terminal);
    std::erase(result.out, '\r');
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  result.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  return result;
}

CommandResult WithFakes::shell(const std::string& script) {
  const int out = ::memfd_create("out", MFD_CLOEXEC);
  const int err = ::memfd_create("err", MFD_CLOEXEC);
  CommandResult result = execute(script, out, err);
  ::lseek(out, 0, SEEK_SET);
  ::lseek(err, 0, SEEK_SET);
  result.out = read_to_end(out);
  result.err = read_to_end(err);
  EXPECT_FALSE(contains(result.err, "Sanitizer") || contains(result.err, "runtime error") ||
               contains(result.err, "saw harm"))
      << result.err;
  return result;
}

CommandResult WithFakes::on_terminal(const std::string& script, int width) {
  int master = -1;
  int slave = -1;
  const winsize size{.ws_row = 24, .ws_col = static_cast<unsigned short>(width)};
  EXPECT_EQ(::openpty(&master, &slave, nullptr, nullptr, &size), 0);
  return execute(script, slave, slave, master);
}

CommandResult WithFakes::record(const std::string& steps, const std::string& options) {
  CommandResult result = shell(sformat("warpmeter run {} actor {}", options, steps));
  EXPECT_EQ(result.status, 0) << result.err;
  return result;
}

std::string WithFakes::stats(const std::string& report, const std::vector<std::string>& columns,
                             const std::string& file) {
  return columns_of(sformat("stats {} -r {}", file, report), columns);
}

std::string WithFakes::columns_of(const std::string& arguments,
                                  const std::vector<std::string>& columns) {
  const CommandResult result = shell(sformat("warpmeter {} --format csv", arguments));
  EXPECT_EQ(result.status, 0) << result.err;
  const auto lines = split(result.out, '\n');
  const auto header = csv_fields(lines.front());
  std::vector<std::string> rows;
  for (std::size_t line = 1; line < lines.size(); ++line) {
    const auto fields = csv_fields(lines[line]);
    EXPECT_EQ(fields.size(), header.size()) << lines[line];
    std::vector<std::string> cells;
    cells.reserve(columns.size());
    for (const std::string& column : columns) {
      cells.push_back(fields.at(std::ranges::find(header, column) - header.begin()));
    }
    rows.push_back(join(cells, "|"));
  }
  return join(rows, "\n");
}

std::string WithFakes::causes() const {
  return query("SELECT DISTINCT cause FROM notices ORDER BY 1");
}

void OnAnyGpu::SetUp() {
  if (!real()) return;
  static const std::string trial =
      output_of({built("bin/warpmeter"), "try", "cuda"}, {}, std::chrono::seconds(30));
  if (!contains(trial, R"("works":true)")) GTEST_SKIP() << "No GPU. " << trial;
  if (!std::filesystem::exists(built("tests/gpu/actor"))) GTEST_SKIP() << "Built without nvcc.";
  variables["PATH"] = path_with(built("tests/gpu"));
  variables.erase("LD_LIBRARY_PATH");
  variables.erase("WARPMETER_CUPTI");
}

}  // namespace warpmeter::test
