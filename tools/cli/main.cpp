#include "cli/commands.hpp"
#include "cli/loading.hpp"
#include "cli/simulate.hpp"

int main(int argc, char** argv) {
  using namespace convoy::cli;
  end_loading();
  std::vector<std::string> arguments(argv + std::min(argc, 1), argv + argc);
  const std::vector<std::string> simulated = split_off_simulated(arguments);
  std::vector<char*> words{argv[0]};
  for (std::string& argument : arguments) words.push_back(argument.data());
  return run_program(
      static_cast<int>(words.size()), words.data(), "convoy",
      "Convoy: small tasks, fused into batches for cores and GPUs", "convoy solve A.mtx",
      [&](Command program) {
        for (const auto add : {add_demo, add_info, add_solve, add_products, add_sddmm, add_spmm,
                               add_lda, add_gbdt, add_trace, add_tune, add_bench})
          add(program);
        add_simulate(program, simulated);
      });
}
