// The metrics that follow from how often each opcode ran.

#include "analysis/metrics/metrics.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace warpmeter::analysis {
namespace {

using Names = std::string_view;

constexpr unsigned warp_size = 32;
constexpr Names branches = "BRA BRX BRXU CALL RET";
constexpr Names tensor_opcodes =
    "BGMMA BMMA DMMA HGMMA HMMA IGMMA IMMA OMMA QGMMA QMMA UTCHMMA UTCIMMA UTCOMMA UTCQMMA";
// Their shapes are not in their code.
constexpr Names unsized_tensor_opcodes = "UTCHMMA UTCIMMA UTCOMMA UTCQMMA";

Figures warps(const KernelAnalysis& launch, Names opcodes) {
  return whole_figure(launch.sum(&OpcodeCount::warps, opcodes));
}

Figures threads(const KernelAnalysis& launch, Names opcodes) {
  return whole_figure(launch.sum(&OpcodeCount::threads, opcodes));
}

Figures enabled(const KernelAnalysis& launch, Names opcodes) {
  return whole_figure(launch.sum(&OpcodeCount::enabled_threads, opcodes));
}

// sm_100 also has FADD2, FMUL2 and FFMA2, which do two at once.
std::uint64_t operations(const KernelAnalysis& launch, std::string_view opcode) {
  return launch.sum(&OpcodeCount::enabled_threads, opcode) +
         2 * launch.sum(&OpcodeCount::enabled_threads, std::string(opcode) + "2");
}

Figures enabled_lanes(const KernelAnalysis& launch, Names opcode) {
  return whole_figure(operations(launch, opcode));
}

Figures flops(const KernelAnalysis& launch, Names opcodes) {
  std::uint64_t total = 0;
  for (const std::string_view opcode : split(opcodes, ' ')) {
    total += operations(launch, opcode) * (contains(opcode, "FMA") ? 2 : 1);
  }
  return whole_figure(total);
}

Figures unclassed(const KernelAnalysis& launch, Names /*opcodes*/) {
  std::uint64_t left = launch.sum(&OpcodeCount::enabled_threads);
  for (const Metric& metric : instruction_metrics()) {
    if (metric.compute == enabled && is_listed("classes", metric.sets)) {
      left -= launch.sum(&OpcodeCount::enabled_threads, metric.operands);
    }
  }
  return whole_figure(left);
}

Figures tensor(const KernelAnalysis& launch, Names inputs) {
  if (launch.sum(&OpcodeCount::enabled_threads, unsized_tensor_opcodes) > 0) return {{}};
  std::uint64_t total = 0;
  for (const LaunchCounts::Opcode& opcode : launch.opcodes) {
    if (is_listed(opcode.input_type, inputs)) total += opcode.tensor_operations;
  }
  return whole_figure(total);
}

Figures per_warp(const KernelAnalysis& launch, Names /*opcodes*/) {
  const auto volume = [](Dim3 extent) { return std::uint64_t{extent.x} * extent.y * extent.z; };
  const std::uint64_t per_block = (volume(launch.kernel.block) + warp_size - 1) / warp_size;
  return ratio_figure(launch.sum(&OpcodeCount::warps), per_block * volume(launch.kernel.grid));
}

Figures extra_targets(const KernelAnalysis& launch, Names /*opcodes*/) {
  return whole_figure(launch.extra_targets);
}

Figures branch_efficiency(const KernelAnalysis& launch, Names opcodes) {
  const std::uint64_t together = launch.sum(&OpcodeCount::warps, opcodes) - launch.split_branches;
  return ratio_figure(together, together + launch.extra_targets, 100);
}

template <LaunchCounts::Measure Lanes>
Figures lane_share(const KernelAnalysis& launch, Names /*opcodes*/) {
  return ratio_figure(launch.sum(Lanes), launch.sum(&OpcodeCount::warps), 100.0 / warp_size);
}

Figures lanes_per_instruction(const KernelAnalysis& launch, Names /*opcodes*/) {
  return ratio_figure(launch.sum(&OpcodeCount::threads), launch.sum(&OpcodeCount::warps));
}

template <LaunchCounts::Measure Which>
Figures by_opcode(const KernelAnalysis& launch, Names /*opcodes*/) {
  Figures figures;
  for (const LaunchCounts::Opcode& opcode : launch.opcodes) {
    if (std::ranges::count(figures, opcode.name, &Figure::part) > 0) continue;
    figures.push_back({opcode.name, whole_figure(launch.sum(Which, opcode.name)).front().value});
  }
  return figures;
}

// The classes are ncu's on an H100. Opcodes that it lacks are put with their like.
// clang-format off
constexpr auto instruction_table = std::to_array<Metric>({
    {"inst_executed", "smsp__inst_executed.sum", "inst", "basic instructions", warps, "",
     "Instructions that warps executed, whatever their guards."},
    {"thread_inst_executed", "smsp__thread_inst_executed.sum", "inst", "instructions", threads, "",
     "Instructions that active threads executed, whatever their guards."},
    {"thread_inst_executed_true", "smsp__thread_inst_executed_pred_on.sum", "inst", "instructions",
     enabled, "",
     "The same, where the guard was true. The classes below divide this up."},
    {"inst_per_warp", "smsp__average_inst_executed_per_warp.ratio", "inst/warp", "instructions",
     per_warp, "",
     "Instructions for each warp launched."},
    {"inst_fp_16", "smsp__sass_thread_inst_executed_op_fp16_pred_on.sum", "inst",
     "basic instructions classes", enabled,
     "HADD2 HFMA2 HMNMX2 HMUL2 HSET2 HSETP2 VHMNMX HMMA HGMMA",
     "Half-precision thread instructions, compares and tensor ones included. The compiler also "
     "loads constants with HFMA2."},
    {"inst_fp_32", "smsp__sass_thread_inst_executed_op_fp32_pred_on.sum", "inst",
     "basic instructions classes", enabled,
     "FADD FADD2 FCHK FFMA FFMA2 FHADD FHFMA FMNMX FMNMX3 FMUL FMUL2 FSEL FSET FSETP FSWZADD "
     "MUFU",
     "Single-precision thread instructions, compares and special functions included."},
    {"inst_fp_64", "smsp__sass_thread_inst_executed_op_fp64_pred_on.sum", "inst",
     "basic instructions classes", enabled, "DADD DFMA DMUL DSETP DMMA",
     "Double-precision thread instructions, compares and tensor ones included."},
    {"inst_fp_8", "smsp__sass_thread_inst_executed_op_fp8_pred_on.sum", "inst",
     "instructions classes", enabled, "QGMMA QMMA OMMA",
     "Thread instructions on floats of 8 bits or fewer."},
    {"inst_integer", "smsp__sass_thread_inst_executed_op_integer_pred_on.sum", "inst",
     "basic instructions classes", enabled,
     "FLO I2I I2IP IABS IADD IADD3 IDP IMAD IMNMX IMUL ISETP LEA LOP3 POPC SGXT SHF VIADD "
     "VIADDMNMX VIMNMX VIMNMX3 IMMA IGMMA BMMA BGMMA",
     "Integer thread instructions, logic and shifts included."},
    {"inst_bit", "smsp__sass_thread_inst_executed_op_bit_pred_on.sum", "inst",
     "instructions classes", enabled, "BMSK BREV P2R PLOP3 PRMT R2P SEL",
     "Thread instructions that select or move bits."},
    {"inst_bit_convert", "smsp__sass_thread_inst_executed_op_conversion_pred_on.sum", "inst",
     "instructions classes", enabled, "F2F F2FP F2I F2IP FRND I2F I2FP",
     "Thread instructions that convert between types."},
    {"inst_control", "smsp__sass_thread_inst_executed_op_control_pred_on.sum", "inst",
     "instructions classes", enabled,
     "BPT BRA BREAK BRX BRXU BSSY BSYNC CALL CGAERRBAR ENDCOLLECTIVE ERRBAR EXIT NANOSLEEP RET "
     "UCGABAR_ARV UCGABAR_WAIT WARPSYNC YIELD",
     "Thread instructions that branch, call, join or exit."},
    {"inst_compute_ld_st", "smsp__sass_thread_inst_executed_op_memory_pred_on.sum", "inst",
     "basic instructions classes", enabled,
     "ATOM ATOMG ATOMS CCTL CCTLL CCTLT LD LDC LDG LDGDEPBAR LDGSTS LDL LDS LDSM MEMBAR QSPC "
     "RED REDAS REDG ST STAS STG STL STS STSM SUATOM SULD SURED SUST TEX TLD TLD4 TMML TXD TXQ "
     "UBLKCP UBLKPF UBLKRED UTMALDG UTMAPF UTMAREDG UTMASTG",
     "Thread instructions that load, store or order memory."},
    {"inst_inter_thread_communication",
     "smsp__sass_thread_inst_executed_op_inter_thread_communication_pred_on.sum", "inst",
     "instructions classes", enabled, "CREDUX ELECT MATCH REDUX SHFL VOTE VOTEU WARPGROUP",
     "Thread instructions that exchange values within a warp."},
    {"inst_uniform", "smsp__sass_thread_inst_executed_op_uniform_pred_on.sum", "inst",
     "instructions classes", enabled,
     "CS2UR LDCU UBMSK UBREV UCLEA UF2F UF2FP UF2I UF2IP UFADD UFFMA UFHADD UFHFMA UFLO UFMNMX "
     "UFMUL UFSEL UFSET UFSETP UI2F UI2FP UI2I UI2IP UIABS UIADD3 UIMAD UIMNMX UISETP ULDC "
     "ULEA ULOP3 UMOV UP2UR UPLOP3 UPOPC UPRMT UR2UP USEL USGXT USHF UVIADD UVIMNMX",
     "Thread instructions that run once for the whole warp."},
    {"inst_misc", "smsp__sass_thread_inst_executed_op_misc_pred_on.sum", "inst",
     "instructions classes", unclassed, "",
     "Thread instructions of no other class: moves, barriers, special registers."},
    {"flop_count_sp", "", "flop", "basic flops", flops, "FADD FMUL FFMA",
     "Single-precision additions and multiplications, a multiply-add being two."},
    {"flop_count_sp_add", "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum", "inst", "flops",
     enabled_lanes, "FADD",
     "Single-precision additions."},
    {"flop_count_sp_mul", "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum", "inst", "flops",
     enabled_lanes, "FMUL",
     "Single-precision multiplications."},
    {"flop_count_sp_fma", "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum", "inst", "flops",
     enabled_lanes, "FFMA",
     "Single-precision multiply-adds."},
    {"flop_count_dp", "", "flop", "basic flops", flops, "DADD DMUL DFMA",
     "Double-precision additions and multiplications, a multiply-add being two."},
    {"flop_count_dp_add", "smsp__sass_thread_inst_executed_op_dadd_pred_on.sum", "inst", "flops",
     enabled, "DADD",
     "Double-precision additions."},
    {"flop_count_dp_mul", "smsp__sass_thread_inst_executed_op_dmul_pred_on.sum", "inst", "flops",
     enabled, "DMUL",
     "Double-precision multiplications."},
    {"flop_count_dp_fma", "smsp__sass_thread_inst_executed_op_dfma_pred_on.sum", "inst", "flops",
     enabled, "DFMA",
     "Double-precision multiply-adds."},
    {"flop_count_hp", "", "flop", "flops", flops, "HADD2 HMUL2 HFMA2",
     "Half-precision additions and multiplications, a multiply-add being two. As in ncu, an "
     "instruction on a pair counts once."},
    {"flop_count_hp_add", "smsp__sass_thread_inst_executed_op_hadd_pred_on.sum", "inst", "flops",
     enabled, "HADD2",
     "Half-precision additions."},
    {"flop_count_hp_mul", "smsp__sass_thread_inst_executed_op_hmul_pred_on.sum", "inst", "flops",
     enabled, "HMUL2",
     "Half-precision multiplications."},
    {"flop_count_hp_fma", "smsp__sass_thread_inst_executed_op_hfma_pred_on.sum", "inst", "flops",
     enabled, "HFMA2",
     "Half-precision multiply-adds."},
    {"flop_count_sp_special", "", "inst", "flops", enabled, "MUFU",
     "Reciprocals, roots, sines, logarithms and the like."},
    {"inst_executed_tensor", "", "inst", "tensor", warps, tensor_opcodes,
     "Tensor-core instructions that warps executed."},
    {"flop_count_tensor", "", "flop", "basic flops tensor", tensor, "fp64 tf32 fp16 bf16 fp8 fp4",
     "Floating-point operations on tensor cores. A sparse product counts as the dense one that "
     "it stands for."},
    {"flop_count_tensor_fp64", "sm__ops_path_tensor_src_fp64.sum", "flop", "tensor", tensor, "fp64",
     "Tensor-core operations on fp64."},
    {"flop_count_tensor_tf32", "sm__ops_path_tensor_src_tf32_dst_fp32.sum", "flop", "tensor",
     tensor, "tf32",
     "Tensor-core operations on tf32."},
    {"flop_count_tensor_fp16", "sm__ops_path_tensor_src_fp16.sum", "flop", "tensor", tensor, "fp16",
     "Tensor-core operations on fp16."},
    {"flop_count_tensor_bf16", "sm__ops_path_tensor_src_bf16_dst_fp32.sum", "flop", "tensor",
     tensor, "bf16",
     "Tensor-core operations on bf16."},
    {"flop_count_tensor_fp8", "sm__ops_path_tensor_src_fp8.sum", "flop", "tensor", tensor, "fp8",
     "Tensor-core operations on fp8."},
    {"op_count_tensor_int8", "sm__ops_path_tensor_src_int8.sum", "op", "tensor", tensor, "int8",
     "Tensor-core operations on int8."},
    {"op_count_tensor_int4", "sm__ops_path_tensor_src_int4.sum", "op", "tensor", tensor, "int4",
     "Tensor-core operations on int4."},
    {"op_count_tensor_int1", "sm__ops_path_tensor_src_int1.sum", "op", "tensor", tensor, "int1",
     "Tensor-core operations on int1."},
    {"branch", "smsp__sass_inst_executed_op_branch.sum", "inst", "divergence", warps, branches,
     "Branches, calls and returns that warps executed."},
    {"divergent_branch", "smsp__sass_branch_targets_threads_divergent.sum", "branch", "divergence",
     extra_targets, "",
     "The ways that those sent a warp, beyond the first."},
    {"branch_efficiency", "smsp__sass_average_branch_targets_threads_uniform.pct", "%",
     "basic divergence", branch_efficiency, branches,
     "The share of branches that kept their warp together. Missing if there were none."},
    {"warp_execution_efficiency", "", "%", "basic divergence", lane_share<&OpcodeCount::threads>,
     "",
     "The share of a warp's 32 lanes that was active, on average."},
    {"threads_per_inst", "smsp__thread_inst_executed_per_inst_executed.ratio", "thread/inst",
     "divergence", lanes_per_instruction, "",
     "The same, as a number of lanes."},
    {"warp_nonpred_execution_efficiency",
     "smsp__thread_inst_executed_pred_on_per_inst_executed.pct", "%", "basic divergence",
     lane_share<&OpcodeCount::enabled_threads>, "",
     "The share that was active and had its guard true."},
    {"inst_executed_global_loads", "smsp__inst_executed_op_global_ld.sum", "inst", "memory", warps,
     "LDG",
     "Global loads that warps executed."},
    {"inst_executed_global_stores", "smsp__inst_executed_op_global_st.sum", "inst", "memory", warps,
     "STG",
     "Global stores that warps executed."},
    {"inst_executed_global_atomics", "smsp__sass_inst_executed_op_global_atom.sum", "inst",
     "memory", warps, "ATOM ATOMG",
     "Global and generic atomics that warps executed."},
    {"inst_executed_global_reductions", "smsp__inst_executed_op_global_red.sum", "inst", "memory",
     warps, "RED REDG",
     "Global atomics with no result that warps executed."},
    {"inst_executed_local_loads", "smsp__inst_executed_op_local_ld.sum", "inst", "memory", warps,
     "LDL",
     "Local loads that warps executed."},
    {"inst_executed_local_stores", "smsp__inst_executed_op_local_st.sum", "inst", "memory", warps,
     "STL",
     "Local stores that warps executed."},
    {"inst_executed_shared_loads", "smsp__inst_executed_op_shared_ld.sum", "inst", "memory", warps,
     "LDS",
     "Shared loads that warps executed."},
    {"inst_executed_shared_stores", "smsp__inst_executed_op_shared_st.sum", "inst", "memory", warps,
     "STS",
     "Shared stores that warps executed."},
    {"inst_executed_shared_atomics", "smsp__inst_executed_op_shared_atom.sum", "inst", "memory",
     warps, "ATOMS",
     "Shared atomics that warps executed."},
    {"inst_executed_surface_loads", "smsp__inst_executed_op_surface_ld.sum", "inst", "memory",
     warps, "SULD",
     "Surface loads that warps executed."},
    {"inst_executed_surface_stores", "smsp__inst_executed_op_surface_st.sum", "inst", "memory",
     warps, "SUST",
     "Surface stores that warps executed."},
    {"inst_executed_surface_atomics", "smsp__inst_executed_op_surface_atom.sum", "inst", "memory",
     warps, "SUATOM",
     "Surface atomics that warps executed."},
    {"inst_executed_surface_reductions", "smsp__inst_executed_op_surface_red.sum", "inst", "memory",
     warps, "SURED",
     "Surface atomics with no result that warps executed."},
    {"inst_executed_tex_ops", "smsp__inst_executed_op_texture.sum", "inst", "memory", warps,
     "TEX TLD TLD4 TMML TXD TXQ",
     "Texture instructions that warps executed."},
    {"opcode_mix", "sass__inst_executed_per_opcode", "inst", "opcodes",
     by_opcode<&OpcodeCount::warps>, "",
     "Warp instructions for each opcode, as in opcode_mix[FFMA]."},
    {"thread_opcode_mix", "sass__thread_inst_executed_true_per_opcode", "inst", "opcodes",
     by_opcode<&OpcodeCount::enabled_threads>, "",
     "Thread instructions whose guard was true, for each opcode."},
});
// clang-format on

}  // namespace

std::span<const Metric> instruction_metrics() { return instruction_table; }

}  // namespace warpmeter::analysis
