# One target per layer. A layer links only those that it may use; docs/architecture.md has the map.
function(warpmeter_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(main|entry)\\.cpp$")
  add_library(${name}_layer STATIC ${sources})
  target_include_directories(${name}_layer PUBLIC .)
  target_link_libraries(${name}_layer PUBLIC ${ARGN})
endfunction()

warpmeter_layer(base fmt_headers nlohmann_json::nlohmann_json Threads::Threads)
# fmt's implementation must come before any use of its declarations.
set_source_files_properties(base/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
warpmeter_layer(model base_layer)
warpmeter_layer(nvidia base_layer cuda_headers ${CMAKE_DL_LIBS})
warpmeter_layer(sass base_layer)
if(WARPMETER_SANITIZE MATCHES fuzzer)
  target_compile_options(sass_layer PRIVATE -O1) # or its fuzzer would hardly move
endif()
warpmeter_layer(capture model_layer xxhash_headers)
warpmeter_layer(counting capture_layer nvidia_layer sass_layer)
warpmeter_layer(collector counting_layer)
warpmeter_layer(report capture_layer sqlite ${CMAKE_DL_LIBS})
warpmeter_layer(readers report_layer rapidjson_headers zlib)
warpmeter_cupti_call_names(readers_layer)
warpmeter_layer(telemetry capture_layer nvidia_layer libevent)
warpmeter_layer(doctor telemetry_layer)
warpmeter_layer(analysis report_layer cuda_headers)
warpmeter_layer(advice analysis_layer)
warpmeter_layer(exporters analysis_layer)
warpmeter_layer(view advice_layer doctor_layer)
warpmeter_layer(page view_layer zlib)
warpmeter_embed_viewer(page_layer page/assets.cpp)
warpmeter_layer(monitor view_layer)
warpmeter_layer(compat view_layer)
warpmeter_layer(cli page_layer monitor_layer compat_layer readers_layer exporters_layer sass_layer
                CLI11::CLI11)
target_compile_definitions(cli_layer PUBLIC WARPMETER_VERSION="${PROJECT_VERSION}")

add_executable(warpmeter cli/main.cpp)
target_link_libraries(warpmeter PRIVATE cli_layer own_runtime)

# A program of its own, so that `pidof warpmeter` and `killall` do not take it for warpmeter.
add_executable(signal-witness witness/main.cpp)
set_target_properties(signal-witness PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                      ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_libraries(signal-witness PRIVATE base_layer own_runtime)
add_dependencies(warpmeter signal-witness)

# Never unloaded: NVTX closes a library whose initialisation it has finished with.
add_library(collector MODULE collector/entry.cpp)
set_target_properties(collector PROPERTIES OUTPUT_NAME warpmeter-collector)
target_link_libraries(collector PRIVATE collector_layer own_runtime)
target_link_options(collector PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/collector/exports.map)
