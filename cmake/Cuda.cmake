# Finds NVIDIA's headers, which the build needs, and nvcc, which only examples and GPU tests need.
# NVIDIA's libraries are never linked.
# scripts/setup fills build/cuda only if the system's toolkit will not do, so that comes first.
set(cuda_prefixes ${PROJECT_SOURCE_DIR}/build/cuda $ENV{CUDA_HOME} $ENV{CUDA_PATH} $ENV{CONDA_PREFIX}
                  /usr/local/cuda /opt/cuda ${PROJECT_SOURCE_DIR}/build/nvml)
add_library(cuda_headers INTERFACE IMPORTED GLOBAL)
foreach(header cuda.h cuda_occupancy.h cupti_activity.h nvml.h nvtx3/nvToolsExt.h)
  string(MAKE_C_IDENTIFIER "${header}_DIR" folder)
  find_path(${folder} ${header} HINTS ${conda_tools} ${cuda_prefixes}
            PATH_SUFFIXES include extras/CUPTI/include targets/x86_64-linux/include
                          targets/sbsa-linux/include)
  if(NOT ${folder})
    message(FATAL_ERROR "NVIDIA's ${header} was not found. Run `make setup`, or set CUDA_HOME to "
                        "a CUDA toolkit of version 11.8 or later.")
  endif()
  target_include_directories(cuda_headers INTERFACE ${${folder}})
endforeach()
file(STRINGS ${cuda_h_DIR}/cuda.h cuda_version REGEX "^#define CUDA_VERSION ")
string(REGEX MATCH "[0-9]+" cuda_version "${cuda_version}")
if(cuda_version LESS 11080)
  message(FATAL_ERROR "The headers in ${cuda_h_DIR} are older than CUDA 11.8. Run `make setup`, or "
                      "set CUDA_HOME to a newer toolkit.")
endif()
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

# warpmeter_cuda_error_names(TARGET) generates runtime_errors.inc and driver_errors.inc for TARGET,
# with a line {code, "name"} for each error.
function(warpmeter_cuda_error_names target)
  set(runtime_header driver_types.h)
  set(driver_header cuda.h)
  foreach(api runtime driver)
    set(pattern "^ +((cudaError|CUDA_ERROR_)[A-Za-z0-9_]+) *= *([0-9]+).*")
    file(STRINGS ${cuda_h_DIR}/${${api}_header} rows REGEX "${pattern}")
    list(TRANSFORM rows REPLACE "${pattern}" "{\\3, \"\\1\"},\n")
    list(JOIN rows "" rows)
    file(CONFIGURE OUTPUT generated/${api}_errors.inc CONTENT "${rows}")
  endforeach()
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

find_program(NVCC nvcc HINTS ${cuda_prefixes} PATH_SUFFIXES bin)
if(NVCC AND NOT NVCC STREQUAL WARPMETER_WORKING_NVCC)
  execute_process(COMMAND ${NVCC} -std=c++17 -ptx -x cu /dev/null -o /dev/null
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(failed)
    message(WARNING "Building no example, because ${NVCC} does not work here:\n${complaint}")
    unset(NVCC CACHE)
  endif()
  set(WARPMETER_WORKING_NVCC "${NVCC}" CACHE INTERNAL "")
endif()

# Sets nvcc_targets to machine code for this machine's GPUs (an H100 if it has none), and PTX for
# nvcc's oldest architecture, which the driver can compile for a GPU that is newer than nvcc.
function(warpmeter_choose_nvcc_targets)
  execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  list(SORT known COMPARE NATURAL)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE gpus RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    set(gpus 9.0)
  endif()
  string(REPLACE . "" gpus "${gpus}")
  string(REGEX MATCHALL "[0-9]+" gpus "${gpus}")
  list(GET known 0 oldest)
  set(targets -Wno-deprecated-gpu-targets -gencode arch=compute_${oldest},code=compute_${oldest})
  foreach(sm IN LISTS known)
    if(sm IN_LIST gpus)
      list(APPEND targets -gencode arch=compute_${sm},code=sm_${sm})
    endif()
  endforeach()
  set(nvcc_targets ${targets} PARENT_SCOPE)
endfunction()
if(NVCC)
  warpmeter_choose_nvcc_targets()
endif()

# warpmeter_cuda_program(OUTPUT SOURCE... [FLAGS FLAG...]) builds a program as a user would: with
# nvcc alone, and with none of this project's flags. nvcc's own headers come before the NVTX include
# folder, which may belong to another toolkit.
function(warpmeter_cuda_program output)
  if(NOT NVCC OR WARPMETER_SANITIZE)
    return()
  endif()
  set(program ${PROJECT_BINARY_DIR}/${output})
  cmake_path(GET program PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  cmake_parse_arguments(PARSE_ARGV 1 program "" "" FLAGS)
  list(TRANSFORM program_UNPARSED_ARGUMENTS PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  add_custom_command(
    OUTPUT ${program} DEPENDS ${sources} VERBATIM COMMENT "Building ${output} with nvcc"
    COMMAND ${NVCC} -std=c++17 -O2 -g -lineinfo ${nvcc_targets} -isystem ${nvtx3_nvToolsExt_h_DIR}
            ${sources} -o ${program} -ldl ${program_FLAGS})
  string(MAKE_C_IDENTIFIER ${output} target)
  add_custom_target(${target} ALL DEPENDS ${program})
endfunction()
