# The layers, from the bottom up. docs/architecture.md says what each is for.

# These layers run both in the profiled program and in warpmeter.
warpmeter_layer(base LIBRARIES fmt_headers nlohmann_json::nlohmann_json pcre2 Threads::Threads)
set_source_files_properties(base/perl_regex.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS WARPMETER_PCRE2=${have_pcre2})
# fmt's implementation must come before any use of its declarations. GCC 13 sees overflows in fmt 9's.
set_source_files_properties(base/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -w)
warpmeter_layer(model USES base)
warpmeter_use_llvm_demangler(model_layer model/llvm_demangler.cpp)
target_sources(model_layer PRIVATE ${gcc_demangler})
warpmeter_layer(capture USES model LIBRARIES xxhash_headers)
warpmeter_layer(nvidia USES base LIBRARIES cuda_headers ${CMAKE_DL_LIBS})
warpmeter_layer(sass USES model)
if(WARPMETER_SANITIZE MATCHES fuzzer)
  target_compile_options(sass_layer PRIVATE -O1) # Unoptimised, it is too slow to fuzz.
endif()

# The collector runs only in the profiled program.
add_subdirectory(collector)

# The performance model, which runs when a capture is imported.
warpmeter_layer(simulation USES sass)

# Reports, and other tools' files.
warpmeter_layer(symbols USES model LIBRARIES libdw)
warpmeter_layer(report USES capture simulation symbols LIBRARIES sqlite ${CMAKE_DL_LIBS})
warpmeter_layer(readers USES report LIBRARIES rapidjson_headers zlib)
warpmeter_cupti_call_names(readers_layer)

# Facts about a profile, as typed values.
warpmeter_layer(analysis USES report)
warpmeter_layer(analysis/metrics USES analysis LIBRARIES cuda_headers)
warpmeter_layer(analysis/timeline USES analysis/metrics)
warpmeter_layer(analysis/attribution USES analysis/timeline)
warpmeter_layer(analysis/compare USES analysis/attribution)
warpmeter_layer(analysis/memory USES analysis/attribution)
warpmeter_layer(analysis/failures USES analysis/memory)
warpmeter_cuda_error_names(analysis_failures_layer)
warpmeter_layer(analysis/advice USES analysis/failures)
warpmeter_layer(exporters USES analysis/memory LIBRARIES zlib)

# Facts about the machine.
warpmeter_layer(telemetry USES capture nvidia LIBRARIES libevent)
warpmeter_layer(doctor USES telemetry)

# Presentation. wording has the text that the terminal and the HTML page share.
warpmeter_layer(wording USES analysis/advice analysis/compare doctor)
warpmeter_layer(tables USES wording)
warpmeter_layer(terminal USES tables)
warpmeter_layer(html USES wording LIBRARIES zlib)
warpmeter_embed_viewer(html_layer html/assets.cpp)
warpmeter_layer(monitor USES terminal)

# Commands.
warpmeter_layer(cmdline USES terminal readers LIBRARIES CLI11::CLI11)
target_compile_definitions(cmdline_layer PUBLIC WARPMETER_VERSION="${PROJECT_VERSION}")
warpmeter_layer(run USES cmdline)
warpmeter_layer(compat USES run)
warpmeter_layer(compat/ncu USES compat)
warpmeter_layer(compat/nvprof USES compat)
warpmeter_layer(compat/nsys USES compat exporters)
warpmeter_layer(cli USES compat/ncu compat/nvprof compat/nsys html monitor)

add_executable(warpmeter cli/main.cpp)
target_link_libraries(warpmeter PRIVATE cli_layer own_runtime)

# The witness is a separate executable, so that `pidof warpmeter` and `killall` do not match it.
add_executable(signal-witness run/witness_main.cpp)
set_target_properties(signal-witness PROPERTIES RUNTIME_OUTPUT_DIRECTORY
                      ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
target_link_libraries(signal-witness PRIVATE base_layer own_runtime)
add_dependencies(warpmeter signal-witness)
