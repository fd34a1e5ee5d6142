#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
#include <cstdio>

#include "convoy/runtime.hpp"

int main(int argc, char** argv) try {
  constexpr int skipped = 77;
  setenv("STARPU_SILENT", "1", 0);
  Catch::Session session;
  session.configData().warnings =
      Catch::WarnAbout::NoTests;  // A tag that nothing has is a failure.
  bool needs_gpu = false;
  session.cli(session.cli() |
              Catch::clara::Opt(needs_gpu)["--needs-gpu"]("exit with 77 where there is no GPU"));
  if (const int status = session.applyCommandLine(argc, argv); status != 0) return status;
  if (needs_gpu && convoy::Runtime().machine().gpus == 0) {
    std::puts("no GPU");
    return skipped;
  }
  return session.run();
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
