find_package(Catch2 2 REQUIRED)

# The tests' own code is never hot, and Catch's macros are slow to optimise.
add_library(convoy_test_support INTERFACE)
target_include_directories(convoy_test_support INTERFACE .)
target_compile_options(convoy_test_support INTERFACE -O0)
target_link_libraries(convoy_test_support INTERFACE Catch2::Catch2 convoy_runtime)

add_library(convoy_test_main STATIC support/main.cpp)
target_link_libraries(convoy_test_main PRIVATE convoy_test_support)

add_library(convoy_test_readers STATIC fuzz/readers.cpp)
target_include_directories(convoy_test_readers PUBLIC .)
target_compile_options(convoy_test_readers PRIVATE -O0)
target_link_libraries(convoy_test_readers PRIVATE convoy_gbdt convoy_lda convoy_trace_tools ZLIB::ZLIB)
add_library(convoy_fuzz_target OBJECT fuzz/target.cpp)
target_link_libraries(convoy_fuzz_target PUBLIC convoy_test_readers)
if(CONVOY_SANITIZE MATCHES fuzzer)
  add_executable(convoy-fuzz)
  target_link_libraries(convoy-fuzz PRIVATE convoy_fuzz_target)
  target_link_options(convoy-fuzz PRIVATE -fsanitize=fuzzer)
endif()

add_library(convoy_test_cases OBJECT
  bindings/c_test.cpp
  codelets/bodies_agree_test.cpp
  codelets/dense_test.cpp
  codelets/frontal_cases.cpp
  codelets/gbdt_cases.cpp
  codelets/lda_cases.cpp
  codelets/refinement_cases.cpp
  codelets/sddmm_cases.cpp
  codelets/spgemm_cases.cpp
  fuzz/mutation_test.cpp
  runtime/aggregation_test.cpp
  runtime/block_pieces_test.cpp
  runtime/calling_thread_test.cpp
  runtime/checking_test.cpp
  runtime/compile_errors.cpp
  runtime/execution_test.cpp
  runtime/gpu_counts_test.cpp
  runtime/memory_test.cpp
  runtime/misuse_test.cpp
  runtime/overlap_test.cpp
  runtime/partition_test.cpp
  runtime/planning_test.cpp
  runtime/random_graph_test.cpp
  runtime/random_program.cpp
  runtime/ranks_test.cpp
  runtime/sharing_test.cpp
  runtime/stress_test.cpp
  runtime/team_test.cpp
  runtime/tensor_core_test.cpp
  runtime/tracing_test.cpp
  runtime/tree_test.cpp
  tools/command_test.cpp
  tools/gbdt_command_test.cpp
  tools/lda_command_test.cpp
  tools/sddmm_command_test.cpp
  tools/trace_advice_test.cpp
  tools/trace_analysis_test.cpp
  tools/trace_command_test.cpp
  tools/tune_test.cpp
  workloads/gbdt/booster_test.cpp
  workloads/gbdt/features_test.cpp
  workloads/gbdt/files_test.cpp
  workloads/gbdt/losses_test.cpp
  workloads/gbdt/uses_test.cpp
  workloads/gbdt/splits_test.cpp
  workloads/io/corpus_files_test.cpp
  workloads/io/graph_files_test.cpp
  workloads/io/gzip_test.cpp
  workloads/io/matrix_files_test.cpp
  workloads/io/other_formats_test.cpp
  workloads/io/table_files_test.cpp
  workloads/io/text_corpus_test.cpp
  workloads/lda/browsing_test.cpp
  workloads/lda/continuing_test.cpp
  workloads/lda/model_test.cpp
  workloads/lda/sampler_test.cpp
  workloads/sddmm/sddmm_test.cpp
  workloads/sddmm/segment_order_test.cpp
  workloads/sddmm/sparse_plan_test.cpp
  workloads/solver/analysis_test.cpp
  workloads/solver/answers_test.cpp
  workloads/solver/blocks_test.cpp
  workloads/solver/delayed_pivots_test.cpp
  workloads/solver/features_test.cpp
  workloads/solver/hard_matrices_test.cpp
  workloads/solver/lapack_test.cpp
  workloads/solver/solver_test.cpp
  workloads/solver/tasks_test.cpp
  workloads/spgemm/spgemm_test.cpp)
