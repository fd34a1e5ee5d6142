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

# The CPU bodies and the kernels of one folder.
function(convoy_add_family name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  list(TRANSFORM arg_SOURCES PREPEND ${name}/)
  add_library(convoy_${name}_codelets STATIC ${arg_SOURCES})
  target_include_directories(convoy_${name}_codelets PUBLIC .)
  target_link_libraries(convoy_${name}_codelets PUBLIC convoy_runtime_host PRIVATE ${arg_USES})
  convoy_add_kernels(convoy_${name}_kernels SOURCES ${name}/kernels.cu USES convoy_${name}_codelets)
endfunction()

convoy_add_family(spgemm SOURCES cpu.cpp)
convoy_add_family(sddmm SOURCES cpu.cpp USES PkgConfig::HIGHWAY)
convoy_add_family(lda SOURCES count_cpu.cpp sample_cpu.cpp)
target_link_libraries(convoy_lda_codelets PUBLIC convoy::random123)
# The dense sampler's products are exact, so fusing them changes no result.
set_source_files_properties(lda/sample_cpu.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;-Wno-psabi")
convoy_add_family(gbdt SOURCES nodes_cpu.cpp rows_cpu.cpp)
# Cores and GPUs round alike only if neither fuses a multiply and an add.
target_compile_options(convoy_gbdt_codelets PRIVATE -ffp-contract=off -fno-trapping-math -Wno-psabi)
if(CONVOY_WITH_CUDA)
  target_compile_options(convoy_gbdt_kernels_objects PRIVATE --fmad=false)
endif()
convoy_add_kernels(convoy_frontal_kernels SOURCES frontal/kernels.cu USES convoy_codelets)
# These loops are vectors already; the compiler would only add slow ones for the addresses.
set_source_files_properties(sddmm/cpu.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
