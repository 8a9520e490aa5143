// The sizes to declare for the parameter structs of CUPTI's profiler API.
//
// The structs grow from release to release, and the headers' *_STRUCT_SIZE constants with them. A
// CUPTI accepts an older release's size, but answers a newer one's with
// CUPTI_ERROR_INVALID_PARAMETER. So each struct ends where it did in 12.6, whatever the headers.
#pragma once

#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cstddef>

namespace warpmeter::nvidia {

// A struct with no row below does not compile.
template <class Parameters>
constexpr std::size_t parameter_size() = delete;

#define WARPMETER_LAST_FIELD(Name, field)                            \
  template <>                                                        \
  constexpr std::size_t parameter_size<CUpti_##Name##_Params>() {    \
    return CUPTI_PROFILER_STRUCT_SIZE(CUpti_##Name##_Params, field); \
  }

// NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers
WARPMETER_LAST_FIELD(Device_GetChipName, pChipName)
WARPMETER_LAST_FIELD(PmSampling_CounterDataImage_Initialize, pCounterData)
WARPMETER_LAST_FIELD(PmSampling_CounterData_GetSampleInfo, endTimestamp)
WARPMETER_LAST_FIELD(PmSampling_DecodeData, overflow)
WARPMETER_LAST_FIELD(PmSampling_Disable, pPmSamplingObject)
WARPMETER_LAST_FIELD(PmSampling_Enable, pPmSamplingObject)
WARPMETER_LAST_FIELD(PmSampling_GetCounterAvailability, pCounterAvailabilityImage)
WARPMETER_LAST_FIELD(PmSampling_GetCounterDataInfo, numCompletedSamples)
WARPMETER_LAST_FIELD(PmSampling_GetCounterDataSize, counterDataSize)
WARPMETER_LAST_FIELD(PmSampling_SetConfig, triggerMode)
WARPMETER_LAST_FIELD(PmSampling_Start, pPmSamplingObject)
WARPMETER_LAST_FIELD(PmSampling_Stop, pPmSamplingObject)
WARPMETER_LAST_FIELD(Profiler_DeviceSupported, api)
WARPMETER_LAST_FIELD(Profiler_GetCounterAvailability, pCounterAvailabilityImage)
WARPMETER_LAST_FIELD(Profiler_Host_ConfigAddMetrics, numMetrics)
WARPMETER_LAST_FIELD(Profiler_Host_Deinitialize, pHostObject)
WARPMETER_LAST_FIELD(Profiler_Host_EvaluateToGpuValues, pMetricValues)
WARPMETER_LAST_FIELD(Profiler_Host_GetBaseMetrics, numMetrics)
WARPMETER_LAST_FIELD(Profiler_Host_GetConfigImage, pConfigImage)
WARPMETER_LAST_FIELD(Profiler_Host_GetConfigImageSize, configImageSize)
WARPMETER_LAST_FIELD(Profiler_Host_GetMetricProperties, metricType)
WARPMETER_LAST_FIELD(Profiler_Host_GetNumOfPasses, numOfPasses)
WARPMETER_LAST_FIELD(Profiler_Host_Initialize, pHostObject)
WARPMETER_LAST_FIELD(Profiler_Initialize, pPriv)
WARPMETER_LAST_FIELD(RangeProfiler_CounterDataImage_Initialize, pCounterData)
WARPMETER_LAST_FIELD(RangeProfiler_DecodeData, numOfRangeDropped)
WARPMETER_LAST_FIELD(RangeProfiler_Disable, pRangeProfilerObject)
WARPMETER_LAST_FIELD(RangeProfiler_Enable, pRangeProfilerObject)
WARPMETER_LAST_FIELD(RangeProfiler_GetCounterDataInfo, numTotalRanges)
WARPMETER_LAST_FIELD(RangeProfiler_GetCounterDataSize, counterDataSize)
WARPMETER_LAST_FIELD(RangeProfiler_PopRange, pRangeProfilerObject)
WARPMETER_LAST_FIELD(RangeProfiler_PushRange, pRangeName)
WARPMETER_LAST_FIELD(RangeProfiler_SetConfig, targetNestingLevel)
WARPMETER_LAST_FIELD(RangeProfiler_Start, pRangeProfilerObject)
WARPMETER_LAST_FIELD(RangeProfiler_Stop, isAllPassSubmitted)
// NOLINTEND(bugprone-sizeof-expression)

#undef WARPMETER_LAST_FIELD

}  // namespace warpmeter::nvidia
