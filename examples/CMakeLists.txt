# The examples build with Convoy, and also on their own against an installed one.
cmake_minimum_required(VERSION 3.25)
project(ConvoyExamples LANGUAGES C CXX)
if(PROJECT_IS_TOP_LEVEL)
  find_package(Convoy REQUIRED)
endif()

function(add_example name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE Convoy::runtime ${ARGN})
endfunction()

foreach(name first_tasks reduction cholesky replay adaptive stencil own_policy slow_sweep divisors
             own_share parts tree_sum)
  add_example(${name})
endforeach()
add_example(plain_starpu Convoy::starpu)
add_example(multigrid Convoy::solver Convoy::spgemm)
add_example(attention Convoy::sddmm)
add_example(ratings Convoy::sddmm)
add_example(topics Convoy::lda)
add_example(trees Convoy::gbdt)

add_executable(solve solve.cpp)
target_link_libraries(solve PRIVATE Convoy::solver)

add_executable(gpu_tasks gpu_tasks.cpp)
convoy_task_kinds(gpu_tasks HEADER scale.hpp KINDS Scale)

add_executable(heat heat.cpp)
convoy_task_kinds(heat HEADER heat.hpp KINDS StartPlane RelaxPlane)

add_executable(first_loop)
convoy_gpu_sources(first_loop first_loop.cpp)

foreach(name conjugate_gradients triangular_solve breadth_first_search)
  add_executable(${name})
  convoy_gpu_sources(${name} ${name}.cpp)
endforeach()

add_executable(coarse_solve)
target_link_libraries(coarse_solve PRIVATE Convoy::solver Convoy::spgemm)
convoy_gpu_sources(coarse_solve coarse_solve.cpp)

convoy_add_plugin(halve plugin.cpp)
convoy_task_kinds(halve HEADER scale.hpp KINDS Scale)

add_executable(gpu_bodies gpu_bodies.cpp)
convoy_task_kinds(gpu_bodies HEADER bodies.hpp KINDS CountHead SumColumn SumBefore)
convoy_add_gpu_twins(gpu_bodies)

find_package(Eigen3 QUIET NO_MODULE)
if(TARGET Eigen3::Eigen)
  add_executable(eigen_heat eigen_heat.cpp)
  target_link_libraries(eigen_heat PRIVATE Convoy::eigen Eigen3::Eigen)
endif()

add_executable(solve_c solve.c)
target_link_libraries(solve_c PRIVATE Convoy::c)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(solve_fortran solve.f90 ${Convoy_FORTRAN_MODULE})
  target_link_libraries(solve_fortran PRIVATE Convoy::c)
  add_executable(own_rows own_rows.f90 ${Convoy_FORTRAN_MODULE})
  target_link_libraries(own_rows PRIVATE Convoy::c)
  set_target_properties(own_rows PROPERTIES Fortran_MODULE_DIRECTORY own_rows_modules)
endif()
