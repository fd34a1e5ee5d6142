add_library(convoy_sparse_internals INTERFACE)
target_include_directories(convoy_sparse_internals INTERFACE sparse)
target_link_libraries(convoy_sparse_internals INTERFACE fmt::fmt)

convoy_add_library(sparse INCLUDE sparse/include PUBLIC convoy_runtime PRIVATE fmt::fmt
  SOURCES sparse/named_rows.cpp sparse/rank_pieces.cpp sparse/row_blocks.cpp sparse/sparse.cpp)

# Convoy::io loads these from its own folder, when it first reads a table.
function(convoy_add_arrow_module name)
  set(target convoy_arrow_${name})
  add_library(${target} MODULE io/apache_arrow/${name}.cpp)
  target_include_directories(${target} PRIVATE io/include)
  target_link_libraries(${target} PRIVATE convoy_sparse ${ARGN})
  set_target_properties(${target} PROPERTIES SUFFIX .so.${CONVOY_ABI_VERSION}
                        INSTALL_RPATH "$ORIGIN;$ORIGIN/convoy;${outside_folders}")
  add_dependencies(convoy_io ${target})
  if(CONVOY_INSTALL)
    install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT libraries)
  endif()
endfunction()

convoy_add_library(io INCLUDE io/include SOURCES
  io/corpus_or_table.cpp io/corpus_tables.cpp io/tokeniser.cpp io/unicode_text.cpp io/vocabulary.cpp
  io/corpus_folder.cpp io/phrases.cpp io/text_corpus.cpp io/word_lists.cpp
  io/edge_list.cpp io/fortran_format.cpp io/matrix_files.cpp io/number_rows.cpp io/number_table.cpp
  io/smtx_files.cpp
  io/byte_reader.cpp io/corpus_files.cpp io/delimited_columns.cpp io/delimited_table.cpp
  io/dense_output.cpp io/harwell_boeing.cpp io/libsvm_table.cpp io/line_reader.cpp
  io/matrix_market.cpp io/npy_array.cpp io/numpy_matrices.cpp io/plain_entries.cpp
  io/sections.cpp io/sparse_output.cpp io/table_files.cpp
  io/text_parts.cpp io/triplets.cpp
  io/apache_arrow/modules.cpp io/cell_values.cpp io/column_types.cpp io/delimited_layout.cpp
  io/delimited_text.cpp io/labels.cpp io/totals_row.cpp io/typed_tables.cpp
  io/joint_file.cpp io/joint_output.cpp io/line_shares.cpp io/matrix_parts.cpp io/record_shares.cpp
  io/team.cpp io/zip_writer.cpp
  PUBLIC convoy_sparse
  PRIVATE convoy_sparse_internals convoy_support convoy::fast_float convoy::utf8proc convoy::icu
          convoy::isal convoy::xxhash PkgConfig::LIBZIP ZLIB::ZLIB)
if(CONVOY_WITH_ARROW)
  convoy_add_arrow_module(csv convoy::arrow)
  convoy_add_arrow_module(columnar convoy::arrow convoy::parquet)
endif()
# Skylake and its heirs decode a jump across 32 bytes anew each time, and parsers are full of jumps.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(convoy_io PRIVATE "SHELL:-Xassembler -mbranches-within-32B-boundaries")
endif()

