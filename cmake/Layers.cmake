# Each folder of src/ is a layer: a static library that may include only the headers of the layers
# that it links, directly or indirectly. The build fails on any other include.

# warpmeter_layer(FOLDER [USES FOLDER...] [LIBRARIES TARGET...])
# The target of analysis/metrics is analysis_metrics_layer. A layer can use only layers that were
# declared before it, so there can be no cycle.
function(warpmeter_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LIBRARIES")
  set(root ${PROJECT_SOURCE_DIR}/src)
  string(MAKE_C_IDENTIFIER ${folder}_layer target)
  file(GLOB files CONFIGURE_DEPENDS ${root}/${folder}/*.cpp ${root}/${folder}/*.h)
  set(sources ${files})
  list(FILTER sources EXCLUDE REGEX "(main|/entry)\\.cpp$")
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${root})
  target_link_libraries(${target} PUBLIC ${arg_LIBRARIES})

  set(allowed ${folder})
  foreach(used IN LISTS arg_USES)
    string(MAKE_C_IDENTIFIER ${used}_layer used_target)
    if(NOT TARGET ${used_target})
      message(FATAL_ERROR "The layer ${folder} uses ${used}, which must be declared before it.")
    endif()
    target_link_libraries(${target} PUBLIC ${used_target})
    get_target_property(indirect ${used_target} WARPMETER_ALLOWED_LAYERS)
    list(APPEND allowed ${indirect})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_target_properties(${target} PROPERTIES WARPMETER_ALLOWED_LAYERS "${allowed}")

  set(check ${PROJECT_SOURCE_DIR}/cmake/CheckIncludes.cmake)
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${target}.checked)
  add_custom_command(
    OUTPUT ${stamp} DEPENDS ${files} ${check} VERBATIM COMMENT "Checking the includes of ${folder}"
    COMMAND ${CMAKE_COMMAND} -DROOT=${root} -DLAYER=${folder} "-DALLOWED=${allowed}" -P ${check}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp})
  add_custom_target(${target}_includes DEPENDS ${stamp})
  add_dependencies(${target} ${target}_includes)
endfunction()
