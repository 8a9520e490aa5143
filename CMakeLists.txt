cmake_minimum_required(VERSION 3.22)
include(cmake/ChooseToolchain.cmake)
project(warpmeter VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A CUDA profiler that works where NVIDIA's tools fail")

option(WARPMETER_TESTS "Build the tests" OFF)
option(WARPMETER_REQUIRE_VIEWER "Fail if `warpmeter view` cannot be built" OFF)
option(WARPMETER_WERROR "Treat warnings as errors" OFF)
set(WARPMETER_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Compiler.cmake)
include(cmake/Cuda.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Viewer.cmake)

add_subdirectory(src)
add_subdirectory(examples)
add_subdirectory(bench)
add_subdirectory(tests/fakes EXCLUDE_FROM_ALL)
if(WARPMETER_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/Package.cmake)
