#include "bench/mkl.hpp"

#include <dlfcn.h>

#include "convoy/error.hpp"

// MKL asks this before it takes its fastest code, which runs as well on AMD's processors.
extern "C" int mkl_serv_intel_cpu_true() { return 1; }

void* convoy::bench::mkl_function(const char* name) {
  static void* const library = dlopen("libmkl_rt.so.2", RTLD_NOW);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) throw Error("libmkl_rt.so.2 is not on the library path");
  return function;
}
