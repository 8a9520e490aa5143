#include "model/demangle.h"

#include <cxxabi.h>

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "model/llvm_demangler.h"

namespace warpmeter {
namespace {

std::optional<std::string> demangle_with_libstdcxx(const std::string& mangled) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), &std::free);
  return name ? std::optional<std::string>(name.get()) : std::nullopt;
}

// LLVM numbers the lambdas of a scope 'lambda', 'lambda0', 'lambda1', and GCC #1, #2, #3. If `text`
// starts with `prefix`, such a number and a quote, removes them and returns GCC's number.
std::optional<std::string> take_ordinal(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return std::nullopt;
  std::uint32_t index = 0;
  const auto [end, error] = std::from_chars(text.begin() + prefix.size(), text.end(), index);
  if (end == text.end() || *end != '\'') return std::nullopt;
  text = {end + 1, text.end()};
  return std::to_string(error == std::errc{} ? std::uint64_t{index} + 2 : 1);
}

// Rewrites the differences that are common in kernel names: "'lambda'(int)" to "{lambda(int)#1}",
// "'unnamed'" to "{unnamed type#1}" and "a<b<c>>" to "a<b<c> >".
std::string to_gcc_format(std::string_view llvm_name) {
  struct OpenLambda {
    int depth;  // the number of parentheses that are open outside its parameter list
    std::string ordinal;
  };
  std::vector<OpenLambda> lambdas;
  int depth = 0;
  std::string name;
  while (!llvm_name.empty()) {
    if (llvm_name.starts_with(" >> ")) {  // a shift in an expression
      name += " >> ";
      llvm_name.remove_prefix(4);
    } else if (const auto lambda = take_ordinal(llvm_name, "'lambda")) {
      name += "{lambda";
      lambdas.push_back({depth, *lambda});
    } else if (const auto type = take_ordinal(llvm_name, "'unnamed")) {
      name += "{unnamed type#" + *type + "}";
    } else {
      const char c = llvm_name.front();
      llvm_name.remove_prefix(1);
      name += c;
      if (c == '>' && llvm_name.starts_with('>') && !name.ends_with("operator>")) name += ' ';
      if (c == '(') ++depth;
      if (c == ')') --depth;
      if (c == ')' && !lambdas.empty() && lambdas.back().depth == depth) {
        name += "#" + lambdas.back().ordinal + "}";
        lambdas.pop_back();
      }
    }
  }
  return name;
}

}  // namespace

std::string demangle(const std::string& mangled) {
  // Without this check, a C kernel named "f" would be read as the type float.
  if (!mangled.starts_with("_Z")) return mangled;
  // libstdc++ has no limit on the size of its output, so it gets only names that passed LLVM's.
  // That is no proof: the two resolve a few substitutions differently (after an unnamed type, for
  // example), and a name crafted for such a difference can still expand further in libstdc++.
  const auto llvm_name = demangle_with_llvm(mangled);
  if (!llvm_name) return mangled;
  // Users' patterns and saved reports depend on libstdc++'s exact output, which LLVM matches only
  // in simple cases. But libstdc++ refuses names of over 1,024 characters, such as CUTLASS's.
  if (auto name = demangle_with_libstdcxx(mangled)) return *std::move(name);
  return to_gcc_format(*llvm_name);
}

}  // namespace warpmeter
