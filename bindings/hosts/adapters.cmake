# The adapters for PETSc, Eigen and Ipopt. None of the three is needed here.

convoy_add_library(hosted INCLUDE hosts/include SOURCES hosts/hosted_solver.cpp PUBLIC convoy_solver)
target_compile_options(convoy_hosted PRIVATE -O1)
# Hosts unload their plug-ins, and the workers would be left without their code.
target_link_options(convoy_hosted PRIVATE LINKER:-z,nodelete)

add_library(convoy_eigen INTERFACE)
add_library(Convoy::eigen ALIAS convoy_eigen)
set_target_properties(convoy_eigen PROPERTIES EXPORT_NAME eigen)
target_include_directories(convoy_eigen INTERFACE
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/eigen/include>)
target_link_libraries(convoy_eigen INTERFACE convoy_hosted)

# Before 3.14, Ipopt loads no other name. In a folder of its own it hides no real HSL.
add_library(convoy_ipopt MODULE ipopt/ma97.cpp)
target_link_libraries(convoy_ipopt PRIVATE convoy_hosted)
set_target_properties(convoy_ipopt PROPERTIES OUTPUT_NAME hsl CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/convoy/ipopt
                      INSTALL_RPATH $ORIGIN/../..)

if(CONVOY_INSTALL)
  install(TARGETS convoy_eigen EXPORT Convoy)
  install(DIRECTORY eigen/include/ TYPE INCLUDE COMPONENT development)
  install(TARGETS convoy_ipopt LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/convoy/ipopt
          COMPONENT libraries)
  # This one fits only the PETSc that it is compiled for, so its users compile it.
  install(DIRECTORY petsc DESTINATION ${CMAKE_INSTALL_DATADIR}/convoy COMPONENT development)
endif()
