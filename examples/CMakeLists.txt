warpmeter_cuda_program(examples/heat heat.cu)
