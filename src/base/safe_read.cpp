#include "base/safe_read.h"

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace warpmeter {

bool safe_read(const void* from, void* to, std::size_t size) {
  const iovec source{const_cast<void*>(from), size};
  const iovec destination{to, size};
  return ::process_vm_readv(::getpid(), &destination, 1, &source, 1, 0) ==
         static_cast<ssize_t>(size);
}

std::optional<std::string> safe_read_string(const char* from) {
  std::string text;
  // A chunk never crosses a page boundary, since the string may end just before an unmapped page.
  for (std::array<char, 1024> chunk{};;) {
    const std::size_t size = chunk.size() - reinterpret_cast<std::uintptr_t>(from) % chunk.size();
    if (!safe_read(from, chunk.data(), size)) return std::nullopt;
    const std::size_t length = ::strnlen(chunk.data(), size);
    text.append(chunk.data(), length);
    if (length < size) return text;
    from += size;
  }
}

}  // namespace warpmeter
