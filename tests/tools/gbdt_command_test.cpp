#include "tools/command.hpp"

namespace convoy::testing {
namespace {

constexpr const char* exact = " --rounds 1 --learning-rate 1 --lambda 0 -o model ";

TEST_CASE_METHOD(Command, "gbdt trains on a table, and predicts by the columns' names",
                 "[command]") {
  folder.write("t.csv", "size,=y,colour,z\n1,10,red,1\n2,10,red,1\n1,30,blue,3\n2,50,blue,3\n");
  const auto report = json(std::string("gbdt train t.csv --targets =y,4 --valid t.csv") + exact);
  CHECK(report.at("objective") == "squared");
  CHECK(report.at("validation_loss") == 0);
  CHECK(report.at("seconds").at("train") > 0);
  folder.write("new.csv", "colour;note;size\nblue;x;2,5\nred;y;\n");
  CHECK(run("gbdt predict model new.csv -o out.csv") == 0);
  CHECK(folder.read("out.csv") == "'=y,z\n50,3\n10,1\n");
  CHECK(json("gbdt importance model").at("importance").at("features").at(0) == "colour");
  CHECK(run("gbdt export model --xgboost xgb") == 0);
  const auto trees = nlohmann::json::parse(folder.read("xgb"))
                         .at("/learner/gradient_booster/model/trees"_json_pointer);
  CHECK(trees.size() == 2);
  CHECK(std::ranges::count(trees.at(0).at("split_conditions").get<std::vector<double>>(), 50.0) ==
        1);
  CHECK(run("gbdt train t.csv --continue model --rounds 2 -o longer") == 0);
  CHECK(nlohmann::json::parse(folder.read("longer")).at("trees").size() == 3);

  folder.write("ragged.csv", "a,b\n1,2\n3\n");
  folder.write("cut", folder.read("model").substr(0, 90));
  for (const auto& [arguments, words] :
       {std::pair{"train ragged.csv --targets b -o out.csv", "ragged.csv:3"},
        {"train t.csv --targets y -o out.csv", "no column 'y'"},
        {"predict model ragged.csv -o out.csv", "ragged.csv"},
        {"predict cut new.csv -o out.csv", "cut is damaged: parse error at line 2"}}) {
    CHECK(run(std::string("gbdt ") + arguments) == 2);
    CHECK_THAT(err, Contains(words));
  }
  CHECK(folder.read("out.csv") == "'=y,z\n50,3\n10,1\n");
}

TEST_CASE_METHOD(Command, "gbdt's objective follows from the targets", "[command]") {
  const auto [text, targets, objective, fresh, header] =
      GENERATE(table<const char*, const char*, const char*, const char*, const char*>(
          {{"b,1\n\"a,c\",2\nc,3\nb,1\n", "--targets 1", "softmax", "2\n", "\"a,c\",b,c\n"},
           {"1,no\n2,yes\n", "", "logistic", "1,no\n", "no,yes\n"},
           {"x,p,q\n1,TRUE,0\n2,FALSE,1\n", "--targets 2-3", "logistic", "x\n1\n", "p,q\n"},
           {"0,2 1:1\n 4:1\n", "", "logistic", "0 9:1\n", "label0,label1,label2\n"},
           {"+1 1:1\n-1 2:1\n", "", "logistic", "1 2:1\n", "-1,1\n"},
           {"0.5 1:1\n7 2:1\n", "", "squared", "1 2:1\n", "label\n"}}));
  CAPTURE(text);
  folder.write("table", text);
  folder.write("fresh", fresh);
  CHECK(json(std::string("gbdt train table --valid table --rounds 2 -o model ") + targets)
            .at("objective") == objective);
  CHECK(run("gbdt predict model fresh -o out.csv") == 0);
  CHECK(folder.read("out.csv").starts_with(header));
  CHECK(std::ranges::count(folder.read("out.csv"), '\n') == 2);
}

}  // namespace
}  // namespace convoy::testing
