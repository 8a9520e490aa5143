# Language, warnings and sanitizers, for every target.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "This is GCC ${CMAKE_CXX_COMPILER_VERSION}, and warpmeter needs 12 or later. "
                      "`make setup` installs one under build/, without root.")
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installation, so warpmeter finds its collector in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warpmeter)

# Designated initialisers leave fields to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -fno-semantic-interposition
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC bugs 105329 and 80635: false positives inside std::string, std::optional and std::variant.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # In a unity build, Clang warns about shadowing names from a layer's other files. It also warns
  # about a deprecated function that GCC 12's std::stable_sort calls.
  add_compile_options(-Wno-shadow -Wno-deprecated-declarations)
endif()
if(WARPMETER_WERROR)
  add_compile_options(-Werror)
endif()

# Installed binaries link own_runtime: a static C++ runtime, and no undefined symbols. Sanitized
# builds can have neither, as they need the shared runtime and take symbols from the executable.
add_library(own_runtime INTERFACE)
if(WARPMETER_SANITIZE)
  add_compile_options(-fsanitize=${WARPMETER_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # Functions from dlsym are called through types that match in layout, but not always in name.
    add_compile_options(-fno-sanitize=function)
    add_link_options(-fuse-ld=lld)
  endif()
  add_link_options(-fsanitize=${WARPMETER_SANITIZE})
  # The sanitizers' tables hold millions of addresses, which a PIE would relocate at every start.
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie")
else()
  add_compile_options(-ffunction-sections -fdata-sections)
  add_link_options(LINKER:--gc-sections)
  target_link_options(own_runtime INTERFACE -static-libstdc++ -static-libgcc LINKER:-z,defs)
endif()
if(conda_tools)
  # conda's specs file adds the toolchain's folder to every RPATH. GCC's built-in specs do not.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -dumpspecs OUTPUT_FILE ${PROJECT_BINARY_DIR}/gcc.specs)
  target_link_options(own_runtime INTERFACE -specs=${PROJECT_BINARY_DIR}/gcc.specs)
endif()
