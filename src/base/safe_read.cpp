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
  // A piece never crosses a page, since the text may end just before one that is missing.
  for (std::array<char, 1024> piece{};;) {
    const std::size_t size = piece.size() - reinterpret_cast<std::uintptr_t>(from) % piece.size();
    if (!safe_read(from, piece.data(), size)) return std::nullopt;
    const std::size_t length = ::strnlen(piece.data(), size);
    text.append(piece.data(), length);
    if (length < size) return text;
    from += size;
  }
}

}  // namespace warpmeter
