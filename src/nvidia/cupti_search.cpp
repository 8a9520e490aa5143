#include "nvidia/cupti_search.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "base/units.h"
#include "nvidia/shared_library.h"
#include "nvidia/version.h"

namespace warpmeter::nvidia {
namespace {

using Paths = std::vector<Path>;

constexpr std::array search_variables{"VIRTUAL_ENV", "CONDA_PREFIX",    "CUDA_HOME",
                                      "CUDA_PATH",   "LD_LIBRARY_PATH", "PATH"};
constexpr std::string_view soname_prefix = "libcupti.so.";

// These are relative to a toolkit, a conda environment or a Python environment.
constexpr std::array library_folders{"lib*/python3*/*-packages/nvidia/*/lib", "extras/CUPTI/lib64",
                                     "lib64", "lib", "targets/*/lib"};
constexpr std::array system_prefixes{"usr/local/cuda", "usr/local/cuda-*", "opt/cuda"};
constexpr std::array system_folders{"usr/lib/*-linux-gnu", "opt/nvidia/nsight-systems*/*/target-*",
                                    "opt/nvidia/nsight-compute/*/host/target-*"};

// The version in a library's file name: {12} or {11, 8}. Some files are named by year instead, such
// as {2025, 3, 1}.
std::vector<std::int64_t> version_in_name(const Path& library) {
  const std::string name = library.filename();
  std::vector<std::int64_t> numbers;
  if (!name.starts_with(soname_prefix)) return numbers;
  for (const auto part : split(std::string_view(name).substr(soname_prefix.size()), '.')) {
    numbers.push_back(parse_integer(part).value_or(0));
  }
  return numbers;
}

void add_from_folder(const Path& base, const std::string& folder, Paths& found) {
  // Matching two digits skips the files named by year, which the other names link to.
  Paths found_here = find_paths(base, folder + "/libcupti.so.[1-9][0-9]");
  std::ranges::move(find_paths(base, folder + "/libcupti.so.[1-9][0-9].*"),
                    std::back_inserter(found_here));
  std::erase_if(found_here, [](const Path& path) { return version_in_name(path).front() < 11; });
  std::ranges::stable_sort(found_here, std::greater{}, version_in_name);
  for (const Path& path : found_here) found.push_back(path.lexically_normal());
}

void add_from_prefix(const Path& prefix, Paths& found) {
  if (prefix.empty()) return;
  for (const char* folder : library_folders) add_from_folder(prefix, folder, found);
}

std::string_view variable(const CuptiSearchContext& context, const std::string& name) {
  const auto found = context.variables.find(name);
  return found == context.variables.end() ? std::string_view() : found->second;
}

Paths find_with_program(const CuptiSearchContext& context) {
  Paths found;
  for (const Path& library : context.loaded) {
    const std::string name = library.filename();
    if (name.starts_with("libcupti")) found.push_back(library);
  }
  for (const Path& library : context.loaded) {
    if (!library.filename().native().starts_with("libcudart")) continue;
    for (const char* folder : {".", "../../cuda_cupti/lib", "../extras/CUPTI/lib64"}) {
      add_from_folder(library.parent_path(), folder, found);
    }
  }
  add_from_prefix(variable(context, "VIRTUAL_ENV"), found);
  if (context.executable.filename().native().starts_with("python")) {
    add_from_prefix(context.executable.parent_path().parent_path(), found);
  }
  return found;
}

Paths find_on_machine(const CuptiSearchContext& context, int driver_major) {
  Paths found;
  add_from_prefix(context.own_prefix, found);
  for (const auto folder : split(variable(context, "LD_LIBRARY_PATH"), ':')) {
    if (folder.starts_with('/')) add_from_folder(folder, ".", found);
  }
  for (const char* name : {"CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"}) {
    add_from_prefix(variable(context, name), found);
  }
  for (const Path folder : split(variable(context, "PATH"), ':')) {
    const bool has_toolkit = folder.is_absolute() && !find_paths(folder, "nvcc").empty();
    if (has_toolkit) add_from_prefix(folder / "..", found);
  }
  for (const char* pattern : system_prefixes) {
    const Paths prefixes = find_paths(context.root, pattern);
    for (const Path& prefix : prefixes) add_from_prefix(prefix, found);
  }
  found.emplace_back(sformat("{}{}", soname_prefix, driver_major));
  for (const char* folder : system_folders) add_from_folder(context.root, folder, found);
  return found;
}

}  // namespace

CuptiSearchContext CuptiSearchContext::of_this_process() {
  CuptiSearchContext context{.loaded = loaded_libraries(), .executable = executable_path()};
  // This code is in the collector, in PREFIX/lib/warpmeter, or else in PREFIX/bin/warpmeter.
  const auto collector =
      std::ranges::find(context.loaded, "libwarpmeter-collector.so", &Path::filename);
  const Path home =
      collector != context.loaded.end() ? collector->parent_path() : context.executable;
  context.own_prefix = home.parent_path().parent_path();
  for (const char* name : search_variables) {
    if (const auto value = get_nonempty_variable(name)) context.variables[name] = *value;
  }
  return context;
}

std::vector<Path> find_cupti(const CuptiSearchContext& context, int driver_version) {
  const int driver_major = major_of(driver_version);
  const auto major = [&](const Path& path) {
    const auto numbers = version_in_name(path);
    return numbers.empty() || numbers.front() > 99 ? driver_major : numbers.front();
  };
  Paths others = find_on_machine(context, driver_major);
  std::ranges::stable_sort(others, std::greater{}, major);

  Paths all = find_with_program(context);
  std::ranges::move(others, std::back_inserter(all));
  std::ranges::stable_partition(all, [&](const Path& path) { return major(path) <= driver_major; });

  Paths distinct;
  std::set<Path> files;
  for (const Path& path : all) {
    std::error_code unresolved;
    const Path file = std::filesystem::canonical(path, unresolved);
    if (files.insert(unresolved ? path : file).second) distinct.push_back(path);
  }
  return distinct;
}

std::vector<Path> cupti_at(const Path& choice) {
  std::error_code missing;
  if (!std::filesystem::is_directory(choice, missing)) return {choice};
  Paths found;
  add_from_folder(choice, ".", found);
  add_from_prefix(choice, found);
  return found;
}

std::optional<Cupti> load_cupti(const Path& choice, int driver_version, int sm) {
  std::optional<Cupti> last_resort;
  for (const Path& path : choice.empty()
                              ? find_cupti(CuptiSearchContext::of_this_process(), driver_version)
                              : cupti_at(choice)) {
    try {
      const Cupti cupti{SharedLibrary(path)};
      if (major_of(cupti.version()) > major_of(driver_version)) continue;
      if (cupti.supports(sm)) return cupti;
      if (!last_resort) last_resort.emplace(cupti);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): try the next candidate
    }
  }
  return last_resort;
}

}  // namespace warpmeter::nvidia