# Makes Convoy::NAME from NAME/src and that family of codelets.
function(convoy_add_workload name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  list(TRANSFORM arg_SOURCES PREPEND ${name}/src/)
  convoy_add_library(${name} INCLUDE ${name}/include SOURCES ${arg_SOURCES}
    PUBLIC convoy_sparse ${arg_PUBLIC}
    PRIVATE convoy_${name}_codelets convoy_${name}_kernels convoy_sparse_internals ${arg_PRIVATE})
endfunction()

convoy_add_workload(solver
  PRIVATE convoy_support convoy::amd convoy::camd convoy::metis convoy::xxhash SOURCES
  common/ghosts.cpp
  ordering/blocks.cpp
  ordering/dissection.cpp
  ordering/elimination.cpp
  ordering/grid_shape.cpp
  ordering/matching.cpp
  ordering/metis.cpp
  ordering/minimum_degree.cpp
  ordering/ordering.cpp
  ordering/pivoting.cpp
  ordering/separator.cpp
  ordering/small_graph.cpp
  ordering/spread_dissection.cpp
  ordering/spread_graph.cpp
  ordering/spread_separator.cpp
  ordering/symmetry.cpp
  symbolic/analysis.cpp
  symbolic/block_plan.cpp
  symbolic/boundaries.cpp
  symbolic/domains.cpp
  symbolic/front_tree.cpp
  symbolic/mapping.cpp
  symbolic/node.cpp
  symbolic/rank_analysis.cpp
  symbolic/summary.cpp
  symbolic/tile_dealing.cpp
  symbolic/tiled_front.cpp
  numeric/column_factors.cpp
  numeric/delayed/delay_tree.cpp
  numeric/delayed/delayed_elimination.cpp
  numeric/delayed/threshold_factors.cpp
  numeric/delayed/threshold_front.cpp
  numeric/factor_graph.cpp
  numeric/front_data.cpp
  numeric/pivot_list.cpp
  numeric/rank_factors.cpp
  numeric/resident_matrix.cpp
  numeric/shared_factor_graph.cpp
  numeric/shared_solve_graph.cpp
  numeric/solve_graph.cpp
  numeric/static_factors.cpp
  numeric/steps.cpp
  accuracy/block_factors.cpp
  accuracy/checked_solve.cpp
  accuracy/delays.cpp
  accuracy/derived.cpp
  accuracy/factor_figures.cpp
  accuracy/factorization.cpp
  accuracy/null_space.cpp
  accuracy/probe.cpp
  accuracy/refinement.cpp
  accuracy/residual.cpp
  accuracy/task_solver.cpp
  api/batch_solver.cpp
  api/entry_places.cpp
  api/host_solve.cpp
  api/input.cpp
  api/row_blocks.cpp
  api/solver.cpp
  api/triangles.cpp)
target_include_directories(convoy_solver PRIVATE solver/src)
convoy_align_jumps(convoy_solver)
set_source_files_properties(solver/src/accuracy/residual.cpp
                            PROPERTIES COMPILE_OPTIONS "-fopenmp-simd;-fno-trapping-math")

convoy_add_workload(spgemm PRIVATE convoy_support convoy::xxhash SOURCES
  block_tasks.cpp column_cuts.cpp csr_product.cpp csr_stage.cpp delivery.cpp fetched_rows.cpp halo.cpp
  overflow_check.cpp rearrangement.cpp result_memory.cpp row_pattern.cpp row_plan.cpp sharing.cpp
  spgemm.cpp stage.cpp step.cpp tile_operands.cpp transposition.cpp device_pattern.cpp device_product.cpp
  streamed_triple.cpp)
set_source_files_properties(spgemm/src/streamed_triple.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
convoy_add_workload(sddmm SOURCES
  csr_operands.cpp dense_arrays.cpp operand.cpp operation_checks.cpp overflow_check.cpp panels.cpp
  plan.cpp row_order.cpp schedules.cpp sddmm.cpp segment_order.cpp side.cpp sparse_plan.cpp
  steps.cpp)
convoy_add_workload(lda PUBLIC convoy_io
  PRIVATE convoy_support convoy::xxhash nlohmann_json::nlohmann_json SOURCES
  best_documents.cpp earlier_model.cpp page.cpp search.cpp
  chain.cpp coherence.cpp column_counts.cpp corpus_totals.cpp expectation.cpp grid.cpp inference.cpp
  layout.cpp model_file.cpp model_rows.cpp top_words.cpp topics.cpp trainer.cpp word_counts.cpp
  word_plan.cpp)
add_subdirectory(lda/page)
set_source_files_properties(lda/src/page.cpp PROPERTIES COMPILE_OPTIONS -O1) # Never hot.
convoy_add_workload(gbdt PUBLIC convoy_io PRIVATE convoy_support nlohmann_json::nlohmann_json SOURCES
  binnings.cpp bins.cpp booster.cpp categories.cpp columns.cpp core_forest.cpp cuts.cpp
  cuts_over_ranks.cpp dense_table.cpp explainer.cpp feature_columns.cpp forest.cpp grower.cpp
  histogram_exchange.cpp histograms.cpp leaf_quantiles.cpp model.cpp model_file.cpp monotone.cpp
  moved_bins.cpp prediction.cpp problem_checks.cpp recorded_grower.cpp row_shares.cpp scores.cpp
  sharing.cpp targets.cpp tiling.cpp tree_writer.cpp treelite_file.cpp used_features.cpp
  xgboost_features.cpp xgboost_file.cpp)
