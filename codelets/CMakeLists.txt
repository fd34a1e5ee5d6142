add_library(convoy_codelets STATIC
  dense/blas.cpp dense/cpu.cpp dense/simd.cpp frontal/factor_cpu.cpp frontal/solve_cpu.cpp)
target_include_directories(convoy_codelets PUBLIC .)
target_link_libraries(convoy_codelets
                      PUBLIC convoy_runtime_host
                      PRIVATE PkgConfig::OPENBLAS PkgConfig::HIGHWAY)
# ISO mode forbids fusing a multiply and an add.
target_compile_options(convoy_codelets PRIVATE -ffp-contract=fast)
if(CONVOY_WITH_CUDA)
  target_sources(convoy_codelets PRIVATE dense/libraries.cpp)
  target_link_libraries(convoy_codelets PRIVATE CUDA::cublas CUDA::cusolver)
endif()

add_library(convoy_spgemm_codelets STATIC spgemm/cpu.cpp)
target_include_directories(convoy_spgemm_codelets PUBLIC .)
target_link_libraries(convoy_spgemm_codelets PUBLIC convoy_runtime_host)
convoy_add_kernels(convoy_spgemm_kernels SOURCES spgemm/kernels.cu USES convoy_spgemm_codelets)

convoy_add_kernels(convoy_frontal_kernels SOURCES frontal/kernels.cu USES convoy_codelets)
