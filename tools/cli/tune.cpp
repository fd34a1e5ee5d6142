#include "cli/commands.hpp"
#include "tune/search.hpp"

namespace convoy::cli {
namespace {

struct TuneArguments {
  std::vector<std::string> command;
  std::string key;
  double seconds = 60;
};

std::vector<tune::Choice> choices_here() {
  const Runtime runtime({.trace = ""});
  if (runtime.ranks() > 1)
    throw UsageError("put the launcher after the two dashes: convoy tune -- mpirun ...");
  return tune::choices_for(runtime.machine(), runtime.settings());
}

void tune_command(const TuneArguments& arguments, Report& report) {
  const tune::Verdict verdict = tune::search(
      choices_here(), arguments.seconds, [&](const tune::Variables& variables, double limit) {
        tune::Trial trial = tune::run_trial(arguments.command, variables, arguments.key, limit);
        std::string settings;
        for (const auto& [name, value] : variables) settings += fmt::format(" {}={}", name, value);
        if (trial.score || !variables.empty()) {
          report.note(fmt::format(
              "{:>10} {}{}", trial.score ? fmt::format("{:.4g}", *trial.score) : "-",
              settings.empty() ? " as it is" : settings, trial.score ? "" : ": " + trial.failure));
        }
        return trial;
      });
  if (verdict.untried > 0)
    report.note(fmt::format("{} settings were not tried; more --seconds would allow them",
                            verdict.untried));
  if (verdict.best.empty()) {
    report.note(fmt::format("In {} runs, no setting gained more than the noise.", verdict.runs));
  } else {
    report.note(fmt::format("{:.2f}x on fresh runs: {:.4g} against {:.4g}, give or take {:.2g}",
                            verdict.score_before / verdict.score_after, verdict.score_after,
                            verdict.score_before, verdict.noise));
  }
  std::vector<std::string> lines;
  for (const auto& [name, value] : verdict.best)
    report.line("export " + lines.emplace_back(fmt::format("{}={}", name, value)));
  report.set("environment", lines);
  report.set("score_before", verdict.score_before);
  report.set("score_after", verdict.score_after);
  report.set("noise", verdict.noise);
  report.set("runs", std::int64_t{verdict.runs});
}

}  // namespace

void add_tune(Command program) {
  const Command command =
      program.add("tune", "Run a command many times, and print the settings that speed it up",
                  "convoy tune --key seconds/factorize -- convoy solve A.mtx --json");
  auto& arguments = command.keep<TuneArguments>();
  command.option("COMMAND", arguments.command, "After two dashes: any program on the runtime")
      .required();
  command.option("--seconds", arguments.seconds, "For all the runs together")
      .shows_default()
      .within(0.1, 1e6);
  command.option("--key", arguments.key,
                 "Lower this number of the command's JSON, not its wall time");
  command.runs([&](Report& report) { tune_command(arguments, report); });
}

}  // namespace convoy::cli
