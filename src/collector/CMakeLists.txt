file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/entry\\.cpp$")
add_library(collector_layer STATIC ${sources})
target_link_libraries(collector_layer PUBLIC capture_layer nvidia_layer sass_layer)

# Never unloaded: NVTX closes a library whose initialisation it has finished with.
add_library(collector MODULE entry.cpp)
set_target_properties(collector PROPERTIES OUTPUT_NAME warpmeter-collector)
target_link_libraries(collector PRIVATE collector_layer own_runtime)
target_link_options(collector PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
