# Language, warnings and sanitizers, for every target.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the layout of an installation, so the program finds its collector in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warpmeter)

# Designated initialisers leave fields to their defaults on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers -fno-semantic-interposition
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC bugs 105329 and 80635: false alarms inside std::string and std::optional.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # Clang objects to names from a layer's other files, and to the insides of GCC 12's stable_sort.
  add_compile_options(-Wno-shadow -Wno-deprecated-declarations)
endif()
if(WARPMETER_WERROR)
  add_compile_options(-Werror)
endif()

# What ships carries its own C++ runtime, and lacks no symbol. The sanitizers need the shared
# runtime, and leave their own symbols to the program.
add_library(own_runtime INTERFACE)
if(WARPMETER_SANITIZE)
  add_compile_options(-fsanitize=${WARPMETER_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    # What dlsym finds is called by a type of the same layout, not always of the same name.
    add_compile_options(-fno-sanitize=function)
    add_link_options(-fuse-ld=lld)
  endif()
  add_link_options(-fsanitize=${WARPMETER_SANITIZE})
  # Their tables hold millions of addresses, which would be relocated at every start.
  string(APPEND CMAKE_EXE_LINKER_FLAGS " -no-pie")
else()
  add_compile_options(-ffunction-sections -fdata-sections)
  add_link_options(LINKER:--gc-sections)
  target_link_options(own_runtime INTERFACE -static-libstdc++ -static-libgcc LINKER:-z,defs)
endif()
