#pragma once

namespace convoy::bench {

/// A function of MKL, which is loaded when first asked for. Throws if it is not on the library
/// path.
void* mkl_function(const char* name);

template <class Function>
Function* from_mkl(const char* name) {
  return reinterpret_cast<Function*>(mkl_function(name));
}

}  // namespace convoy::bench
