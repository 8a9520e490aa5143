#include "model/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/text.h"

namespace warpmeter {
namespace {

using namespace std::string_view_literals;

constexpr int deepest_template = 8;

// Splits at each `separator` that is outside all brackets.
std::vector<std::string_view> split_outside(std::string_view text, std::string_view separator) {
  std::vector<std::string_view> parts;
  std::size_t begin = 0;
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view c = text.substr(at, 1);
    if (contains("<({[", c)) ++depth;
    if (contains(">)}]", c) && depth > 0) --depth;
    if (depth == 0 && at >= begin && text.substr(at).starts_with(separator)) {
      parts.push_back(text.substr(begin, at - begin));
      begin = at + separator.size();
    }
  }
  parts.push_back(text.substr(begin));
  return parts;
}

// A function or type without its scopes and parameters.
struct Entity {
  std::string_view name;
  std::vector<std::string_view> arguments;
};

// A lambda goes by the name of the function that it was written in.
Entity parse(std::string_view text) {
  if (text.starts_with("void ")) text.remove_prefix("void "sv.size());
  std::vector<std::string_view> scopes = split_outside(text, "::");
  while (scopes.size() > 1 &&
         (scopes.back().starts_with('{') || scopes.back().starts_with("operator()"))) {
    scopes.pop_back();
  }
  std::string_view own = scopes.back();
  if (own.starts_with('(')) return {own.substr(own.rfind(')') + 1), {}};  // a cast: "(Mode)2"
  const std::size_t name_end = std::min(own.find_first_of("<("), own.size());
  Entity entity{own.substr(0, name_end), {}};
  own.remove_prefix(name_end);
  if (!own.starts_with('<')) return entity;
  int depth = 0;
  const auto* close = std::ranges::find_if(own, [&](char c) {
    depth += static_cast<int>(c == '<') - static_cast<int>(c == '>');
    return depth == 0;
  });
  for (std::string_view argument : split_outside({own.begin() + 1, close}, ", ")) {
    while (argument.ends_with(' ')) argument.remove_suffix(1);
    entity.arguments.push_back(argument);
  }
  return entity;
}

bool is_constant(std::string_view name) {
  return name.empty() || name == "true" || name == "false" ||
         contains("-0123456789", name.substr(0, 1));
}

// Types in PyTorch's kernels that are the same whatever the kernel computes.
bool is_plumbing(std::string_view name) {
  return name == "array" || name == "Array" || name.ends_with("OffsetCalculator") ||
         name.ends_with("Cast") || name == "TensorListMetadata";
}

// Templates in PyTorch's kernels that only carry the operation given to them.
bool is_carrier(std::string_view name) {
  return name.starts_with("gpu_kernel_impl") || name.ends_with("naryFunctor") ||
         name == "ReduceOp" || name == "func_wrapper_t";
}

enum class Detail : std::uint8_t { all, types };

std::string render(const Entity& entity, Detail detail, int depth) {
  std::vector<std::string> arguments;
  for (const std::string_view text : entity.arguments) {
    if (depth == 0) break;
    const Entity argument = parse(text);
    if (detail == Detail::types && (is_constant(argument.name) || is_plumbing(argument.name))) {
      continue;
    }
    arguments.push_back(render(argument, detail, depth - 1));
  }
  if (arguments.empty()) return std::string(entity.name);
  if (detail == Detail::types && is_carrier(entity.name)) {
    return *std::ranges::max_element(arguments, {}, &std::string::size);
  }
  return std::string(entity.name) + "<" + join(arguments, ", ") + ">";
}

// libstdc++ refuses to demangle more than 1024 characters, and CUTLASS's names are longer. Their
// leading scopes are simple enough: "_ZN7cutlass6KernelI..." names "Kernel".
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

std::string demangle(const std::string& mangled) {
  // Without this check a C kernel named "f" would be read as the type float.
  if (!mangled.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
  return name ? name.get() : mangled;
}

std::string base_name(std::string_view demangled) {
  if (demangled.starts_with("_Z")) return std::string(base_of_mangled(demangled));
  const std::string_view name = parse(demangled).name;
  return std::string(name.empty() ? demangled : name);
}

std::string short_name(std::string_view demangled, std::size_t width) {
  const Entity kernel = parse(demangled);
  if (kernel.name.empty() || kernel.arguments.empty()) return base_name(demangled);
  std::string name = render(kernel, Detail::all, deepest_template);
  if (name.size() > width) name = render(kernel, Detail::types, deepest_template);
  return name;
}

std::string_view call_name(std::string_view versioned) {
  constexpr std::size_t suffix = "_v3020"sv.size();
  if (versioned.size() > suffix && versioned.substr(versioned.size() - suffix).starts_with("_v")) {
    versioned.remove_suffix(suffix);
  }
  return versioned;
}

bool launches_kernel(std::string_view call) {
  constexpr std::array prefixes{"cudaLaunchKernel"sv, "cudaLaunchCooperativeKernel_"sv,
                                "cuLaunchKernel"sv, "cuLaunchCooperativeKernel"sv};
  return !contains(call, "MultiDevice") &&
         std::ranges::any_of(prefixes, [&](auto prefix) { return call.starts_with(prefix); });
}

bool is_communication(std::string_view kernel) {
  if (kernel.starts_with("void ")) kernel.remove_prefix(5);
  return kernel.starts_with("nccl");
}

std::optional<SyncKind> sync_kind_of(std::string_view call) {
  if (contains(call, "EventSynchronize")) return SyncKind::event;
  if (contains(call, "StreamWaitEvent")) return SyncKind::stream_wait;
  if (contains(call, "StreamSynchronize")) return SyncKind::stream;
  if (contains(call, "DeviceSynchronize") || contains(call, "CtxSynchronize") ||
      contains(call, "ThreadSynchronize")) {
    return SyncKind::context;
  }
  return std::nullopt;
}

bool is_trivial_call(std::string_view call) {
  // These look like getters, but they take milliseconds or load code.
  constexpr std::array slow{"GetDeviceProperties"sv, "MemGetInfo"sv, "ModuleGetFunction"sv};
  constexpr std::array trivial{"Get"sv,           "Query"sv,         "IsCapturing"sv,
                               "LastError"sv,     "SetDevice"sv,     "Current"sv,
                               "Occupancy"sv,     "SetAttribute"sv,  "CallConfiguration"sv,
                               "CaptureMode"sv,   "ElapsedTime"sv,   "TensorMapEncode"sv,
                               "CanAccessPeer"sv, "DeviceTotalMem"sv};
  const auto in_call = [&](std::string_view part) { return contains(call, part); };
  return std::ranges::any_of(trivial, in_call) && std::ranges::none_of(slow, in_call);
}

}  // namespace warpmeter
