# Libraries are compiled in or linked statically where possible. conda-forge has only shared builds
# of SQLite and libevent, so Package.cmake installs those beside the collector.
if(DEFINED ENV{CONDA_PREFIX} AND CMAKE_CXX_COMPILER MATCHES "^$ENV{CONDA_PREFIX}/")
  list(PREPEND CMAKE_PREFIX_PATH $ENV{CONDA_PREFIX}) # conda's compiler needs conda's libraries
endif()
find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# warpmeter_find(TARGET HEADER [LIBRARY]) defines an imported target, and prefers a static library.
function(warpmeter_find target header)
  find_path(${target}_INCLUDE_DIR ${header} REQUIRED)
  if(ARGV2)
    # PATH is not searched, because nsys's folder may be on it and contains another zlib.
    find_library(${target}_LIBRARY NAMES lib${ARGV2}.a ${ARGV2} NAMES_PER_DIR REQUIRED
                 NO_SYSTEM_ENVIRONMENT_PATH)
    add_library(${target} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${${target}_LIBRARY})
  else()
    add_library(${target} INTERFACE IMPORTED GLOBAL)
  endif()
  target_include_directories(${target} INTERFACE ${${target}_INCLUDE_DIR})
endfunction()

warpmeter_find(fmt_headers fmt/core.h)
warpmeter_find(xxhash_headers xxhash.h)
warpmeter_find(sqlite sqlite3.h sqlite3)
warpmeter_find(zlib zlib.h z)
warpmeter_find(rapidjson_headers rapidjson/reader.h)
# RapidJSON deliberately adds offsets to null pointers.
target_compile_options(rapidjson_headers INTERFACE -fno-sanitize=pointer-overflow)
warpmeter_find(libevent event2/http.h event)

# libdw gives native frames their lines. Without it, they have only the names of their functions.
add_library(libdw INTERFACE IMPORTED GLOBAL)
find_path(LIBDW_INCLUDE_DIR elfutils/libdw.h)
if(LIBDW_INCLUDE_DIR)
  warpmeter_find(dw elfutils/libdw.h dw)
  warpmeter_find(elf libelf.h elf)
  warpmeter_find(zstd zstd.h zstd)
  target_link_libraries(elf INTERFACE zstd zlib)
  target_link_libraries(dw INTERFACE elf)
  target_link_libraries(libdw INTERFACE dw)
  target_compile_definitions(libdw INTERFACE WARPMETER_DWARF=1)
else()
  message(WARNING "Building without libdw, so C and C++ stacks will have no source lines.")
  target_compile_definitions(libdw INTERFACE WARPMETER_DWARF=0)
endif()

# PCRE2 reads Perl-style patterns. Only a static one will do, because the collector must not load a
# library into the profiled program, which may bring another version of it.
add_library(pcre2 INTERFACE IMPORTED GLOBAL)
find_path(PCRE2_INCLUDE_DIR pcre2.h)
find_library(PCRE2_LIBRARY libpcre2-8.a NO_SYSTEM_ENVIRONMENT_PATH)
if(PCRE2_INCLUDE_DIR AND PCRE2_LIBRARY)
  set(have_pcre2 1)
  target_include_directories(pcre2 INTERFACE ${PCRE2_INCLUDE_DIR})
  target_link_libraries(pcre2 INTERFACE ${PCRE2_LIBRARY} Threads::Threads)
else()
  set(have_pcre2 0)
  message(WARNING "Building without a static PCRE2, so patterns must be in POSIX's syntax.")
endif()

# The headers of LLVM's demangler, from LLVM 14 or later. CMAKE_PREFIX_PATH is searched first, then
# the default LLVM (the one that llvm-dev installs), then any other. LLVM's CMake package is not
# used, because it requires the dependencies of all of LLVM.
find_program(LLVM_CONFIG llvm-config)
if(LLVM_CONFIG)
  execute_process(COMMAND ${LLVM_CONFIG} --prefix OUTPUT_VARIABLE default_llvm
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
file(GLOB llvm_prefixes /usr/lib/llvm-1[4-9] /usr/lib/llvm-[2-9][0-9] /usr/lib*/llvm[1-9][0-9])
find_path(LLVM_INCLUDE_DIR llvm/Demangle/ItaniumDemangle.h HINTS ${default_llvm}
          PATHS ${llvm_prefixes} PATH_SUFFIXES include)
if(NOT LLVM_INCLUDE_DIR)
  message(FATAL_ERROR "LLVM's demangler was not found. Run `make setup`, or install llvm-dev (apt) "
                      "or llvmdev (conda-forge), version 14 or later.")
endif()

# libstdc++'s demangler with streamed output. The shared libstdc++ does not export it, and linking
# all of libsupc++.a would give a sanitized build a second C++ runtime, so one object is extracted.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libsupc++.a
                OUTPUT_VARIABLE libsupcxx OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${CMAKE_AR} xo ${libsupcxx} cp-demangle.o
                WORKING_DIRECTORY ${PROJECT_BINARY_DIR} COMMAND_ERROR_IS_FATAL ANY)
set(gcc_demangler ${PROJECT_BINARY_DIR}/cp-demangle.o)

# warpmeter_use_llvm_demangler(TARGET SOURCE) lets SOURCE, one of TARGET's files, use the demangler.
# NDEBUG turns off the assertions in LLVM's headers, as in LLVM's own release builds.
function(warpmeter_use_llvm_demangler target source)
  target_include_directories(${target} SYSTEM PRIVATE ${LLVM_INCLUDE_DIR})
  set_source_files_properties(${source} PROPERTIES COMPILE_DEFINITIONS NDEBUG
                              SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()
