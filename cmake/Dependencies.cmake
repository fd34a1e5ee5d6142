# Finds StarPU and the libraries that the product needs.

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

# Fall back on the StarPU that tools/run built, where pkg-config knows of none.
if(DEFINED ENV{CONVOY_CACHE})
  set(convoy_cache $ENV{CONVOY_CACHE})
elseif(DEFINED ENV{XDG_CACHE_HOME})
  set(convoy_cache $ENV{XDG_CACHE_HOME}/convoy)
else()
  set(convoy_cache $ENV{HOME}/.cache/convoy)
endif()
pkg_check_modules(STARPU QUIET IMPORTED_TARGET starpu-1.4)
if(NOT STARPU_FOUND)
  set(ENV{PKG_CONFIG_PATH} "$ENV{PKG_CONFIG_PATH}:${convoy_cache}/starpu/lib/pkgconfig")
  pkg_check_modules(STARPU QUIET IMPORTED_TARGET starpu-1.4)
endif()
if(NOT STARPU_FOUND)
  message(FATAL_ERROR "StarPU 1.4 was not found. Add its lib/pkgconfig to PKG_CONFIG_PATH, "
                      "or call tools/run, which builds it.")
endif()
message(STATUS "StarPU ${STARPU_VERSION} in ${STARPU_PREFIX}")

# convoy_find_library(NAME HEADER LIBRARY DEBIAN_PACKAGE) makes the target convoy::NAME, for a
# library that ships no CMake or pkg-config file. An empty LIBRARY means headers alone.
function(convoy_find_library name header library package)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES suitesparse)
  if(library)
    find_library(${name}_LIBRARY ${library})
  endif()
  if(NOT ${name}_INCLUDE_DIR OR (library AND NOT ${name}_LIBRARY))
    message(FATAL_ERROR "${name} was not found (${header}). Debian's package is ${package}.")
  endif()
  add_library(convoy::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(convoy::${name} INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(convoy::${name} INTERFACE ${${name}_LIBRARY})
endfunction()

convoy_find_library(metis metis.h metis libmetis-dev)
convoy_find_library(amd amd.h amd libsuitesparse-dev)
convoy_find_library(fast_float fast_float/fast_float.h "" libfast-float-dev)
convoy_find_library(cli11 CLI/CLI.hpp "" libcli11-dev)
pkg_check_modules(OPENBLAS REQUIRED IMPORTED_TARGET openblas)
pkg_check_modules(HIGHWAY REQUIRED IMPORTED_TARGET libhwy)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB QUIET)
