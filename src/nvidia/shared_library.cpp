#include "nvidia/shared_library.h"

#include <dlfcn.h>
#include <link.h>

#include "base/error.h"

namespace warpmeter::nvidia {

SharedLibrary::SharedLibrary(const std::string& name)
    : handle_(::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error("{}", ::dlerror());
}

Path SharedLibrary::path() const {
  const link_map* entry = nullptr;
  return ::dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&entry)) == 0 ? entry->l_name : "";
}

void* SharedLibrary::address_of(const char* symbol) const { return ::dlsym(handle_, symbol); }

void SharedLibrary::throw_missing(const char* symbol) const {
  throw Error("{} has no function {}", path().native(), symbol);
}

std::vector<Path> loaded_libraries() {
  std::vector<Path> paths;
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* list) {
        static_cast<std::vector<Path>*>(list)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  std::erase_if(paths, [](const Path& path) { return !path.has_parent_path(); });
  return paths;
}

}  // namespace warpmeter::nvidia
