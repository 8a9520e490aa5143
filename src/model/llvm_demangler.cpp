// This file must compile against LLVM 14 and every later version. The parameters of LLVM's nodes
// and parsing functions differ between versions, so they are passed through and never listed.
#include "model/llvm_demangler.h"

#include <llvm/Demangle/ItaniumDemangle.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <memory_resource>
#include <type_traits>
#include <utility>

// This is the only function of the parser that is not in LLVM's headers. With it defined here, a
// cross build needs no LLVM library for its target. It skips the number that tells apart local
// entities with the same name: "_" and a digit, "__", a number and "_", or digits that end the
// name.
const char* llvm::itanium_demangle::parse_discriminator(const char* first, const char* last) {
  const std::string_view rest(first, last);
  const auto end_of_digits = [&](std::size_t from) {
    return std::min(rest.find_first_not_of("0123456789", from), rest.size());
  };
  if (rest.starts_with("__")) {
    const std::size_t end = end_of_digits(2);
    return rest.substr(end).starts_with('_') ? first + end + 1 : first;
  }
  if (rest.starts_with('_')) return end_of_digits(1) > 1 ? first + 2 : first;
  return end_of_digits(0) == rest.size() ? last : first;
}

namespace warpmeter {
namespace {

namespace itanium = llvm::itanium_demangle;
using itanium::Node;

// Parsing and printing are recursive, and the collector runs them on the program's threads, whose
// stacks may be small. One level of template arguments takes about three levels of recursion.
constexpr int max_recursion_depth = 256;

// How a dependent name such as `is_integer<T>::value` is mangled after "sr". Clang and current nvcc
// follow the ABI. GCC gives the scope as a type, which libstdc++ accepts and LLVM does not.
enum class ScopeMangling : std::uint8_t { standard, gcc };

// NOLINTBEGIN(readability-identifier-naming): LLVM's parser calls these functions by name.

// Owns the nodes of one syntax tree. They need no destructors.
class NodeArena {
 public:
  template <class Type, class... Arguments>
  Node* makeNode(Arguments&&... arguments) {
    if constexpr (std::is_same_v<Type, itanium::LocalName>) {
      return make_local_name(arguments...);
    } else {
      return create<Type>(std::forward<Arguments>(arguments)...);
    }
  }

  void* allocateNodeArray(std::size_t size) { return memory_.allocate(size * sizeof(Node*)); }

 private:
  template <class Type, class... Arguments>
  Node* create(Arguments&&... arguments) {
    return new (memory_.allocate(sizeof(Type))) Type(std::forward<Arguments>(arguments)...);
  }

  // LLVM prints the return type of a function template that encloses a lambda, as in
  // "int f<T>()::'lambda'()". GCC omits it, and `short_name` would take it for part of the name.
  Node* make_local_name(Node* function, Node* entity) {
    if (function->getKind() == Node::KFunctionEncoding) {
      static_cast<itanium::FunctionEncoding*>(function)->match(
          [&](const Node* /*return_type*/, auto... rest) {
            function = create<itanium::FunctionEncoding>(nullptr, rest...);
          });
    }
    return create<itanium::LocalName>(function, entity);
  }

  std::pmr::monotonic_buffer_resource memory_;
};

// LLVM's parser, which fails instead of recursing too deeply. Each cycle in the grammar passes
// through a function that is overridden here, except for those that `unchecked_recursion_bound`
// covers.
class DepthLimitedParser : public itanium::AbstractManglingParser<DepthLimitedParser, NodeArena> {
  using Base = AbstractManglingParser;

 public:
  DepthLimitedParser(std::string_view mangled, ScopeMangling scopes)
      : Base(mangled.data(), mangled.data() + mangled.size()), scopes_(scopes) {}

  Node* parseBracedExpr() {
    return descend([&] { return Base::parseBracedExpr(); });
  }
  Node* parseQualifiedType() {
    return descend([&] { return Base::parseQualifiedType(); });
  }
  Node* parseTemplateArg() {
    return descend([&] { return Base::parseTemplateArg(); });
  }
  Node* parseType() {
    return descend([&] { return Base::parseType(); });
  }
  Node* parseName(auto... state) {
    return descend([&] { return Base::parseName(state...); });
  }
  Node* parseEncoding(auto... flags) {
    return descend([&] { return Base::parseEncoding(flags...); });
  }
  Node* parseExpr() {
    return descend([&] {
      return scopes_ == ScopeMangling::gcc && consumeIf("sr") ? parse_member_of_type()
                                                              : Base::parseExpr();
    });
  }

 private:
  Node* descend(auto parse_production) {
    if (depth_ == max_recursion_depth) return nullptr;
    ++depth_;
    Node* node = parse_production();
    --depth_;
    return node;
  }

