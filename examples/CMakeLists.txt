warpmeter_cuda_program(examples/heat heat.cu)
warpmeter_cuda_program(examples/faults faults.cu)
warpmeter_cuda_program(examples/transpose transpose.cu)
warpmeter_cuda_program(examples/frames frames.cu)
