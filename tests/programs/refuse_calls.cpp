// refuse_calls CALL[,CALL...] PROGRAM [ARG...]: runs a program under a seccomp filter that makes
// these system calls fail, as on an older kernel or in a container. A CALL is close_range, unshare,
// or O_TMPFILE, which means openat with that flag.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <string_view>
#include <vector>

int main(int /*argc*/, char** argv) {
  constexpr unsigned close_range_call = 436;
  const auto listed = [&](std::string_view call) {
    return std::string_view(argv[1]).find(call) != std::string_view::npos;
  };
  std::vector<sock_filter> filter{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  const auto refuse_if = [&](unsigned short test, unsigned operand, unsigned code) {
    filter.push_back(BPF_JUMP(BPF_JMP | test | BPF_K, operand, 0, 1));
    filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | code));
  };
  if (listed("close_range")) refuse_if(BPF_JEQ, close_range_call, ENOSYS);
  if (listed("unshare")) refuse_if(BPF_JEQ, SYS_unshare, EPERM);
  if (listed("O_TMPFILE")) {
    filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3));
    filter.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])));
    refuse_if(BPF_JSET, O_TMPFILE & ~O_DIRECTORY, EOPNOTSUPP);
  }
  filter.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    return 126;
  }
  execvp(argv[2], argv + 2);
  return 127;
}
