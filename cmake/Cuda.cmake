# Finds NVIDIA's headers, which the build needs, and nvcc, which only examples and GPU tests need.
# NVIDIA's libraries are never linked.
set(cuda_prefixes $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX} /usr/local/cuda /opt/cuda
                  ${PROJECT_SOURCE_DIR}/build/cuda ${PROJECT_SOURCE_DIR}/build/nvml)
add_library(cuda_headers INTERFACE IMPORTED GLOBAL)
foreach(header cuda.h cuda_occupancy.h cupti_activity.h nvml.h nvtx3/nvToolsExt.h)
  string(MAKE_C_IDENTIFIER "${header}_DIR" folder)
  find_path(${folder} ${header} HINTS ${cuda_prefixes}
            PATH_SUFFIXES include extras/CUPTI/include targets/x86_64-linux/include
                          targets/sbsa-linux/include)
  if(NOT ${folder})
    message(FATAL_ERROR "NVIDIA's ${header} was not found. Run `make setup`, or set CUDA_HOME to "
                        "a CUDA toolkit of version 11.8 or later.")
  endif()
  target_include_directories(cuda_headers INTERFACE ${${folder}})
endforeach()
# CUPTI's range profiler and PM sampling were added in CUDA 12.6.
if(EXISTS ${cupti_activity_h_DIR}/cupti_range_profiler.h)
  target_compile_definitions(cuda_headers INTERFACE WARPMETER_COUNTERS=1)
else()
  target_compile_definitions(cuda_headers INTERFACE WARPMETER_COUNTERS=0)
  message(STATUS "Building without hardware counters: they need the headers of CUDA 12.6 or later")
endif()

# warpmeter_cupti_call_names(TARGET) generates runtime_calls.inc and driver_calls.inc for TARGET, with
# a line {id, "name"} for each CUPTI callback id. nvprof's files identify calls by these ids.
function(warpmeter_cupti_call_names target)
  foreach(api runtime driver)
    file(STRINGS ${cupti_activity_h_DIR}/cupti_${api}_cbid.h rows REGEX "_CBID_.*= *[0-9]+ *,")
    list(TRANSFORM rows REPLACE ".*_CBID_([A-Za-z0-9_]+) *= *([0-9]+).*" "{\\2, \"\\1\"},\n")
    list(JOIN rows "" rows)
    file(CONFIGURE OUTPUT generated/${api}_calls.inc CONTENT "${rows}")
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

find_program(NVCC nvcc HINTS ${cuda_prefixes} PATH_SUFFIXES bin)

# warpmeter_cuda_program(OUTPUT SOURCE...) builds a program for every GPU from Turing on, as a user
# would: with nvcc alone, and with none of this project's flags. nvcc's own headers come before
# the NVTX include folder, which may belong to another toolkit.
function(warpmeter_cuda_program output)
  if(NOT NVCC OR WARPMETER_SANITIZE)
    return()
  endif()
  set(program ${PROJECT_BINARY_DIR}/${output})
  cmake_path(GET program PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  list(TRANSFORM ARGN PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  add_custom_command(
    OUTPUT ${program} DEPENDS ${sources} VERBATIM COMMENT "Building ${output} with nvcc"
    COMMAND ${NVCC} -std=c++17 -O2 -lineinfo -gencode arch=compute_75,code=compute_75
            -gencode arch=compute_90,code=sm_90 -isystem ${nvtx3_nvToolsExt_h_DIR}
            ${sources} -o ${program} -ldl)
  string(MAKE_C_IDENTIFIER ${output} target)
  add_custom_target(${target} ALL DEPENDS ${program})
endfunction()
