// Tests demangling: GCC's format, names that are too long for libstdc++, and the limits.

#include "model/demangle.h"

#include <gmock/gmock.h>

#include "base/format.h"
#include "model/llvm_demangler.h"
#include "model/names.h"

namespace warpmeter::test {
namespace {

std::string repeat(std::string_view text, std::size_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// Renames the namespace "ns" to make the name too long for libstdc++, and restores it afterwards.
std::string demangle_as_long_name(const std::string& mangled) {
  const std::string long_namespace(1100, 'n');
  return replace_all(demangle(replace_all(mangled, "2ns", "1100" + long_namespace)), long_namespace,
                     "ns");
}

// Returns "f(P<int, int>, P<P<int, int>, P<int, int> >, ...)", where each parameter is twice the
// size of the one before.
std::string doubling_name(int doublings) {
  constexpr std::string_view base36 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::string name = "_Z1f1PIiiE";
  for (int i = 0; i < doublings; ++i) {
    name += sformat("S_IS{0}{1}_S{0}{1}_E", i < 36 ? "" : base36.substr(i / 36, 1), base36[i % 36]);
  }
  return name;
}

TEST(Demangle, OnlyMangledNamesAreDemangled) {
  EXPECT_EQ(demangle("_Z3addPfi"), "add(float*, int)");
  EXPECT_EQ(demangle("f"), "f");
  EXPECT_EQ(demangle("_Zbroken"), "_Zbroken");
}

// LLVM prints these differently, so they show that libstdc++'s output is the one that is returned.
TEST(Demangle, ShortNamesAreExactlyAsGccPrintsThem) {
  EXPECT_EQ(demangle("_Z1fDn"), "f(decltype(nullptr))");
  EXPECT_EQ(demangle("_Z1fIiENSt9enable_ifIXntLb0EEvE4typeEv"),
            "std::enable_if<!(false), void>::type f<int>()");
}

TEST(Demangle, DependentNamesAreReadInBothManglings) {
  const std::string expected =
      "std::enable_if<std::is_pod<int>::value, void>::type ns::f<int>(int)";
  for (const char* mangled :
       {"_ZN2ns1fIiEENSt9enable_ifIXsrSt6is_podIT_E5valueEvE4typeES3_",        // GCC
        "_ZN2ns1fIiEENSt9enable_ifIXsr3std6is_podIT_EE5valueEvE4typeES2_"}) {  // the ABI
    EXPECT_EQ(demangle(mangled), expected);
    EXPECT_EQ(demangle_as_long_name(mangled), expected);
  }
}

TEST(Demangle, LongNamesHaveTheSameFormatAsShortNames) {
  for (const char* mangled : {
           "_ZN2ns1kINS_1AINS1_INS1_IiEEEEEEEEvv",               // nested templates
           "_ZN2ns1kIZNS_4hostEvEUliE_EEvT_",                    // a lambda
           "_ZN2ns1kIZZNS_4hostEvENKUlvE0_clEvEUlPFviEE9_EEvv",  // a lambda in a lambda
           "_ZN2ns1kIZNS_4hostIfEEiT_EUliE_EEvv",                // a lambda in a function template
           "_ZN2ns1kINS_1AUt0_EEEvv",                            // an unnamed type
           "_ZN2ns1kILNS_4ModeE2ELb1ELin3ELm4EEEvv",             // literals
           "_ZN2ns1kIJifcEEEvDpPT_",                             // a parameter pack
           "_ZN2ns1ArsEi",                                       // operator>>
       }) {
    EXPECT_NE(demangle(mangled), mangled);
    EXPECT_EQ(demangle_as_long_name(mangled), demangle(mangled));
  }
}

// A kernel of cuBLASLt 13.0.
constexpr const char* long_kernel =
    "_ZN4xmma4gemm13kernel_blasl3INS0_30Kernel_triangular_input_traitsINS_23Ampere_ffma_fp32_trai"
    "tsENS_8Cta_tileINS_6AmpereELi64ELi64ELi16ELi2ELi2ELi1ELi1EEENS0_13Gmem_tile_a_tIS3_S6_Li4ELN"
    "S_11Copy_engineE1ELi16ENS0_25Gmem_tile_with_ldgsts_a_tIS3_S6_Li16ELi64ELi32ELi4ELi16ELNS_9Fi"
    "ll_modeE0ENS0_21Gmem_tile_with_ldgstsIS3_S6_Li16ELi64ELi32ELi4ELi16ELSA_0ENS0_19Gmem_tile_ge"
    "mm_baseIS3_S6_Li16ELi64ELi32ELi4ELi16ELSA_0ENS0_14Gmem_tile_baseIS3_S6_lLi16ELi64ELi32ELi4EL"
    "i16ELSA_0ELb0EEEEENS_13Ldgsts_configILb1ELb1ELb0EEEEEEEEENS0_13Gmem_tile_b_tIS3_S6_Li4ELS8_1"
    "ELi64ENS0_25Gmem_tile_with_ldgsts_b_tIS3_S6_Li64ELi16ELi32ELi4ELi64ELSA_0ENSB_IS3_S6_Li64ELi"
    "16ELi32ELi4ELi64ELSA_0ENSC_IS3_S6_Li64ELi16ELi32ELi4ELi64ELSA_0ENSD_IS3_S6_lLi64ELi16ELi32EL"
    "i4ELi64ELSA_0ELb0EEEEESH_EEEEEENS0_24Gmem_tile_a_t_triangularIS3_S6_Li4ELS8_1ELSA_1ELNS_9Sid"
    "e_modeE1ELNS_9Diag_typeE0ELi16ENS0_36Gmem_tile_with_ldgsts_a_t_triangularIS3_S6_Li16ELi64ELi"
    "32ELi4ELi16ELSA_1ELST_1ELSU_0ENS9_IS3_S6_Li16ELi64ELi32ELi4ELi16ELSA_1ENSB_IS3_S6_Li16ELi64E"
    "Li32ELi4ELi16ELSA_1ENSC_IS3_S6_Li16ELi64ELi32ELi4ELi16ELSA_1ENSD_IS3_S6_lLi16ELi64ELi32ELi4E"
    "Li16ELSA_1ELb0EEEEESH_EEEEEEEENS0_24Gmem_tile_b_t_triangularIS3_S6_Li4ELS8_1ELSA_1ELST_1ELSU"
    "_0ELi64ENS0_36Gmem_tile_with_ldgsts_b_t_triangularIS3_S6_Li64ELi16ELi32ELi4ELi64ELSA_1ELST_1"
    "ELSU_0ENSM_IS3_S6_Li64ELi16ELi32ELi4ELi64ELSA_1ENSB_IS3_S6_Li64ELi16ELi32ELi4ELi64ELSA_1ENSC"
    "_IS3_S6_Li64ELi16ELi32ELi4ELi64ELSA_1ENSD_IS3_S6_lLi64ELi16ELi32ELi4ELi64ELSA_1ELb0EEEEESH_E"
    "EEEEEEENS0_13Gmem_tile_a_nIS3_S6_Li4ELS8_1ELi64ENS0_25Gmem_tile_with_ldgsts_a_nIS3_S6_Li64EL"
    "i16ELi32ELi4ELi64ELSA_0ESP_EEEESR_NS0_24Gmem_tile_a_n_triangularIS3_S6_Li4ELS8_1ELSA_1ELST_1"
    "ELSU_2ELi64ENS0_36Gmem_tile_with_ldgsts_a_n_triangularIS3_S6_Li64ELi16ELi32ELi4ELi64ELSA_1EL"
    "ST_1ELSU_2ENS1B_IS3_S6_Li64ELi16ELi32ELi4ELi64ELSA_1ES16_EEEEEENS12_IS3_S6_Li4ELS8_1ELSA_1EL"
    "ST_1ELSU_2ELi64ENS13_IS3_S6_Li64ELi16ELi32ELi4ELi64ELSA_1ELST_1ELSU_2ES17_EEEELi4ELi4ELNS_14"
    "Operation_typeE6ELSA_1ELST_1ELSU_0EfNS0_13Kernel_traitsIS3_S6_SK_SR_Li4ELi4ELS1L_6EffLb0ELi1"
    "ELb0ELb0EEEEEEEvNT_6ParamsE";

TEST(Demangle, ARealNameOfOver2kBIsDemangled) {
  const std::string name = demangle(long_kernel);
  EXPECT_EQ(name.size(), 19'725);  // as from `c++filt --no-recurse-limit`
  EXPECT_THAT(name, testing::StartsWith("void xmma::gemm::kernel_blasl3<xmma::gemm::Kernel_"));
  EXPECT_EQ(base_name(name), "kernel_blasl3");
  EXPECT_THAT(short_name(name, 60),
              testing::StartsWith("kernel_blasl3<Kernel_triangular_input_traits<"));
  EXPECT_THAT(short_name(name, 60), testing::Not(testing::HasSubstr("::")));
}

// Without the limit, the longer names would not finish before the test's timeout.
TEST(Demangle, ExponentialNamesStayMangled) {
  EXPECT_EQ(demangle(doubling_name(1)), "f(P<int, int>, P<P<int, int>, P<int, int> >)");
  EXPECT_GT(demangle(doubling_name(12)).size(), max_name_size / 2);
  for (const int doublings : {14, 40, 60, 120}) {
    EXPECT_EQ(demangle(doubling_name(doublings)), doubling_name(doublings));
  }
}

// LLVM reads these substitutions as a short type, and libstdc++ as the parameter before. That
// doubles the name's size with each parameter, to 2.6 MB.
TEST(Demangle, ANameThatExpandsOnlyInLibstdcxxStaysMangled) {
  std::string name = "_Z1fN1aUt_E1PIiiE";
  for (const char* index :
       {"3", "6", "9", "C", "F", "I", "L", "O", "R", "U", "X", "10", "13", "16", "19", "1C"}) {
    name += sformat("1QI1xS{0}_S{0}_E", index);
  }
  ASSERT_TRUE(demangle_with_llvm(name));
  EXPECT_TRUE(demangle(name) == name);
}

// Each expansion prints the one inside it 50 times, without any substitution.
TEST(Demangle, NestedPackExpansionsStayMangled) {
  const auto nested = [](std::size_t depth) {
    return "_Z1fIJ" + repeat("i", 50) + "EEv" + repeat("DpFvT_", depth) + repeat("E", depth);
  };
  EXPECT_NE(demangle(nested(2)), nested(2));
  EXPECT_EQ(demangle(nested(10)), nested(10));
}

// Without the limit, these would overflow the stack.
TEST(Demangle, DeeplyNestedNamesStayMangled) {
  const std::string shallow = "_Z1f" + repeat("1AI", 50) + "i" + repeat("E", 50);
  EXPECT_NE(demangle(shallow), shallow);
  for (const auto& [prefix, level] : {std::pair{"_Z1f", "P"},
                                      {"_Z1f", "1AI"},
                                      {"_Z1f", "U1a"},
                                      {"_Z1f", "u1aI"},
                                      {"_Z1fI", "J"},
                                      {"_Z1fIX", "ng"},
                                      {"_Z1fIXil", "di1a"},
                                      {"_Z", "Z"},
                                      {"_Z", "Th0_"},
                                      {"_ZN1aUl", "Tp"},
                                      {"_ZN1aUl", "Tt"}}) {
    const std::string name = prefix + repeat(level, 250'000 / std::string_view(level).size());
    EXPECT_TRUE(demangle(name) == name) << level;
  }
  // The parser reads scopes in a loop, but printing them is recursive.
  const std::string scopes = "_ZN" + repeat("1a", 40'000) + "Ev";
  EXPECT_TRUE(demangle(scopes) == scopes);
}

}  // namespace
}  // namespace warpmeter::test
