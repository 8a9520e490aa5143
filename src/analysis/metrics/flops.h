// Counts the arithmetic that a launch did. The flop metrics and the roofline both come from the two
// tables in flops.cpp: one of scalar opcodes, and one of tensor-core input types.
#pragma once

#include "analysis/metrics/launch_counts.h"
#include "model/gpu_architectures.h"

namespace warpmeter::analysis {

enum class Precision : std::uint8_t { fp16, fp32, fp64 };
enum class FloatOperation : std::uint8_t { add, multiply, fma };
enum class TensorType : std::uint8_t { fp64, tf32, fp16, bf16, fp8, fp4, int8, int4, int1 };

// These two count as ncu does. An fp16 instruction counts once although it works on a pair, and so
// does an HFMA2 that only loads a constant.
std::uint64_t count_operations(const LaunchCounts& launch, Precision precision,
                               FloatOperation operation);
std::uint64_t count_flops(const LaunchCounts& launch, Precision precision);

// A multiply-add counts as two. These return nullopt if the launch ran one of sm_100's UTC*MMA
// instructions, whose matrix shapes are known only at run time.
std::optional<std::uint64_t> count_tensor_operations(const LaunchCounts& launch, TensorType type);
std::optional<std::uint64_t> count_tensor_flops(const LaunchCounts& launch);

// The flops of every precision that the launch really did, for the roofline. This includes tensor
// cores and both halves of an fp16 pair, and excludes an HFMA2 that only loads a constant. Returns
// nullopt if the launch ran a floating-point UTC*MMA instruction.
std::optional<double> total_flops(const LaunchCounts& launch);

// The SM cycles that those flops need at peak rate. The fp16, fp32, fp64 and tensor pipes work in
// parallel, so this is the busiest pipe's time.
double cycles_at_peak(const LaunchCounts& launch, const simulation::SmRates& rates);

}  // namespace warpmeter::analysis
