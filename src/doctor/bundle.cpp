#include "doctor/bundle.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/temporary_path.h"
#include "doctor/facts_json.h"

namespace warpmeter::doctor {
namespace {

using nlohmann::json;

constexpr const char* format_key = "warpmeter_bundle";
constexpr std::uint64_t max_bundle_size = 16'000'000;

}  // namespace

void write_bundle(const Machine& machine, const Path& path) {
  json bundle = machine;
  bundle[format_key] = 1;
  std::string text = text_of(bundle, 2) + '\n';
  // A trial's error message may contain a library's path, and with it the user's name.
  for (const auto& [variable, prefix, placeholder] :
       {std::tuple{"HOME", "", "~"}, {"USER", "/", "/USER"}}) {
    const std::string private_text = prefix + get_nonempty_variable(variable).value_or("") + "/";
    for (std::size_t at = 0;
         private_text.size() > 2 && (at = text.find(private_text, at)) != std::string::npos; ++at)
      text.replace(at, private_text.size() - 1, placeholder);
  }
  std::optional<File> file;
  const TemporaryPath draft(
      [&] { return file.emplace(File::create_unique(path, ".draft")).path(); });
  file->write_at(0, std::as_bytes(std::span(text)));
  if (!rename_if_absent(draft.path(), path)) throw Error("{} exists already", path.native());
}

Machine read_bundle(const Path& path) {
  const File file = File::open_to_read(path);
  std::string text(std::min(file.size(), max_bundle_size), '\0');
  text.resize(file.read_at(0, std::as_writable_bytes(std::span(text))).size());
  try {
    const json bundle = json::parse(text);
    if (!bundle.contains(format_key))
      throw Error("{} is JSON, but is not a doctor bundle", path.native());
    return bundle.get<Machine>();
  } catch (const json::exception& error) {
    throw Error("{} is neither a folder nor a valid bundle: {}", path.native(), error.what());
  }
}

}  // namespace warpmeter::doctor
