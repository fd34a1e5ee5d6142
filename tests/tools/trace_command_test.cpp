#include "tools/command.hpp"

namespace convoy::testing {
namespace {

/// LDLT has tasks however small the matrix is.
constexpr const char* with_a_front =
    "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n2 1 4\n2 2 1\n";

TEST_CASE_METHOD(Command, "a command's trace has what its report counts", "[command]") {
  folder.write("a.mtx", with_a_front);
  const auto solved = json("solve a.mtx --trace fused.json");
  const auto summary = json("trace summary fused.json");
  CHECK(summary.at("tasks") == solved.at("tasks"));
  CHECK(summary.at("batches") == solved.at("batches"));
  CHECK(summary.at("phases").at(2).at("name") == "factorize");
  CHECK(summary.at("task_path").at("seconds").get<double>() <=
        summary.at("critical_path").at("seconds").get<double>() + 1e-9);
  CHECK(summary.contains("gpu") == solved.contains("gpu"));
  double accounted = 0;
  for (const auto& seconds : summary.at("idle_seconds")) accounted += seconds.get<double>();
  for (const auto& worker : summary.at("workers"))
    accounted += worker.at("busy_seconds").get<double>();
  CHECK(accounted == Approx(summary.at("makespan").get<double>() *
                            static_cast<double>(summary.at("workers").size())));

  const Variables variables{{"CONVOY_TRACE", "unfused.json"}};
  CHECK(run("solve a.mtx --no-fuse") == 0);
  CHECK(run("trace compare fused.json unfused.json") == 0);
  CHECK_THAT(out, Contains("critical path") && Contains("CONVOY_FUSE: '1', then '0'"));
  CHECK(run("trace report fused.json -o fused.json") == 2);
}

TEST_CASE_METHOD(Command, "a damaged or foreign trace is refused", "[command]") {
  folder.write("a.mtx", with_a_front);
  REQUIRE(run("solve a.mtx --trace whole.json") == 0);
  const std::string whole = folder.read("whole.json");
  const auto with = [&](const std::string& old, const std::string& text) {
    return std::string(whole).replace(whole.find(old), old.size(), text);
  };
  for (const auto& [text, words] : std::vector<std::pair<std::string, std::string>>{
           {whole.substr(0, whole.size() / 2), "cut short"},
           {whole.substr(0, whole.size() - 3), "cut short"},
           {"", "not a trace"},
           {banner, "not a trace"},
           {R"({"traceEvents":[{"ph":"X","name":"paint","pid":1,"tid":1,"ts":0,"dur":5}]})",
            "not a trace"},
           {std::string(100'000, '['), "not a trace"},
           {with("\"format\":1", "\"format\":2"), "format 2"},
           {with("\"node\":0", "\"node\":7"), "missing"},
           {with("\"after\":[]", "\"after\":[99]"), "not earlier"},
           {with(R"("cat":"runtime")", R"("cat":"runtime","args":{"gpu":{"launches":-1}})"),
            "launches"},
           {with("\"dur\":", "\"dur\":-"), "dur"}}) {
    folder.write("bad.json", text);
    CHECK(run("trace report bad.json -o report.html") == 2);
    CHECK_THAT(err, Contains("bad.json") && Contains(words));
  }
  CHECK(folder.file_count() == 3);
}

}  // namespace
}  // namespace convoy::testing
