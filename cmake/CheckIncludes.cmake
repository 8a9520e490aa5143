# cmake -DROOT=src -DLAYER=report "-DALLOWED=report;model;base" -P CheckIncludes.cmake
# Fails if a file of the layer includes a header of the project from a folder that is not allowed.
cmake_minimum_required(VERSION 3.22)

set(include_line "^[ \t]*#[ \t]*include[ \t]*[\"<]([^\">]+)[\">].*")
file(GLOB files RELATIVE ${ROOT} ${ROOT}/${LAYER}/*.cpp ${ROOT}/${LAYER}/*.h)
foreach(file IN LISTS files)
  file(STRINGS ${ROOT}/${file} lines REGEX "${include_line}")
  list(FILTER lines INCLUDE REGEX "${include_line}")
  list(TRANSFORM lines REPLACE "${include_line}" "\\1" OUTPUT_VARIABLE headers)
  foreach(header IN LISTS headers)
    if(EXISTS ${ROOT}/${LAYER}/${header})
      set(header ${LAYER}/${header})
    elseif(NOT EXISTS ${ROOT}/${header})
      continue() # The header is a library's, or is generated.
    endif()
    cmake_path(NORMAL_PATH header)
    cmake_path(GET header PARENT_PATH folder)
    if(NOT folder IN_LIST ALLOWED)
      message(SEND_ERROR " ${file} includes ${header}, but ${LAYER} may not use ${folder}.\n"
                         " src/CMakeLists.txt lists what each layer may use.")
    endif()
  endforeach()
endforeach()
