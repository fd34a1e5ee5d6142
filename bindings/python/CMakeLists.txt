find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

# These two are for nanobind's own source.
set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
add_compile_options(-Wno-shadow)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS NB_DOMAIN convoy
  core/dlpack.cpp
  core/gbdt.cpp
  core/lda.cpp
  core/linalg.cpp
  core/module.cpp
  core/sddmm.cpp
  core/session.cpp
  core/sparse_plan.cpp
  core/spgemm.cpp)
set_target_properties(_core PROPERTIES COMPILE_WARNING_AS_ERROR ${CONVOY_WERROR})
target_link_libraries(_core PRIVATE convoy_gbdt convoy_lda convoy_sddmm convoy_solver convoy_spgemm
                                    convoy_support ${CMAKE_DL_LIBS})
if(CONVOY_WITH_CUDA)
  target_link_libraries(_core PRIVATE convoy::cudart)
endif()
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib;$ORIGIN/lib/convoy;${outside_folders}")
install(TARGETS _core LIBRARY DESTINATION convoy COMPONENT python)