target_include_directories(convoy_test_cases PRIVATE ${PROJECT_SOURCE_DIR}/workloads/solver/src)
set_source_files_properties(workloads/sddmm/segment_order_test.cpp PROPERTIES
                            INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/workloads/sddmm/src)
target_link_libraries(convoy_test_cases
  PUBLIC convoy_c convoy_codelet_headers convoy_starpu convoy_test_readers convoy_tool_support
         convoy_trace_tools PkgConfig::HIGHWAY PkgConfig::LIBZIP ZLIB::ZLIB
  PRIVATE convoy_test_support convoy_runtime_internals nlohmann_json::nlohmann_json)
target_link_libraries(convoy_test_cases PUBLIC PkgConfig::OPENBLAS)
if(CONVOY_WITH_CUDA)
  target_sources(convoy_test_cases PRIVATE workloads/gbdt/on_gpu_test.cpp workloads/solver/gpu_memory_test.cpp)
  target_link_libraries(convoy_test_cases PUBLIC CUDA::cudart)
endif()

add_library(convoy_solver_test_matrices STATIC workloads/solver/matrices.cpp)
target_link_libraries(convoy_solver_test_matrices PUBLIC convoy_solver convoy_io convoy_tool_support
                      PRIVATE convoy_test_support)
target_link_libraries(convoy_test_cases PUBLIC convoy_solver_test_matrices)
# Its oracles do real arithmetic.
set_source_files_properties(workloads/solver/matrices.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_library(convoy_test_headers INTERFACE)
target_include_directories(convoy_test_headers INTERFACE .)
convoy_add_kernels(convoy_test_kernels SOURCES runtime/gpu_kinds.cu runtime/kinds.cu runtime/tree_kinds.cu
                   runtime/block_pieces.cu
                   workloads/resident_kinds.cu
                   USES convoy_test_headers)
convoy_add_program(convoy-tests USES convoy_test_cases convoy_test_main
                   KERNELS convoy_tiny_kernels convoy_test_kernels EMULATED)

set(patience 300)
set(is_sanitized 0) # For generator expressions, which a list of sanitizers would break.
if(CONVOY_SANITIZE)
  set(patience 1200)
  set(is_sanitized 1)
endif()

# Each test has a StarPU home of its own, since two that calibrate at once would read half a file.
function(convoy_test name)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${patience} SKIP_RETURN_CODE 77
    ENVIRONMENT "STARPU_HOME=${CMAKE_CURRENT_BINARY_DIR}/homes/${name};STARPU_WORKERS_NOBIND=1")
  if(CONVOY_SANITIZE MATCHES address AND name MATCHES "^(ranks|plugin)")
    set(known suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/mpi_leaks.supp:print_suppressions=0)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT LSAN_OPTIONS=${known}:malloc_context_size=2)
  endif()
endfunction()

foreach(group aggregation api checking command gbdt io kinds lda memory random sddmm solver spgemm trace)
  convoy_test(cpu.${group} convoy-tests "[${group}]~[gpu]")
endforeach()
set_property(TEST cpu.command APPEND PROPERTY ENVIRONMENT CONVOY_PROGRAM=$<TARGET_FILE:convoy>)
# ASan would hold back more freed memory than this test allows.
set_property(TEST cpu.memory PROPERTY ENVIRONMENT_MODIFICATION
             ASAN_OPTIONS=string_append::quarantine_size_mb=4)

