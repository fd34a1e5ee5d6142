convoy_add_library(c INCLUDE c/include
  SOURCES c/matrix.cpp c/product.cpp c/runtime.cpp c/solver.cpp
  PRIVATE convoy_solver convoy_spgemm convoy_sparse_internals)
target_compile_options(convoy_c PRIVATE -O2)

set(Convoy_FORTRAN_MODULE ${CMAKE_CURRENT_SOURCE_DIR}/c/include/convoy/convoy.f90 CACHE INTERNAL "")

if(SKBUILD)
  add_subdirectory(python)
endif()
if(CONVOY_TOOLS OR CONVOY_TESTS OR NOT SKBUILD) # Not for the wheel.
  include(hosts/adapters.cmake)
endif()
