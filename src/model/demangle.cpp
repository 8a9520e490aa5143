#include "model/demangle.h"

#include <charconv>
#include <cstdint>
#include <exception>
#include <optional>
#include <string_view>
#include <vector>

#include "model/llvm_demangler.h"

// This is libstdc++'s demangler with streamed output, so it can be stopped. It allocates only on
// the stack, so an exception may pass through it. No header declares it.
extern "C" int __gcclibcxx_demangle_callback(  // NOLINT(readability-identifier-naming)
    const char* mangled, void (*append)(const char*, std::size_t, void*), void* output);

namespace warpmeter {
namespace {

struct NameTooLarge : std::exception {};

// Returns nullopt if libstdc++ does not accept the name. Throws NameTooLarge at the size limit.
std::optional<std::string> demangle_with_libstdcxx(const std::string& mangled) {
  const auto append = [](const char* piece, std::size_t size, void* output) {
    std::string& text = *static_cast<std::string*>(output);
    if (text.append(piece, size).size() > max_name_size) throw NameTooLarge();
  };
  std::string name;
  if (__gcclibcxx_demangle_callback(mangled.c_str(), append, &name) != 0) return std::nullopt;
  return name;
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
  const auto llvm_name = demangle_with_llvm(mangled);
  if (!llvm_name) return mangled;
  // Users' patterns and saved reports depend on libstdc++'s exact output, which LLVM matches only
  // in simple cases. But libstdc++ refuses names of over 1,024 characters, such as CUTLASS's.
  try {
    if (auto name = demangle_with_libstdcxx(mangled)) return *std::move(name);
  } catch (const NameTooLarge&) {
    // The two number a few substitutions differently, so a name can pass LLVM's limit and not this.
    return mangled;
  }
  return to_gcc_format(*llvm_name);
}

}  // namespace warpmeter
