# A small program of their own, since many ranks of it run at once.
add_library(convoy_solver_rank_cases OBJECT workloads/solver/row_blocks_test.cpp
            workloads/solver/triangles_test.cpp bindings/c_row_blocks_test.cpp)
target_include_directories(convoy_solver_rank_cases PRIVATE ${PROJECT_SOURCE_DIR}/workloads/solver/src)
target_link_libraries(convoy_solver_rank_cases PUBLIC convoy_solver_test_matrices convoy_c PRIVATE convoy_test_support)
convoy_add_program(convoy-solver-rank-tests USES convoy_solver_rank_cases convoy_test_main EMULATED)
convoy_test(cpu.solver_rows convoy-solver-rank-tests "[alone],[triangles]~[gpu]")
if(CONVOY_WITH_MPI)
  set(program $<TARGET_FILE:convoy-solver-rank-tests>)
  convoy_test(ranks.solver_rows.3 ${launch} 3 ${program} "~[gpu]~[alone]")
  convoy_test(ranks.solver_rows.7 ${launch} 7 ${program} "[many]")
  set_tests_properties(ranks.solver_rows.3 ranks.solver_rows.7 PROPERTIES PROCESSORS 2)
  if(TARGET own_rows)
    convoy_test(ranks.solver_rows.fortran ${launch} 2 $<TARGET_FILE:own_rows>)
    set_tests_properties(ranks.solver_rows.fortran PROPERTIES PASS_REGULAR_EXPRESSION "from 101 of 200")
  endif()
  # A sanitizer needs more memory than any cap allows.
  convoy_test(ranks.solver_files ${CMAKE_COMMAND} -E env PYTHONPATH=${here}/counted
              python3 -B ${here}/tools/solve_on_ranks_test.py $<TARGET_FILE:convoy> ${launch} Files
              $<$<NOT:${is_sanitized}>:Capped> $<$<TARGET_EXISTS:convoy_replay>:Counts>)
  set_tests_properties(ranks.solver_files PROPERTIES PROCESSORS 2)
  if(CONVOY_WITH_CUDA)
    convoy_test(ranks.solver_rows.emulated ${launch} 2 $<TARGET_FILE:convoy-solver-rank-tests-emulated> "[gpu]")
    set_tests_properties(ranks.solver_rows.emulated PROPERTIES PROCESSORS 2)
  endif()
endif()
