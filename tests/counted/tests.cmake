set(counted ${PROJECT_SOURCE_DIR}/tools/gauges/counted)
add_executable(convoy-counted ${counted}/command_gauge.cpp ${counted}/floor_figures.cpp)
target_compile_options(convoy-counted PRIVATE -O0) # Never hot.
target_link_libraries(convoy-counted PRIVATE convoy_commands convoy_counted_card convoy_tiny_kernels
                      convoy_tool_support CUDA::cudart nlohmann_json::nlohmann_json)
# StarPU must find the stand-in's CUDA functions in the program before the real ones.
set_target_properties(convoy-counted PROPERTIES ENABLE_EXPORTS ON)

convoy_add_kernels(convoy_counted_test_kernels SOURCES counted/kinds.cu USES convoy_test_headers)
add_executable(convoy-tests-counted counted/floor_test.cpp counted/placement_test.cpp)
target_link_libraries(convoy-tests-counted PRIVATE convoy_counted_card convoy_counted_test_kernels
                                                   convoy_test_main convoy_test_support CUDA::cudart)
set_target_properties(convoy-tests-counted PROPERTIES ENABLE_EXPORTS ON)

convoy_test(counted.floor convoy-tests-counted "[floor]")
convoy_test(counted.placement convoy-tests-counted "[placement]")
set(launcher "")
if(CONVOY_WITH_MPI)
  set(launcher ${launch})
endif()
convoy_test(counted.commands python3 -B ${here}/counted/commands_test.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
            ${launcher})
convoy_test(counted.product python3 -B ${here}/counted/product_budget_test.py $<TARGET_FILE:convoy-counted>)
if(NOT CONVOY_SANITIZE)
  convoy_test(counted.solver python3 -B ${here}/counted/solver_budget_test.py $<TARGET_FILE:convoy-counted>)
  set_tests_properties(counted.solver PROPERTIES PROCESSORS 2 TIMEOUT 900)
endif()
