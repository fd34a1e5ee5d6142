# The tests on emulated GPUs, and the same on a real one.

add_subdirectory(emulator)
foreach(group aggregation api checking gbdt kinds lda random sddmm solver spgemm trace)
  convoy_test(emulated.${group} convoy-tests-emulated "[${group}][gpu]")
endforeach()
convoy_test(emulated.planted_bugs convoy-emulator-tests)
convoy_test(emulated.command convoy-tests "[command-gpu]")
set_property(TEST emulated.command APPEND PROPERTY ENVIRONMENT
             CONVOY_PROGRAM=$<TARGET_FILE:convoy-emulated>)
if(NOT CONVOY_SANITIZE)
  convoy_test(bundle ${here}/tools/bundle_test.sh ${PROJECT_BINARY_DIR} ${STARPU_PREFIX})
endif()
convoy_test(real_gpu convoy-tests --needs-gpu "[gpu]")

if(TARGET gpu_bodies-emulated)
  convoy_test(emulated.twin gpu_bodies-emulated)
  convoy_test(counted.twin gpu_bodies-counted)
  set_tests_properties(emulated.twin PROPERTIES PASS_REGULAR_EXPRESSION "right, with [1-9]")
  set_tests_properties(counted.twin PROPERTIES PASS_REGULAR_EXPRESSION " 1 +40 [^\n]* sum_before\n")
endif()

add_executable(convoy-gpu-start-tests emulator/gpu_start_test.cpp)
target_link_libraries(convoy-gpu-start-tests
  PRIVATE convoy_test_main convoy_test_support convoy_starpu convoy_emulated_card CUDA::cudart
          convoy_runtime_kernels_emulated convoy_test_kernels_emulated)
set_target_properties(convoy-gpu-start-tests PROPERTIES ENABLE_EXPORTS ON)
convoy_test(emulated.start convoy-gpu-start-tests "[start]")
if(CONVOY_WITH_MPI)
  convoy_test(ranks.start.emulated ${launch} 2 $<TARGET_FILE:convoy-gpu-start-tests> "[start-ranks]")
endif()

add_executable(gpu-endings runtime/gpu_endings.cpp)
target_include_directories(gpu-endings PRIVATE .)
target_link_libraries(gpu-endings PRIVATE convoy_runtime convoy_emulated_card CUDA::cudart
                      convoy_runtime_kernels_emulated convoy_test_kernels_emulated)
set_target_properties(gpu-endings PROPERTIES ENABLE_EXPORTS ON)
foreach(way returns exits task-exits)
  convoy_test(emulated.endings.${way} gpu-endings ${way})
  set_tests_properties(emulated.endings.${way} PROPERTIES PASS_REGULAR_EXPRESSION "counted 3")
endforeach()
if(CONVOY_WITH_MPI)
  convoy_test(ranks.endings.emulated ${launch} 2 $<TARGET_FILE:gpu-endings> exits)
endif()

if(CONVOY_WATCH_KERNELS)
  add_library(convoy_traffic_test OBJECT codelets/traffic_test.cpp workloads/sddmm/sectors_test.cpp)
  target_link_libraries(convoy_traffic_test PRIVATE convoy_test_support convoy_codelet_headers
                                                    convoy_gauge_headers convoy_tool_support fmt::fmt)
  target_link_libraries(convoy-tests-emulated PRIVATE convoy_traffic_test)
  convoy_test(emulated.traffic convoy-tests-emulated "[traffic]")
  set_tests_properties(emulated.traffic PROPERTIES WORKING_DIRECTORY ${here})
endif()
