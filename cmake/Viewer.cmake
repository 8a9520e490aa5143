# Bundles the JavaScript and CSS of `warpmeter view` from viewer/. Without Node.js 18 or later and
# npm, everything else is still built.
set(viewer ${PROJECT_SOURCE_DIR}/viewer)
find_program(NODE node)
find_program(NPM npm)
if(NODE)
  execute_process(COMMAND ${NODE} --version OUTPUT_VARIABLE node_version)
  string(REGEX MATCH "[0-9]+" node_version "${node_version}")
  if(NOT node_version GREATER_EQUAL 18)
    unset(NODE CACHE)
  endif()
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${viewer}/package-lock.json)
if(NODE AND NPM AND NOT EXISTS ${viewer}/node_modules/esbuild)
  message(STATUS "Installing the viewer's libraries with npm")
  execute_process(COMMAND ${NPM} ci --omit=dev --silent WORKING_DIRECTORY ${viewer} TIMEOUT 300)
endif()

# warpmeter_embed_viewer(TARGET SOURCE) compiles SOURCE, one of TARGET's files, with the bundle's
# path in the macro WARPMETER_VIEWER.
function(warpmeter_embed_viewer target source)
  if(NOT NODE OR NOT EXISTS ${viewer}/node_modules/esbuild)
    set(needs "Node.js 18 or later, npm and the npm registry")
    if(WARPMETER_REQUIRE_VIEWER)
      message(FATAL_ERROR "`warpmeter view` needs ${needs}.")
    endif()
    message(WARNING "Building without `warpmeter view`: it needs ${needs}.")
    return()
  endif()
  set(bundle ${CMAKE_CURRENT_BINARY_DIR}/generated/viewer.html)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${viewer}/src/*)
  add_custom_command(OUTPUT ${bundle} COMMAND ${NODE} bundle.js ${bundle} WORKING_DIRECTORY ${viewer}
                     DEPENDS ${sources} ${viewer}/bundle.js ${viewer}/package-lock.json VERBATIM)
  target_sources(${target} PRIVATE ${bundle})
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${bundle}
                              COMPILE_DEFINITIONS WARPMETER_VIEWER="${bundle}")
endfunction()
