cmake_minimum_required(VERSION 3.25)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
endif()

project(Convoy VERSION 0.1.0 LANGUAGES CXX)

option(CONVOY_CUDA "Build for GPUs where the CUDA Toolkit is found" ON)
option(CONVOY_TESTS "Build the tests, the emulator and the benchmarks against peers" OFF)
option(CONVOY_WERROR "Treat warnings as errors" OFF)
set(CONVOY_SANITIZE "" CACHE STRING "Sanitizers for host code, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow>")
if(CONVOY_WERROR)
  set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
endif()
if(CONVOY_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${CONVOY_SANITIZE};-g1>")
  add_link_options(-fsanitize=${CONVOY_SANITIZE})
endif()

include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/Kernels.cmake)

set(workload_kernels convoy_frontal_kernels convoy_gbdt_kernels convoy_lda_kernels
    convoy_sddmm_kernels convoy_spgemm_kernels)

add_subdirectory(runtime)
add_subdirectory(codelets)
add_subdirectory(workloads)
add_subdirectory(tools)
add_subdirectory(examples)
if(CONVOY_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
