target_sources(convoy_test_cases PRIVATE workloads/spgemm/algebra_test.cpp
                                         workloads/spgemm/core_rows_test.cpp)
if(TARGET convoy-bench)
  # The benchmark fails if its peer's result differs, and names a peer that could not be run.
  convoy_test(graphblas convoy-bench spgemm rmat:9+triangles rmat:9+pairs star:500+masked
              rmat:8+complement+plus-pair 5-point:30+min-plus 27-point:6+complement+min-plus
              rmat:8+masked+or-and)
  set_tests_properties(graphblas PROPERTIES FAIL_REGULAR_EXPRESSION "GraphBLAS:")
endif()
