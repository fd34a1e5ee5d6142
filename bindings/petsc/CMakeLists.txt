# libconvoy_petsc.so, for the PETSc that PETSC_DIR and PETSC_ARCH name, or else that pkg-config finds.
cmake_minimum_required(VERSION 3.25)
project(ConvoyPetsc LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  find_package(Convoy REQUIRED COMPONENTS hosted)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
  find_package(PkgConfig REQUIRED)
  if(DEFINED ENV{PETSC_DIR})
    # With no other place to look, so that a wrong folder cannot give the system's PETSc.
    set(ENV{PKG_CONFIG_PATH} "")
    set(ENV{PKG_CONFIG_LIBDIR} $ENV{PETSC_DIR}/$ENV{PETSC_ARCH}/lib/pkgconfig)
  endif()
  pkg_check_modules(PETSC REQUIRED IMPORTED_TARGET PETSc>=3.18)
endif()

add_library(convoy_petsc MODULE factor_matrix.cpp options.cpp own_rows.cpp plugin.cpp row_solver.cpp
                                runtimes.cpp solve_failures.cpp waiting_cores.cpp)
target_link_libraries(convoy_petsc PRIVATE Convoy::hosted PkgConfig::PETSC MPI::MPI_CXX)
set_target_properties(convoy_petsc PROPERTIES CXX_VISIBILITY_PRESET hidden)
