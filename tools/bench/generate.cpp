#include "bench/races.hpp"
#include "convoy/io/matrix_files.hpp"
#include "problems/graphs.hpp"

namespace convoy::bench {

void generate(const std::vector<std::string>& arguments, cli::Report&) {
  if (arguments.size() != 2) throw UsageError("give a workload and a folder");
  const std::string& workload = arguments[0];
  const std::string folder = arguments[1] + "/";
  if (workload == "sddmm") {
    for (const auto& [name, make] : problems::standard_patterns())
      io::write_sparse(folder + name + ".npz", make());
  } else {
    throw UsageError("there are no generated inputs for " + workload);
  }
}

void convert(const std::vector<std::string>& arguments, cli::Report&) {
  if (arguments.size() != 2) throw UsageError("give a file and an output");
  io::write_sparse(arguments[1],
                   io::to_csr(io::read_matrix(arguments[0], [](const std::string&) {})));
}

}  // namespace convoy::bench
