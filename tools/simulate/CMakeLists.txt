# `convoy simulate`. The command links convoy_simulation, which loads the two modules below.
add_library(convoy_simulation STATIC cluster.cpp figures.cpp modules.cpp planning.cpp post.cpp
                                     simulator.cpp summary.cpp trace.cpp)
target_include_directories(convoy_simulation PUBLIC ..)
target_link_libraries(convoy_simulation PUBLIC convoy_command
                      PRIVATE convoy_io convoy_runtime_internals convoy_support fmt::fmt
                              nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_source_files_properties(cluster.cpp modules.cpp planning.cpp simulator.cpp summary.cpp
                            PROPERTIES COMPILE_OPTIONS -O0) # Never hot.

pkg_check_modules(SIMGRID QUIET IMPORTED_TARGET simgrid)
if(CONVOY_SANITIZE) # Nothing may be loaded before a sanitizer's own library.
  return()
endif()
if(NOT SIMGRID_FOUND)
  set(missing "SimGrid was not found. Debian's package is libsimgrid-dev.")
  if(CONVOY_TESTS)
    message(FATAL_ERROR ${missing})
  endif()
  message(NOTICE "Convoy is built without its simulator: ${missing}")
  return()
endif()

add_library(convoy_replay MODULE replay.cpp)
target_link_libraries(convoy_replay PRIVATE convoy_headers PkgConfig::SIMGRID)

# The runtime's own objects, less those for which ranks/ has stand-ins.
set(replaced "mpi/(binding|mpi_lifetime|without_mpi|world)"
             "starpu/(cuda_groups|host_work|jobs|landing|lending|messenger|residency|session|without_messenger)")
list(JOIN replaced | replaced)
add_library(convoy_simulated_runtime MODULE
  "$<FILTER:$<TARGET_OBJECTS:convoy_runtime>,EXCLUDE,/src/(${replaced})[.]cpp>"
  $<$<BOOL:${CONVOY_WITH_CUDA}>:$<TARGET_OBJECTS:convoy_probe_kernel>>
  ../gauges/counted/floor.cpp post.cpp ranks/batch_time.cpp ranks/bodies.cpp ranks/dispatch.cpp
  ranks/executor.cpp ranks/memories.cpp ranks/observer.cpp ranks/plan_writer.cpp ranks/rank.cpp
  ranks/start.cpp ranks/world.cpp)
get_target_property(libraries convoy_runtime LINK_LIBRARIES)
list(FILTER libraries EXCLUDE REGEX MPI)
target_link_libraries(convoy_simulated_runtime PRIVATE ${libraries} convoy_headers fmt::fmt)
target_include_directories(convoy_simulated_runtime PRIVATE ../command/include ../gauges)
target_link_options(convoy_simulated_runtime PRIVATE LINKER:--no-undefined
                    LINKER:-soname,$<TARGET_SONAME_FILE_NAME:convoy_runtime>)
add_dependencies(convoy_simulated_runtime convoy_runtime)

foreach(name replay simulated_runtime)
  target_include_directories(convoy_${name} PRIVATE ..)
  target_compile_options(convoy_${name} PRIVATE -O1)
  set_target_properties(convoy_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX "" NO_SONAME ON
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/convoy
                        INSTALL_RPATH "$ORIGIN;${outside_folders}")
  if(CONVOY_INSTALL)
    install(TARGETS convoy_${name} DESTINATION ${CMAKE_INSTALL_LIBDIR}/convoy COMPONENT tools)
  endif()
endforeach()