  Node* parse_member_of_type() {
    Node* type = parseType();
    Node* member = type != nullptr ? parseBaseUnresolvedName() : nullptr;
    return member != nullptr ? make<itanium::QualifiedName>(type, member) : nullptr;
  }

  ScopeMangling scopes_;
  int depth_ = 0;
};

// NOLINTEND(readability-identifier-naming)

// For three productions LLVM recurses without calling the derived parser: template parameter packs
// ("Tp"), template template parameters ("Tt") and vendor types ("u" and a length). Counting their
// prefixes, even those that are only part of an identifier, bounds that recursion.
int unchecked_recursion_bound(std::string_view mangled) {
  int count = 0;
  char previous = '\0';
  for (const char c : mangled) {
    const bool is_digit = std::isdigit(static_cast<unsigned char>(c)) != 0;
    if ((previous == 'T' && (c == 'p' || c == 't')) || (previous == 'u' && is_digit)) ++count;
    previous = c;
  }
  return count;
}

// Visits each node as often as printing would, and stops as soon as a limit is exceeded.
class PrintCost {
 public:
  static bool is_within_limits(const Node* root) { return PrintCost().add(root); }

 private:
  // Punctuation and keywords are estimated. Identifiers and numbers are counted exactly.
  static constexpr std::size_t size_per_node = 2;

  bool charge(std::size_t size) {
    size_ += size;
    return size_ <= max_name_size;
  }

  bool add(const Node* node) {
    if (node == nullptr) return true;
    if (depth_ == max_recursion_depth || !charge(size_per_node)) return false;
    ++depth_;
    bool fits = true;
    node->visit([&](const auto* typed) { fits = add_node(*typed); });
    --depth_;
    return fits;
  }

  template <class Type>
  bool add_node(const Type& node) {
    bool fits = true;
    const auto add_fields = [&] {
      node.match([&](const auto&... fields) { fits = (add_field(fields) && ...); });
    };
    if constexpr (std::is_same_v<Type, itanium::ParameterPackExpansion> ||
                  std::is_same_v<Type, itanium::SizeofParamPackExpr> ||
                  std::is_same_v<Type, itanium::FoldExpr>) {
      // The pattern is printed once for each element of the packs in it.
      const Expansion outer = std::exchange(expansion_, {});
      for (; fits && expansion_.index < expansion_.size; ++expansion_.index) add_fields();
      expansion_ = {outer.index, std::max(outer.size, expansion_.size)};
    } else {
      add_fields();
    }
    return fits;
  }

  bool add_node(const itanium::ParameterPack& pack) {
    bool fits = true;
    pack.match([&](itanium::NodeArray elements) {
      expansion_.size = std::max(expansion_.size, elements.size());
      if (expansion_.index < elements.size()) fits = add(elements[expansion_.index]);
    });
    return fits;
  }

  // These can form a cycle, which then exceeds the limit on depth.
  bool add_node(const itanium::ForwardTemplateReference& reference) { return add(reference.Ref); }

  template <class Field>
  bool add_field(const Field& field) {
    if constexpr (std::is_convertible_v<Field, const Node*>) {
      return add(field);
    } else if constexpr (std::is_same_v<Field, itanium::NodeArray>) {
      return std::ranges::all_of(field, [&](const Node* element) { return add(element); });
    } else if constexpr (requires { field.size(); }) {
      return charge(field.size());
    } else {
      static_assert(std::is_arithmetic_v<Field> || std::is_enum_v<Field>,
                    "This version of LLVM has a type of node field that is not measured.");
      return true;
    }
  }

  struct Expansion {
    std::size_t index = 0;  // the element of each pack that is being printed
    std::size_t size = 1;   // the size of the largest pack found so far
  };

  Expansion expansion_;
  std::size_t size_ = 0;
  int depth_ = 0;
};

std::optional<std::string> print_within_limits(const Node* root) {
  if (!PrintCost::is_within_limits(root)) return std::nullopt;
  itanium::OutputBuffer output;
  root->print(output);
  const std::unique_ptr<char, decltype(&std::free)> text(output.getBuffer(), &std::free);
  if (output.getCurrentPosition() > max_name_size) return std::nullopt;
  return std::string(text.get(), output.getCurrentPosition());
}

}  // namespace

std::optional<std::string> demangle_with_llvm(std::string_view mangled) {
  if (mangled.size() > max_name_size || unchecked_recursion_bound(mangled) > max_recursion_depth) {
    return std::nullopt;
  }
  for (const ScopeMangling scopes : {ScopeMangling::standard, ScopeMangling::gcc}) {
    DepthLimitedParser parser(mangled, scopes);
    if (const Node* root = parser.parse()) return print_within_limits(root);
  }
  return std::nullopt;
}

}  // namespace warpmeter
