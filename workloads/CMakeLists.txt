add_library(convoy_sparse STATIC sparse/rank_pieces.cpp sparse/row_blocks.cpp sparse/sparse.cpp)
target_include_directories(convoy_sparse PUBLIC sparse/include)
target_link_libraries(convoy_sparse PUBLIC convoy_runtime_host PRIVATE fmt::fmt)

add_library(convoy_io STATIC
  io/atomic_file.cpp io/byte_reader.cpp io/corpus_files.cpp io/dense_output.cpp io/graph_files.cpp io/harwell_boeing.cpp
  io/line_reader.cpp io/matrix_market.cpp io/npy_array.cpp io/numpy_matrices.cpp io/sparse_output.cpp
  io/delimited_table.cpp io/libsvm_table.cpp io/records.cpp io/table_files.cpp
  io/sections.cpp io/text_corpus.cpp io/triplets.cpp)
target_include_directories(convoy_io PUBLIC io/include)
target_link_libraries(convoy_io
                      PUBLIC convoy_sparse
                      PRIVATE convoy::fast_float convoy::utf8proc fmt::fmt PkgConfig::LIBZIP ZLIB::ZLIB)

add_library(convoy_solver_host STATIC
  solver/src/analysis.cpp
  solver/src/batch_solver.cpp
  solver/src/checked_solve.cpp
  solver/src/derived.cpp
  solver/src/dissection.cpp
  solver/src/elimination.cpp
  solver/src/factor_graph.cpp
  solver/src/factorization.cpp
  solver/src/factors.cpp
  solver/src/free_pivoting.cpp
  solver/src/front_data.cpp
  solver/src/front_tree.cpp
  solver/src/grouping.cpp
  solver/src/input.cpp
  solver/src/mapping.cpp
  solver/src/matching.cpp
  solver/src/minimum_degree.cpp
  solver/src/node.cpp
  solver/src/ordering.cpp
  solver/src/pivot_list.cpp
  solver/src/pivoting.cpp
  solver/src/refinement.cpp
  solver/src/residual.cpp
  solver/src/separator.cpp
  solver/src/solve_graph.cpp
  solver/src/solver.cpp
  solver/src/summary.cpp
  solver/src/symmetry.cpp)
target_include_directories(convoy_solver_host PUBLIC solver/include PRIVATE sparse)
target_link_libraries(convoy_solver_host
                      PUBLIC convoy_sparse
                      PRIVATE convoy_codelets convoy::amd convoy::camd convoy::metis fmt::fmt)

set_source_files_properties(solver/src/residual.cpp
                            PROPERTIES COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math")

add_library(convoy_solver INTERFACE)
target_link_libraries(convoy_solver
                      INTERFACE convoy_solver_host convoy_frontal_kernels Convoy::runtime)
add_library(Convoy::solver ALIAS convoy_solver)

# Makes Convoy::NAME from NAME/src and that family of codelets.
function(convoy_add_workload name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  list(TRANSFORM arg_SOURCES PREPEND ${name}/src/)
  add_library(convoy_${name}_host STATIC ${arg_SOURCES})
  target_include_directories(convoy_${name}_host PUBLIC ${name}/include PRIVATE sparse)
  target_link_libraries(convoy_${name}_host
                        PUBLIC convoy_sparse ${arg_USES}
                        PRIVATE convoy_${name}_codelets fmt::fmt)
  add_library(convoy_${name} INTERFACE)
  target_link_libraries(convoy_${name}
                        INTERFACE convoy_${name}_host convoy_${name}_kernels Convoy::runtime)
  add_library(Convoy::${name} ALIAS convoy_${name})
endfunction()

convoy_add_workload(spgemm SOURCES result_memory.cpp row_plan.cpp spgemm.cpp stage.cpp transposition.cpp)
convoy_add_workload(sddmm SOURCES dense_operand.cpp plan.cpp row_order.cpp sddmm.cpp tiling.cpp)
convoy_add_workload(lda USES convoy_io SOURCES
  chain.cpp inference.cpp layout.cpp model_file.cpp topics.cpp trainer.cpp word_counts.cpp)
convoy_add_workload(gbdt USES convoy_io SOURCES
  bins.cpp booster.cpp feature_columns.cpp grower.cpp histograms.cpp model.cpp model_file.cpp
  prediction.cpp scores.cpp xgboost_file.cpp)
target_link_libraries(convoy_gbdt_host PRIVATE nlohmann_json::nlohmann_json)
