// The runs are simulated, or print their own scores, so nothing here depends on the clock.
#include <random>

#include "tools/command.hpp"
#include "tune/search.hpp"

namespace convoy::testing {
namespace {

using tune::Trial;

std::vector<tune::Choice> choices() {
  return {{"A", "1"}, {"A", "2"}, {"B", "1"}, {"C", "1"}, {"D", "1"}};
}

TEST_CASE("tuning finds real gains within its budget, and passes over what fails", "[trace]") {
  std::mt19937 random(1);
  double spent = 0;
  const auto verdict = tune::search(choices(), 40, [&](tune::Variables set, double) {
    const double seconds = (set["A"] == "2" ? 0.7 : 1) * (set["B"] == "1" ? 0.8 : 1) *
                           (set["C"] == "1" ? 1.5 : 1) *
                           std::normal_distribution(1.0, 0.005)(random);
    spent += seconds;
    return set["D"] == "1" ? Trial{seconds, {}, false, "crashed"} : Trial{seconds, seconds};
  });
  CHECK(verdict.best == tune::Variables{{"A", "2"}, {"B", "1"}});
  CHECK(verdict.score_after == Approx(0.56).epsilon(0.02));
  CHECK(spent <= 40);
}

TEST_CASE("tuning seldom takes noise for a gain", "[trace]") {
  std::mt19937 random(1);
  int claims = 0;
  for (int turn = 0; turn < 200; ++turn) {
    const auto noisy = [&](const tune::Variables&, double) {
      return Trial{1, std::lognormal_distribution(0.0, 0.2)(random)};
    };
    claims += tune::search(choices(), 60, noisy).best.empty() ? 0 : 1;
  }
  CHECK(claims <= 10);
  CHECK_REFUSED(UsageError, "--seconds 100",
                tune::search(choices(), 30, [](const auto&, double) { return Trial{5, 5}; }));
}

TEST_CASE_METHOD(Command, "tune prints the lines that help a command", "[command]") {
  folder.write(
      "job.sh",
      R"(test "$STARPU_SCHED" = dmdas && s=1 || s=2; echo "{\"seconds\": {\"job\": $s}}")");
  CHECK(run("tune --key seconds/job -- sh -e job.sh") == 0);
  CHECK(out == "export STARPU_SCHED=dmdas\n");
  CHECK(run("tune --key seconds/other -- sh job.sh") == 1);
  CHECK_THAT(err, Contains("seconds/other"));
  CHECK(run("tune -- ./absent") == 2);
  CHECK(run("tune --seconds 0.2 -- sleep 100") == 2);
  CHECK_THAT(err, Contains("--seconds"));
}

}  // namespace
}  // namespace convoy::testing
