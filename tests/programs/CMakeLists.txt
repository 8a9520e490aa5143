# Programs that use the operating system in ways that warpmeter must not disturb. They need no GPU.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/fakes)
foreach(name signal_log send_signal descriptor_closer refuse_calls)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE cuda_headers Threads::Threads ${CMAKE_DL_LIBS})
endforeach()
