#include "analysis/failures/cuda_errors.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/format.h"
#include "base/text.h"

namespace warpmeter::analysis {
namespace {

struct ErrorName {
  std::uint32_t result = 0;
  std::string_view name;
};

constexpr auto runtime_errors = std::to_array<ErrorName>({
#include "runtime_errors.inc"
});
constexpr auto driver_errors = std::to_array<ErrorName>({
#include "driver_errors.inc"
});

struct ExpectedResult {
  std::uint32_t result = 0;
  std::string_view call;  // a part of its name; empty for any call
};

constexpr auto expected_results = std::to_array<ExpectedResult>({
    {1, "GetAttribute"},       // invalid value: a host pointer, or a newer attribute
    {1, "GetAddressRange"},    // likewise
    {3, "CtxGet"},             // not initialised: a library looks for a context
    {4, ""},                   // the runtime is unloading, and destructors still call it
    {7, "Profiler"},           // already started
    {8, "Profiler"},           // already stopped
    {201, "CtxGet"},           // no current context
    {500, "Get"},              // not found: a library looks for a function or a variable
    {600, ""},                 // not ready
    {704, ""},                 // peer access is already enabled
    {801, "GetAttribute"},     // not supported
    {910, "GraphExecUpdate"},  // the graph has to be instantiated again
});

}  // namespace

std::string error_name(Api api, std::uint32_t result) {
  using Names = std::span<const ErrorName>;
  const Names names = api == Api::driver ? Names(driver_errors) : Names(runtime_errors);
  const auto found = std::ranges::find(names, result, &ErrorName::result);
  return found != names.end() ? std::string(found->name) : sformat("error {}", result);
}

bool is_expected_result(std::string_view call, std::uint32_t result) {
  // cudaGetLastError repeats another call's error, but it may be the first to see a fault.
  if (contains(call, "LastError")) return !is_gpu_fault(result);
  return std::ranges::any_of(expected_results, [&](const ExpectedResult& expected) {
    return expected.result == result && contains(call, expected.call);
  });
}

}  // namespace warpmeter::analysis
