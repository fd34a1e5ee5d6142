// Preloaded, it makes MPI claim to reach GPUs. That is true of emulated ones.
extern "C" int MPIX_Query_cuda_support() { return 1; }  // NOLINT(readability-identifier-naming)
