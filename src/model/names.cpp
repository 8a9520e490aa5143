#include "model/names.h"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <vector>

#include "base/text.h"

namespace warpmeter {
namespace {

using namespace std::string_view_literals;

constexpr int max_template_depth = 8;

std::vector<std::string_view> split_outside_brackets(std::string_view text,
                                                     std::string_view separator) {
  std::vector<std::string_view> parts;
  std::size_t begin = 0;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '<' || c == '(' || c == '{' || c == '[') ++depth;
    if ((c == '>' || c == ')' || c == '}' || c == ']') && depth > 0) --depth;
    if (depth == 0 && at >= begin && text.substr(at).starts_with(separator)) {
      parts.push_back(text.substr(begin, at - begin));
      begin = at + separator.size();
    }
  }
  parts.push_back(text.substr(begin));
  return parts;
}

// The unqualified name of a function or type, and its template arguments.
struct ParsedName {
  std::string_view name;
  std::vector<std::string_view> arguments;
};

// A lambda is given the name of the function that encloses it.
ParsedName parse_name(std::string_view text) {
  if (text.starts_with("void ")) text.remove_prefix("void "sv.size());
  std::vector<std::string_view> scopes = split_outside_brackets(text, "::");
  while (scopes.size() > 1 &&
         (scopes.back().starts_with('{') || scopes.back().starts_with("operator()"))) {
    scopes.pop_back();
  }
  std::string_view unqualified = scopes.back();
  // An enumerator is printed as a cast, such as "(Mode)2". Only its value is kept.
  if (unqualified.starts_with('(')) return {unqualified.substr(unqualified.rfind(')') + 1), {}};
  const std::size_t name_end = std::min(unqualified.find_first_of("<("), unqualified.size());
  ParsedName parsed{unqualified.substr(0, name_end), {}};
  unqualified.remove_prefix(name_end);
  if (!unqualified.starts_with('<')) return parsed;
  int depth = 0;
  const auto* close = std::ranges::find_if(unqualified, [&](char c) {
    depth += static_cast<int>(c == '<') - static_cast<int>(c == '>');
    return depth == 0;
  });
  for (std::string_view argument : split_outside_brackets({unqualified.begin() + 1, close}, ", ")) {
    while (argument.ends_with(' ')) argument.remove_suffix(1);
    parsed.arguments.push_back(argument);
  }
  return parsed;
}

bool is_constant(std::string_view name) {
  return name.empty() || name == "true" || name == "false" ||
         contains("-0123456789", name.substr(0, 1));
}

// These types appear in PyTorch's kernels whatever the kernel computes.
bool is_boilerplate(std::string_view name) {
  return name == "array" || name == "Array" || name.ends_with("OffsetCalculator") ||
         name.ends_with("Cast") || name == "TensorListMetadata";
}

// These templates in PyTorch's kernels only wrap the operation that is their argument.
bool is_wrapper(std::string_view name) {
  return name.starts_with("gpu_kernel_impl") || name.ends_with("naryFunctor") ||
         name == "ReduceOp" || name == "func_wrapper_t";
}

enum class TemplateDetail : std::uint8_t { all, types };

std::string format_name(const ParsedName& parsed, TemplateDetail detail, int depth) {
  std::vector<std::string> arguments;
  for (const std::string_view text : parsed.arguments) {
    if (depth == 0) break;
    const ParsedName argument = parse_name(text);
    if (detail == TemplateDetail::types &&
        (is_constant(argument.name) || is_boilerplate(argument.name))) {
      continue;
    }
    arguments.push_back(format_name(argument, detail, depth - 1));
  }
  if (arguments.empty()) return std::string(parsed.name);
  if (detail == TemplateDetail::types && is_wrapper(parsed.name)) {
    return *std::ranges::max_element(arguments, {}, &std::string::size);
  }
  return std::string(parsed.name) + "<" + join(arguments, ", ") + ">";
}

// Reads the base name from the leading scopes of a name that is still mangled: "Kernel" from
// "_ZN7cutlass6KernelI...". Reports from release 0.1.0 and other tools' files may leave long names
// mangled, and so does `demangle` if a name exceeds its limits.
std::string_view base_of_mangled(std::string_view mangled) {
  std::string_view base = mangled;
  mangled.remove_prefix(mangled.starts_with("_ZN") ? 3 : 2);
  while (true) {
    std::size_t length = 0;
    const auto [name, error] = std::from_chars(mangled.begin(), mangled.end(), length);
    mangled = {name, mangled.end()};
    if (error != std::errc{} || length == 0 || length > mangled.size()) return base;
    base = mangled.substr(0, length);
    mangled.remove_prefix(length);
  }
}

}  // namespace

std::string base_name(std::string_view demangled) {
  if (demangled.starts_with("_Z")) return std::string(base_of_mangled(demangled));
  const std::string_view name = parse_name(demangled).name;
  return std::string(name.empty() ? demangled : name);
}

std::string short_name(std::string_view demangled, std::size_t width) {
  const ParsedName kernel = parse_name(demangled);
  if (kernel.name.empty() || kernel.arguments.empty()) return base_name(demangled);
  std::string name = format_name(kernel, TemplateDetail::all, max_template_depth);
  if (name.size() > width) name = format_name(kernel, TemplateDetail::types, max_template_depth);
  return name;
}

std::string_view call_name(std::string_view versioned) {
  constexpr std::size_t suffix = "_v3020"sv.size();
  if (versioned.size() > suffix && versioned.substr(versioned.size() - suffix).starts_with("_v")) {
    versioned.remove_suffix(suffix);
  }
  return versioned;
}

bool is_communication(std::string_view kernel) {
  if (kernel.starts_with("void ")) kernel.remove_prefix(5);
  return kernel.starts_with("nccl");
}

}  // namespace warpmeter
