#include "tools/command.hpp"

namespace convoy::testing {
namespace {

TEST_CASE_METHOD(Command, "lda trains on text, and shows, infers and exports", "[command]") {
  std::string text;
  for (int line = 0; line < 20; ++line)
    text += "The cat and a dog, dog, cat.\nTax on wages; wages, TAX!\n";
  folder.write("text", text);
  const auto report = json("lda train text --topics 2 --iterations 30 --heldout text -o model");
  CHECK(report.at("tokens") == 160);
  CHECK(report.at("tokens_per_second") > 0);
  CHECK(report.at("seconds").at("train") > 0);
  CHECK(report.at("perplexity") < 2.3);
  CHECK(run("lda topics model --top 2") == 0);
  CHECK_THAT(out, Contains("1.000  cat dog") || Contains("1.000  dog cat"));
  const bool pets_first = json("lda topics model").at("topics").at(0).at("words").at(0) < "e";

  folder.write("new", "zebra Cats cat dog\n\n");
  CHECK(json("lda infer model new -o theta.csv").at("unknown_tokens") == 2);
  CHECK(folder.read("theta.csv").starts_with(pets_first ? "0.9" : "0.0"));
  CHECK(folder.read("theta.csv").ends_with("\n0.5,0.5\n"));
  CHECK(run("lda export model --topic-word phi.csv --vocab words") == 0);
  CHECK(folder.read("words") == "cat\ndog\ntax\nwages\n");
  CHECK(std::ranges::count(folder.read("phi.csv"), ',') == 6);

  folder.write("damaged", folder.read("model").substr(0, 100));
  CHECK(run("lda topics damaged") == 2);
  CHECK_THAT(err, Contains("damaged") && Contains("byte 100"));
  folder.write("uci", "1\n2\n1\n1 3 1\n");
  CHECK(run("lda train uci --topics 2 --iterations 1 -o model") == 2);
  CHECK_THAT(err, Contains("uci:4"));
}

TEST_CASE_METHOD(Command, "lda resumes a killed run to the same model", "[command]") {
  folder.write("ldac", "3 0:40 1:2 2:9\n2 1:30 3:50\n");
  const std::string train = "lda train ldac --topics 3 --iterations 3000 --device cpu ";
  CHECK(run(train + "-o whole") == 0);
  run(train + "-o model --checkpoint-every 1 >/dev/null & until [ -e '" +
      folder.path("model.checkpoint") +
      "' ] || ! kill -0 $!; do sleep 0.01; done; pkill -9 -P $!; kill -9 $!; wait");
  CHECK(json(train + "-o model --resume").at("resumed_at") > 0);
  CHECK(folder.read("model") == folder.read("whole"));
  CHECK(!std::filesystem::exists(folder.path("model.checkpoint")));
}

}  // namespace
}  // namespace convoy::testing
