#include "doctor/bundle.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "model/records.h"

namespace warpmeter::doctor {
namespace {

using nlohmann::json;

constexpr const char* format_key = "warpmeter_bundle";
constexpr std::uint64_t largest_bundle = 16'000'000;

// An unknown fact is left out, so a bundle from any version reads.
template <class Facts>
json encode(const Facts& facts) {
  json object = json::object();
  Facts::fields(facts, [&]<class Field>(const char* name, const Field& field) {
    if constexpr (is_optional<Field>) {
      if (field) object[name] = *field;
    } else {
      object[name] = field;
    }
  });
  return object;
}

template <class Facts>
Facts decode(const json& object) {
  Facts facts;
  Facts::fields(facts, [&]<class Field>(const char* name, Field& field) {
    if (!object.contains(name)) return;
    if constexpr (is_optional<Field>) {
      object[name].get_to(field.emplace());
    } else {
      object[name].get_to(field);
    }
  });
  return facts;
}

}  // namespace

void write_bundle(const Machine& machine, const Path& path) {
  json bundle = encode(machine);
  bundle[format_key] = 1;
  for (const Holder& holder : machine.holders) bundle["holders"].push_back(encode(holder));
  const std::string text = bundle.dump(2, ' ', true, json::error_handler_t::replace) + '\n';
  const File draft = File::create_unique(path, ".draft");
  draft.write_at(0, std::as_bytes(std::span(text)));
  if (rename_if_absent(draft.path(), path)) return;
  std::filesystem::remove(draft.path());
  throw Error("{} exists already", path.native());
}

Machine read_bundle(const Path& path) {
  const File file = File::open_to_read(path);
  std::string text(std::min(file.size(), largest_bundle), '\0');
  text.resize(file.read_at(0, std::as_writable_bytes(std::span(text))).size());
  try {
    const json bundle = json::parse(text);
    if (!bundle.contains(format_key)) throw Error("{} is JSON, but not a bundle", path.native());
    auto machine = decode<Machine>(bundle);
    if (bundle.contains("holders")) {
      for (const json& holder : bundle["holders"])
        machine.holders.push_back(decode<Holder>(holder));
    }
    return machine;
  } catch (const json::exception& error) {
    throw Error("{} is neither a folder nor a sound bundle: {}", path.native(), error.what());
  }
}

}  // namespace warpmeter::doctor
