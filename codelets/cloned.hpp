// For loops that the compiler vectorises: a function is compiled for several instruction sets, with
// all that it calls, and the best is picked when the program starts.
#pragma once

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define CONVOY_CLONED \
  __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define CONVOY_CLONED
#endif
