# The differential suite, which compares runs under warpmeter with bare runs and with nsys's.
if(WARPMETER_SANITIZE)
  return()
endif()

warpmeter_cuda_program(tests/gpu/random programs/random.cu)
warpmeter_cuda_program(tests/gpu/bulk_copies programs/bulk_copies.cu)
warpmeter_cuda_program(tests/gpu/allocating_graph programs/allocating_graph.cu)
warpmeter_cuda_program(tests/gpu/child_kernels programs/child_kernels.cu FLAGS -rdc=true -lcudadevrt)
warpmeter_cuda_program(tests/gpu/hazards programs/hazards.cu programs/memory_pressure.cu
                       programs/neighbours.cu programs/single_launch.cu programs/waits.cu)
if(NVCC)
  file(GLOB headers CONFIGURE_DEPENDS programs/*.cuh)
  foreach(program random bulk_copies allocating_graph child_kernels hazards)
    add_custom_command(OUTPUT ${PROJECT_BINARY_DIR}/tests/gpu/${program} APPEND DEPENDS ${headers})
  endforeach()
endif()

find_package(Python3 3.10 COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  return()
endif()

add_test(NAME unit.differential_checks COMMAND Python3::Interpreter -B -m unittest test_checks
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(unit.differential_checks PROPERTIES LABELS unit TIMEOUT 60)

add_test(NAME gpu.differential
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/run_suite.py --full
                 --warpmeter $<TARGET_FILE:warpmeter> --programs ${PROJECT_BINARY_DIR}/tests/gpu
                 --log ${CMAKE_CURRENT_BINARY_DIR}/differential.log)
set_tests_properties(gpu.differential PROPERTIES LABELS gpu TIMEOUT 300 RESOURCE_LOCK gpu
                                                 SKIP_RETURN_CODE 77)
