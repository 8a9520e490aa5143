# Runs before project(). Selects conda's toolchain if scripts/setup found the system's too old.

# `make` has run scripts/setup by now, but pip has not.
if(SKBUILD AND NOT CMAKE_TOOLCHAIN_FILE)
  execute_process(COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/setup --pip RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "warpmeter cannot be built here, for the reasons above.")
  endif()
endif()

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/build/tools AND NOT CMAKE_TOOLCHAIN_FILE
   AND NOT CMAKE_CXX_COMPILER)
  set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_LIST_DIR}/CondaToolchain.cmake)
endif()
