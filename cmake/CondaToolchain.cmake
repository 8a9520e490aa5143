# Builds with the compiler, sysroot and libraries that scripts/toolchain installs, and with nothing
# of the system's. -DWARPMETER_TARGET=aarch64 cross-compiles.
if(NOT WARPMETER_TARGET)
  set(WARPMETER_TARGET ${CMAKE_HOST_SYSTEM_PROCESSOR})
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES WARPMETER_TARGET)

cmake_path(SET conda_root NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build)
set(conda_tools ${conda_root}/toolchain)
set(conda_libraries ${conda_root}/libraries-${WARPMETER_TARGET})
set(triple ${WARPMETER_TARGET}-conda-linux-gnu)

if(WARPMETER_TARGET STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
  set(CMAKE_CXX_COMPILER ${conda_tools}/bin/${triple}-g++)
else()
  set(cross ${conda_root}/cross-${WARPMETER_TARGET})
  set(CMAKE_SYSTEM_NAME Linux)
  set(CMAKE_SYSTEM_PROCESSOR ${WARPMETER_TARGET})
  set(CMAKE_CXX_COMPILER ${cross}/bin/${triple}-g++)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${cross}/bin/qemu-execve-${WARPMETER_TARGET}
                                    -L ${cross}/${triple}/sysroot)
endif()

set(CMAKE_PREFIX_PATH ${conda_libraries} ${conda_tools})
set(CMAKE_FIND_USE_CMAKE_SYSTEM_PATH OFF)
set(ENV{PATH} "${conda_tools}/bin:$ENV{PATH}") # npm looks for node on PATH
