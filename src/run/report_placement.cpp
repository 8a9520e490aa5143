#include "run/report_placement.h"

#include <fcntl.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/temporary_path.h"

namespace warpmeter::run {
namespace {

// Returns an empty path if the file's folder does not exist.
Path real_folder_of(const Path& file) {
  std::error_code gone;
  return std::filesystem::canonical(file.has_parent_path() ? file.parent_path() : ".", gone);
}

Path publish_copy(const File& finished, const OutputName& output) {
  const Path prefix = output.path().parent_path() / "warpmeter-";
  const TemporaryPath draft([&] { return File::create_unique(prefix, ".part").path(); });
  std::error_code failure;
  std::filesystem::copy_file(finished.descriptor().proc_path(), draft.path(),
                             std::filesystem::copy_options::overwrite_existing, failure);
  if (failure) throw SystemError("cannot write", output.path().native(), failure.value());
  return output.publish(draft.path());
}

}  // namespace

ReportPlacement::ReportPlacement(OutputName output)
    : output_(std::move(output)),
      folder_(real_folder_of(output_.path())),
      folder_handle_(::open(folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {}

// The candidates are in order of preference. Some of their folders may not exist.
std::vector<OutputName> ReportPlacement::candidates() const {
  std::vector<OutputName> names{output_, output_.in_same_folder(folder_)};
  std::error_code gone;
  std::vector<Path> others{std::filesystem::canonical(folder_handle_.proc_path(), gone),
                           std::filesystem::current_path(gone)};
  for (Path above = folder_.parent_path(); above.has_relative_path(); above = above.parent_path())
    others.push_back(above);
  others.emplace_back(get_nonempty_variable("TMPDIR").value_or("/tmp"));
  for (const Path& folder : others) {
    if (!folder.empty()) names.push_back(output_.in_folder(folder));
  }
  return names;
}

PlacedReport ReportPlacement::place(const File& finished) const {
  const auto describe = [&](const Path& requested, const Path& name) -> PlacedReport {
    const Path folder = real_folder_of(name);
    if (folder != folder_) {
      return {name, sformat("the folder {} was renamed, removed or made unwritable during the run, "
                            "so the report is {}",
                            folder_.native(), (folder / name.filename()).native())};
    }
    if (name == requested) return {name, ""};
    return {name, sformat("{} was taken during the run, so the report is {}", requested.native(),
                          name.native())};
  };
  if (std::error_code gone;
      real_folder_of(output_.path()) == folder_ && std::filesystem::exists(finished.path(), gone)) {
    return describe(output_.path(), output_.publish(finished.path()));
  }
  std::string first_failure;
  for (const OutputName& candidate : candidates()) {
    try {
      return describe(candidate.path(), publish_copy(finished, candidate));
    } catch (const SystemError& error) {
      if (first_failure.empty()) first_failure = error_text(error.code());
    }
  }
  throw Error("cannot write {}: {}", output_.path().native(), first_failure);
}

}  // namespace warpmeter::run
