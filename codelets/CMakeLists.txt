add_library(convoy_codelet_headers INTERFACE)
target_include_directories(convoy_codelet_headers INTERFACE .)
target_link_libraries(convoy_codelet_headers INTERFACE convoy_headers convoy::random123)

# The CPU bodies and the kernels of one workload, whose library takes them in.
function(convoy_add_family name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "KERNELS;SOURCES;USES")
  add_library(convoy_${name}_codelets OBJECT ${arg_SOURCES})
  target_link_libraries(convoy_${name}_codelets PUBLIC convoy_codelet_headers ${arg_USES})
  convoy_add_kernels(convoy_${name}_kernels SOURCES ${arg_KERNELS} USES convoy_codelet_headers)
endfunction()

convoy_add_family(solver
  KERNELS frontal/many_vectors_kernels.cu frontal/one_vector_kernels.cu frontal/panel_kernels.cu
          frontal/small_kernels.cu frontal/update_kernels.cu refinement/concatenate.cu
          refinement/kernels.cu
  USES PkgConfig::OPENBLAS PkgConfig::HIGHWAY
  SOURCES dense/blas.cpp dense/cpu.cpp dense/simd.cpp frontal/factor_cpu.cpp frontal/solve_cpu.cpp
          refinement/cpu.cpp)
# ISO mode forbids fusing a multiply and an add.
target_compile_options(convoy_solver_codelets PRIVATE -ffp-contract=fast)

convoy_add_family(spgemm
  KERNELS spgemm/kernels.cu spgemm/segment_kernels.cu spgemm/whole_patterns.cu spgemm/whole_values.cu
  SOURCES spgemm/bundles.cpp spgemm/cpu.cpp spgemm/masked_accumulator.cpp spgemm/row_product.cpp
          spgemm/whole_cpu.cpp)
# A row that ranks share may change accumulators, so all of those must round alike.
target_compile_options(convoy_spgemm_codelets PRIVATE -ffp-contract=off)

convoy_add_family(sddmm KERNELS sddmm/multiply.cu sddmm/sample.cu sddmm/softmax.cu
  SOURCES sddmm/multiply_cpu.cpp sddmm/sample_cpu.cpp sddmm/softmax_cpu.cpp USES PkgConfig::HIGHWAY)
# These loops are vectors already; the compiler would only add slow ones for the addresses.
target_compile_options(convoy_sddmm_codelets PRIVATE -fno-tree-vectorize)

convoy_add_family(lda KERNELS lda/kernels.cu
                  SOURCES lda/count_cpu.cpp lda/sample_cpu.cpp lda/sample_dense_cpu.cpp)
# The dense sampler's bound on its error holds with fused products too.
set_source_files_properties(lda/sample_dense_cpu.cpp PROPERTIES COMPILE_OPTIONS "-ffp-contract=fast;-Wno-psabi")

convoy_add_family(gbdt KERNELS gbdt/kernels.cu gbdt/level_kernels.cu gbdt/table_kernels.cu
  SOURCES gbdt/fused_level_cpu.cpp gbdt/histogram_cpu.cpp gbdt/levels_cpu.cpp gbdt/nodes_cpu.cpp
          gbdt/prediction_cpu.cpp gbdt/rows_cpu.cpp gbdt/search_cpu.cpp gbdt/tables_cpu.cpp)
# Cores and GPUs round alike only if neither fuses a multiply and an add.
target_compile_options(convoy_gbdt_codelets PRIVATE -ffp-contract=off -fno-trapping-math -Wno-psabi)
if(CONVOY_WITH_CUDA)
  target_compile_options(convoy_gbdt_kernels_objects PRIVATE --fmad=false)
endif()
