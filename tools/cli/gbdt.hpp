// What the commands of `convoy gbdt` do, and what they share.
#pragma once

#include "cli/commands.hpp"
#include "cli/tables.hpp"

namespace convoy::cli {

void run_gbdt_train(Runtime& runtime, const GbdtArguments& arguments, Report& report);
void run_gbdt_cv(Runtime& runtime, const GbdtArguments& arguments, Report& report);
void run_gbdt_predict(Runtime& runtime, const GbdtArguments& arguments, Report& report);
void run_gbdt_explain(Runtime& runtime, const GbdtArguments& arguments, Report& report);

BoostedModel load_together(Runtime& runtime, const std::string& path);
/// A target's quantiles are told apart by their levels, as in "price_q0.9".
Names output_names(const BoostedModel& model);

/// Prints so many features, and sets them all.
void report_importance(const BoostedModel& model, std::size_t shown, Report& report);
void report_unseen(const Dataset& data, const BoostedModel& model, Report& report);
/// Of the rank that has the most.
void report_memory(Runtime& runtime, double mib_before, Report& report);

}  // namespace convoy::cli