convoy_test(cpu.stored convoy-tests "[stored]")
set_tests_properties(cpu.stored PROPERTIES WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

convoy_test(example.first_tasks first_tasks)
set_tests_properties(example.first_tasks PROPERTIES PASS_REGULAR_EXPRESSION "(^|\n)2000000\n")
foreach(name adaptive attention cholesky gpu_bodies gpu_tasks multigrid own_policy plain_starpu ratings reduction replay
             solve solve_c solve_fortran stencil topics trees)
  if(TARGET ${name})
    convoy_test(example.${name} ${name})
  endif()
endforeach()
convoy_test(example.slow_sweep slow_sweep mended)

set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(launch ${PROJECT_SOURCE_DIR}/tools/bench/launch ${MPIEXEC_EXECUTABLE})
convoy_test(plugin ${here}/tools/plugin_test.sh $<TARGET_FILE:convoy> $<TARGET_FILE:halve>
            $<$<BOOL:${CONVOY_WITH_MPI}>:${MPIEXEC_EXECUTABLE}>)
convoy_test(layering ${here}/runtime/layering_test.sh ${PROJECT_SOURCE_DIR}/runtime/src)
convoy_test(manual python3 ${here}/tools/manual_test.py $<TARGET_FILE:convoy>)
convoy_test(targets python3 -B ${here}/tools/targets_test.py)
convoy_test(report ${here}/report/report_test.sh $<TARGET_FILE:convoy> $<TARGET_FILE:reduction>)
convoy_test(report.topics ${here}/report/topics_test.sh $<TARGET_FILE:convoy>)

convoy_test(signals ${here}/tools/signals_test.sh $<TARGET_FILE:convoy>
            $<$<BOOL:${CONVOY_WITH_MPI}>:${MPIEXEC_EXECUTABLE}>)
convoy_test(outputs ${here}/tools/outputs_test.sh $<TARGET_FILE:convoy>)
convoy_test(clashes ${here}/tools/clashes_test.sh $<TARGET_FILE:convoy>)
convoy_test(terminal python3 -B ${here}/tools/terminal_test.py $<TARGET_FILE:convoy>)
convoy_test(stored ${here}/tools/stored_test.sh $<TARGET_FILE:convoy>)

if(NOT CONVOY_SANITIZE)
  convoy_test(limits ${here}/tools/limits_test.sh $<TARGET_FILE:convoy>)
  convoy_test(package.install ${here}/package/install_test.sh ${PROJECT_BINARY_DIR} ${STARPU_PREFIX})
  convoy_test(package.archives ${here}/package/archives_test.sh ${PROJECT_BINARY_DIR} ${STARPU_PREFIX})
  set(same_options -DCONVOY_WERROR=${CONVOY_WERROR} -DCONVOY_CUDA=${CONVOY_CUDA}
                   -DCUDAToolkit_ROOT=${CUDAToolkit_ROOT})
  convoy_test(package.fetch ${here}/package/fetch_test.sh ${same_options})
  convoy_test(package.python ${here}/package/python_test.sh $<TARGET_FILE:convoy> ${same_options})
  set_tests_properties(package.fetch package.python PROPERTIES TIMEOUT 900 COST 100)
  set_property(TEST package.fetch package.python APPEND PROPERTY ENVIRONMENT
               PKG_CONFIG_PATH=${STARPU_LIBDIR}/pkgconfig CXX=${CMAKE_CXX_COMPILER})
  if(CONVOY_WITH_MPI)
    string(JOIN : launcher ${launch})
    set_property(TEST package.python APPEND PROPERTY ENVIRONMENT CONVOY_LAUNCHER=${launcher})
  endif()
endif()

add_executable(convoy-start-tests runtime/start_test.cpp)
target_link_libraries(convoy-start-tests
                      PRIVATE convoy_test_main convoy_test_support convoy_runtime_internals)
convoy_test(cpu.start convoy-start-tests "[start]")
if(NOT CONVOY_SANITIZE)
  convoy_test(cramped ${here}/tools/cramped_test.sh $<TARGET_FILE:convoy> $<TARGET_FILE:multigrid>)
endif()

if(CONVOY_WITH_CUDA)
  if(EXISTS ${STARPU_LIBDIR}/optional AND NOT CONVOY_SANITIZE)
    convoy_test(without_cuda ${here}/tools/without_cuda_test.sh $<TARGET_FILE:convoy>
                $<TARGET_FILE:gpu_tasks>)
  endif()
  include(emulator/tests.cmake)
  include(counted/tests.cmake)
  include(machine_code/tests.cmake)
endif()

include(runtime/collectives.cmake)
include(runtime/loops.cmake)
include(workloads/io/parts.cmake)
include(workloads/spgemm/algebra.cmake)
include(workloads/spgemm/sharing.cmake)
include(simulate/tests.cmake)
include(hosts/tests.cmake)
include(workloads/gbdt/ranks.cmake)
include(workloads/lda/ranks.cmake)
include(workloads/solver/ranks.cmake)

if(CONVOY_WITH_MPI AND NOT CONVOY_SANITIZE)
  add_library(failing_mpi MODULE runtime/failing_mpi.cpp)
  target_link_libraries(failing_mpi PRIVATE MPI::MPI_CXX)
  convoy_test(ranks.mpi_faults ${here}/tools/mpi_faults_test.sh ${MPIEXEC_EXECUTABLE}
              $<TARGET_FILE:stencil> $<TARGET_FILE:failing_mpi>
              $<$<BOOL:${starpu_is_ours}>:${STARPU_PREFIX}>)
endif()

if(CONVOY_WITH_MPI)
  foreach(ranks 1 2 3 4)
    convoy_test(ranks.${ranks} ${launch} ${ranks} $<TARGET_FILE:convoy-tests> "[ranks]~[gpu]")
    set_tests_properties(ranks.${ranks} PROPERTIES PROCESSORS ${ranks})
    if(CONVOY_WITH_CUDA)
      # Emulated GPUs spin, so many ranks of them are slow. These three meet other counts on cores.
      set(cases "[ranks][gpu]")
      if(NOT ranks EQUAL 2)
        string(APPEND cases "~[gbdt]~[lda]~[sddmm]")
      endif()
      convoy_test(ranks.${ranks}.emulated ${launch} ${ranks} $<TARGET_FILE:convoy-tests-emulated> ${cases})
      set_tests_properties(ranks.${ranks}.emulated PROPERTIES PROCESSORS ${ranks})
    endif()
  endforeach()

  convoy_test(ranks.no_room ${launch} 2 $<TARGET_FILE:convoy-tests> "[no-room]")
  set_tests_properties(ranks.no_room PROPERTIES PASS_REGULAR_EXPRESSION "out of memory for a message")
  convoy_test(ranks.example ${launch} 3 $<TARGET_FILE:stencil>)
  add_executable(own-communicator runtime/own_communicator.cpp)
  target_link_libraries(own-communicator PRIVATE Convoy::runtime MPI::MPI_CXX)
  convoy_test(ranks.own_communicator ${launch} 3 $<TARGET_FILE:own-communicator>)
  add_executable(endings runtime/endings.cpp)
  target_link_libraries(endings PRIVATE Convoy::runtime Threads::Threads)
  convoy_test(ranks.endings ${here}/runtime/endings_test.sh
              ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:endings> $<TARGET_FILE:convoy>)
  set_tests_properties(ranks.endings PROPERTIES PROCESSORS 2)
  foreach(script launch same_inputs two_hosts)
    convoy_test(ranks.${script} ${here}/tools/${script}_test.sh
                ${MPIEXEC_EXECUTABLE} $<TARGET_FILE:convoy>)
    set_tests_properties(ranks.${script} PROPERTIES PROCESSORS 2)
  endforeach()
endif()

set(number 0)
foreach(words "read-only|returns a const value" "takes a Piece of its element type"
              "one argument for each parameter" "is a plain value" "not pointers"
              "span of pieces of its element type" "must be trivially copyable" "spans or views"
              "is const and would be changed" "one operand for each parameter" "none may be auto"
              "only plain values" "index first")
  math(EXPR number "${number} + 1")
  add_test(NAME compile_error.${number}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DMISUSE=${number}
                   -I${PROJECT_SOURCE_DIR}/runtime/include
                   ${here}/runtime/compile_errors.cpp)
  set_tests_properties(compile_error.${number} PROPERTIES PASS_REGULAR_EXPRESSION "error[^\n]*(${words})")
endforeach()
