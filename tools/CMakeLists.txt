add_library(convoy_tool_support STATIC bench/bulk_graphs.cpp bench/tiny_graphs.cpp problems/corpora.cpp problems/graphs.cpp
                                       problems/grids.cpp problems/tables.cpp)
target_include_directories(convoy_tool_support PUBLIC .)
target_link_libraries(convoy_tool_support
                      PUBLIC convoy_command convoy_gbdt convoy_io convoy_lda convoy_sddmm
                             convoy_solver convoy_spgemm convoy_sparse_internals convoy_support)
convoy_add_kernels(convoy_tiny_kernels SOURCES bench/tiny_kinds.cu USES convoy_tool_support)

add_subdirectory(simulate)
add_subdirectory(trace)

add_library(convoy_commands STATIC
  bench/overhead.cpp bench/product_ranks.cpp bench/ranks.cpp bench/shares.cpp bench/starpu_peer.cpp
  bench/stream.cpp bench/tbb_peer.cpp
  bench/topic_sweeps.cpp cli/documents.cpp cli/lda_browsing.cpp
  cli/cross_validation.cpp cli/gbdt_prediction.cpp cli/gbdt_training.cpp cli/pattern_part.cpp
  cli/bench.cpp cli/demo.cpp cli/gbdt.cpp cli/info.cpp cli/column_places.cpp cli/lda.cpp cli/main.cpp
  cli/product.cpp cli/sddmm.cpp cli/solve.cpp cli/spmm.cpp cli/tables.cpp cli/targets.cpp cli/trace.cpp
  cli/tune.cpp cli/loading.cpp)
target_link_libraries(convoy_commands PRIVATE convoy_tool_support convoy_trace_tools PkgConfig::STARPU)
target_sources(convoy_commands PRIVATE cli/simulate.cpp)
target_link_libraries(convoy_commands PRIVATE convoy_simulation)
set_source_files_properties(bench/starpu_peer.cpp cli/simulate.cpp
                            PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/runtime/src)
if(TBB_FOUND)
  target_compile_definitions(convoy_commands PRIVATE CONVOY_WITH_TBB)
  target_link_libraries(convoy_commands PRIVATE TBB::tbb)
endif()
set_source_files_properties(cli/bench.cpp cli/info.cpp cli/simulate.cpp cli/trace.cpp cli/tune.cpp
                            PROPERTIES COMPILE_OPTIONS -O0) # Never hot.
convoy_add_program(convoy USES convoy_commands KERNELS convoy_tiny_kernels EMULATED)
if(TARGET convoy_replay)
  add_dependencies(convoy convoy_replay convoy_simulated_runtime)
endif()
if(CONVOY_INSTALL)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(convoy PROPERTIES INSTALL_RPATH
                        "$ORIGIN/${to_libraries};$ORIGIN/${to_libraries}/convoy;${outside_folders}")
  add_dependencies(convoy convoy_c convoy_ipopt) # So that whoever has built the command can install.
  if(TARGET convoy_emulator)
    add_dependencies(convoy convoy_emulator convoy_counted)
  endif()
  install(TARGETS convoy EXPORT Convoy COMPONENT tools)
endif()

if(CONVOY_TESTS AND NOT CONVOY_SANITIZE)
  convoy_find_library(mumps dmumps_c.h dmumps_seq libmumps-seq-dev)
  convoy_find_library(graphblas GraphBLAS.h "" libgraphblas-dev) # Loaded when it is wanted.
  foreach(peer cholmod klu umfpack)
    convoy_find_library(${peer} ${peer}.h ${peer} libsuitesparse-dev)
  endforeach()
  add_library(convoy_peers STATIC
    bench/isolated_run.cpp bench/mumps_peer.cpp bench/pardiso_peer.cpp bench/peers_main.cpp
    bench/solver_bulk_comparison.cpp bench/solver_cpu_comparison.cpp bench/solver_problem.cpp
    bench/suitesparse_peers.cpp bench/child_process.cpp bench/mkl.cpp bench/product_peers.cpp
    bench/product_comparison.cpp bench/generate.cpp bench/growth.cpp bench/kept_figures.cpp
    bench/solver_indefinite_comparison.cpp
    bench/sampling_times.cpp bench/solver_phase_comparison.cpp bench/sweeps_on_request.cpp)
  target_link_libraries(convoy_peers
                        PRIVATE convoy_tool_support convoy::cholmod convoy::graphblas
                                convoy::klu
                                convoy::metis convoy::mumps convoy::umfpack PkgConfig::OPENBLAS
                                nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
  target_sources(convoy_peers PRIVATE bench/product_problems.cpp
                 $<$<BOOL:${CONVOY_WITH_CUDA}>:bench/product_gpu_comparison.cpp>)
  target_link_options(convoy_peers INTERFACE LINKER:--export-dynamic-symbol=mkl_serv_intel_cpu_true)
  if(CONVOY_WITH_CUDA)
    target_sources(convoy_peers PRIVATE bench/cudss_peer.cpp bench/cusolver_peer.cpp bench/launch_peer.cu
                                        bench/runtime_gpu.cpp
                                        bench/cusparse_peer.cpp bench/sddmm_gpu_comparison.cpp
                                        bench/gbdt_gpu.cpp bench/lda_gpu.cpp bench/solver_gpu_comparison.cpp)
    target_link_libraries(convoy_peers PRIVATE CUDA::cudart CUDA::cusolver CUDA::cusparse)
  endif()
  convoy_add_program(convoy-bench USES convoy_peers KERNELS convoy_tiny_kernels EMULATED)

  add_executable(tree-plan bench/tree_plan.cpp)
  target_include_directories(tree-plan PRIVATE ${PROJECT_SOURCE_DIR}/workloads/gbdt/src)
  target_link_libraries(tree-plan PRIVATE convoy_gbdt convoy_codelet_headers convoy_sparse_internals)

  find_package(OpenMP COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    add_executable(convoy-openmp bench/openmp_peers.cpp)
    target_link_libraries(convoy-openmp PRIVATE OpenMP::OpenMP_CXX)
  endif()
endif()
