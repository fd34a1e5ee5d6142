// The commands that `convoy` comes with, and what several of them share.
#pragma once

#include <climits>

#include "cli/figures.hpp"
#include "convoy/io/matrix_files.hpp"

namespace convoy::cli {

void add_demo(Command program);
void add_info(Command program);
void add_solve(Command program);
void add_products(Command program);
void add_sddmm(Command program);
void add_spmm(Command program);
void add_lda(Command program);
void add_gbdt(Command program);
void add_trace(Command program);
void add_tune(Command program);
void add_bench(Command program);

inline io::Warn warnings_of(const Report& report) {
  return [&report](const std::string& message) { report.note("convoy: warning: " + message); };
}

/// Runs `read` on every rank, as a phase.
inline void read_together(Runtime& runtime, const std::function<void()>& read) {
  const Phase phase = runtime.phase("read");
  runtime.together(read);
}

inline void add_repeat(Command command, int& repeat, const std::string& what) {
  command.option("--repeat", repeat, what + " N times, and report the fastest").within(1, 1e6);
}

inline void add_graph_options(Command command, io::GraphOptions& options) {
  command.flag("--symmetrize", options.symmetrize, "Add the reverse of each edge that has none");
  command.flag("--relabel", options.relabel, "Number an edge list's ids from 0, without gaps");
}

/// One whose first argument is a model.
inline Command add_model_command(Command parent, const char* name, const char* help,
                                 const char* example, std::string& model) {
  const Command command = parent.add(name, help, example);
  command.option("MODEL", model, "From train").required().names_input();
  return command;
}

}  // namespace convoy::cli
