# A small program of their own, since sixteen ranks of it run at once.
add_library(convoy_sharing_cases OBJECT workloads/spgemm/sharing_test.cpp)
target_link_libraries(convoy_sharing_cases PUBLIC convoy_tool_support PRIVATE convoy_test_support)
convoy_add_program(convoy-sharing-tests USES convoy_sharing_cases convoy_test_main EMULATED)
if(CONVOY_WITH_MPI)
  foreach(ranks 7 16)
    convoy_test(ranks.sharing.${ranks} ${launch} ${ranks} $<TARGET_FILE:convoy-sharing-tests> "~[gpu]")
    set_tests_properties(ranks.sharing.${ranks} PROPERTIES PROCESSORS 2)
  endforeach()
  # A sanitizer needs more memory than any cap allows.
  convoy_test(ranks.product_files ${here}/tools/products_on_ranks_test.sh ${MPIEXEC_EXECUTABLE}
              $<TARGET_FILE:convoy> $<$<NOT:${is_sanitized}>:capped>)
  set_tests_properties(ranks.product_files PROPERTIES PROCESSORS 2)
  if(CONVOY_WITH_CUDA)
    convoy_test(ranks.sharing.emulated ${launch} 3 $<TARGET_FILE:convoy-sharing-tests-emulated> "[gpu]")
    set_tests_properties(ranks.sharing.emulated PROPERTIES PROCESSORS 2)
  endif()
endif()
