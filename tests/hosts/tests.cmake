# The adapters, each in its real host. A host that is missing loses only its own tests.

set(host_problems ${PROJECT_SOURCE_DIR}/tools/bench/hosts)
set(against_mumps python3 -B ${here}/hosts/against_mumps_test.py ${PROJECT_BINARY_DIR})
set(from_package "")

find_package(Eigen3 QUIET NO_MODULE)
if(TARGET Eigen3::Eigen)
  add_executable(eigen-test hosts/eigen_test.cpp)
  target_link_libraries(eigen-test PRIVATE Convoy::eigen Eigen3::Eigen convoy_test_main
                                           convoy_test_support Threads::Threads)
  target_compile_options(eigen-test PRIVATE -UNDEBUG) # Eigen's own checks.
  convoy_test(hosts.eigen eigen-test "*")
  list(APPEND from_package eigen)
endif()
if(CONVOY_SANITIZE) # The other two leak.
  return()
endif()

pkg_check_modules(IPOPT QUIET IMPORTED_TARGET ipopt)
if(IPOPT_FOUND)
  add_executable(ipopt-problems ${host_problems}/ipopt_models.cpp ${host_problems}/ipopt_problems.cpp)
  target_link_libraries(ipopt-problems PRIVATE PkgConfig::IPOPT)
  convoy_test(hosts.ipopt ${against_mumps} Ipopt)
  list(APPEND from_package ipopt)
endif()

pkg_check_modules(PETSC QUIET IMPORTED_TARGET PETSc>=3.18)
if(PETSC_FOUND AND CONVOY_WITH_MPI)
  include(CheckIncludeFileCXX)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::PETSC MPI::MPI_CXX)
  check_include_file_cxx(petscsys.h CONVOY_PETSC_HAS_OUR_MPI) # It refuses any but its own.
  unset(CMAKE_REQUIRED_LIBRARIES)
endif()
if(PETSC_FOUND AND CONVOY_WITH_MPI AND CONVOY_PETSC_HAS_OUR_MPI)
  add_subdirectory(${PROJECT_SOURCE_DIR}/bindings/petsc petsc)
  set_target_properties(convoy_petsc PROPERTIES
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/convoy/petsc)
  add_executable(petsc-problems ${host_problems}/petsc_problems.cpp)
  add_executable(petsc-test hosts/petsc_test.cpp)
  foreach(program petsc-problems petsc-test)
    target_link_libraries(${program} PRIVATE PkgConfig::PETSC MPI::MPI_CXX)
    target_compile_options(${program} PRIVATE -O0)
  endforeach()
  set(plugin $<TARGET_FILE:convoy_petsc>)
  set(program $<TARGET_FILE:petsc-test>)
  convoy_test(hosts.petsc.alone ${launch} 1 ${program} "on one rank" -dll_append ${plugin})
  convoy_test(hosts.petsc.gathered ${launch} 3 ${program} "gathered on" -dll_append ${plugin})
  convoy_test(hosts.petsc.distributed
              ${launch} 3 env LD_PRELOAD=${plugin} ${program} "distributed over 3 ranks")
  convoy_test(hosts.petsc.problems ${against_mumps} Petsc)
  set_tests_properties(hosts.petsc.gathered hosts.petsc.distributed hosts.petsc.problems
                       PROPERTIES PROCESSORS 2)
  list(APPEND from_package petsc)
endif()

if(from_package)
  convoy_test(hosts.package ${here}/hosts/package_test.sh ${PROJECT_BINARY_DIR} ${STARPU_PREFIX}
              ${from_package})
endif()
