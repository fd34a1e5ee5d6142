// What is made of a trace.
#pragma once

#include "convoy/command.hpp"
#include "trace/findings.hpp"

namespace convoy::trace {

void summarize(const Trace& trace, cli::Report& report);
void compare(const Trace& before, const Trace& after, cli::Report& report);

/// A page that needs no other file and no network.
std::string html_report(const Trace& trace, const std::string& title);

/// Graphviz: each rank's first `limit` batches, or the tasks that the trace lists, in their
/// batches.
std::string batch_graph(const Trace& trace, int limit);
std::string task_graph(const Trace& trace, int limit);

}  // namespace convoy::trace
