#include "doctor/bundle.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/temporary_path.h"
#include "doctor/facts_json.h"

namespace warpmeter::doctor {
namespace {

using nlohmann::json;

constexpr const char* format_key = "warpmeter_bundle";
constexpr std::uint64_t largest_bundle = 16'000'000;

}  // namespace

void write_bundle(const Machine& machine, const Path& path) {
  json bundle = machine;
  bundle[format_key] = 1;
  std::string text = text_of(bundle, 2) + '\n';
  // A trial's error may have the path of a library, and so the user's name.
  for (const auto& [variable, before, stand_in] :
       {std::tuple{"HOME", "", "~"}, {"USER", "/", "/USER"}}) {
    const std::string own = before + get_nonempty_variable(variable).value_or("") + "/";
    for (std::size_t at = 0; own.size() > 2 && (at = text.find(own, at)) != std::string::npos; ++at)
      text.replace(at, own.size() - 1, stand_in);
  }
  std::optional<File> file;
  const TemporaryPath draft(
      [&] { return file.emplace(File::create_unique(path, ".draft")).path(); });
  file->write_at(0, std::as_bytes(std::span(text)));
  if (!rename_if_absent(draft.path(), path)) throw Error("{} exists already", path.native());
}

Machine read_bundle(const Path& path) {
  const File file = File::open_to_read(path);
  std::string text(std::min(file.size(), largest_bundle), '\0');
  text.resize(file.read_at(0, std::as_writable_bytes(std::span(text))).size());
  try {
    const json bundle = json::parse(text);
    if (!bundle.contains(format_key)) throw Error("{} is JSON, but not a bundle", path.native());
    return bundle.get<Machine>();
  } catch (const json::exception& error) {
    throw Error("{} is neither a folder nor a sound bundle: {}", path.native(), error.what());
  }
}

}  // namespace warpmeter::doctor
