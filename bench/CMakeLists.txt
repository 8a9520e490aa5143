warpmeter_cuda_program(bench/launches launches.cu)
warpmeter_cuda_program(bench/accesses accesses.cu)
warpmeter_cuda_program(bench/soak soak.cu)
warpmeter_cuda_program(bench/windows windows.cu)
