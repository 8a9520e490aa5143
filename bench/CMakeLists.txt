warpmeter_cuda_program(bench/launches launches.cu)
