#include <cmath>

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
        {"predict cut new.csv -o out.csv", "cut is damaged: parse error at line 1"}}) {
    CHECK(run(std::string("gbdt ") + arguments) == 2);
    CHECK_THAT(err, Contains(words));
  }
  CHECK(folder.read("out.csv") == "'=y,z\n50,3\n10,1\n");
}

TEST_CASE_METHOD(Command, "gbdt predicts quantiles, keeps a direction, and explains", "[command]") {
  folder.write("t.csv", "x,y\n1,1\n1,2\n1,3\n2,10\n2,20\n2,30\n");
  const std::string train =
      std::string("gbdt train t.csv --targets y --quantiles 0.25,0.75") + exact;
  CHECK(json(train).at("objective") == "quantile");
  folder.write("new.csv", "x\n1\n2\n");
  CHECK(run("gbdt predict model new.csv -o out.csv") == 0);
  CHECK(folder.read("out.csv") == "y_q0.25,y_q0.75\n1,3\n10,30\n");
  CHECK(run("gbdt explain model new.csv -o shap.npy") == 0);
  const std::string array = folder.read("shap.npy");
  CHECK_THAT(array.substr(0, 128), Contains("'shape': (2, 2, 2)"));
  const double parts[] = {-4.5, 5.5, -13.5, 16.5, 4.5, 5.5, 13.5, 16.5};
  CHECK(array.substr(128) == std::string(reinterpret_cast<const char*>(parts), sizeof parts));
  CHECK(run("gbdt train t.csv --continue model --rounds 1 -o longer") == 0);

  CHECK(run(train + "--decreasing x") == 0);
  CHECK(run("gbdt predict model new.csv -o out.csv") == 0);
  CHECK(folder.read("out.csv") == "y_q0.25,y_q0.75\n2,20\n2,20\n");
  for (const auto& [arguments, words] :
       {std::pair{train + "--increasing z", "no feature 'z'"},
        {train + "--increasing x --decreasing x", "cannot be both"},
        {train + "--objective poisson", "go with the quantile objective"},
        {"gbdt train t.csv --quantiles half -o model", "'half', which is not a number"},
        {"gbdt explain model new.csv -o shap.csv", "need a .npy"},
        {"gbdt export model", "give --xgboost or --treelite"}}) {
    CHECK(run(arguments) == 2);
    CHECK_THAT(err, Contains(words));
  }
}

TEST_CASE_METHOD(Command, "gbdt cross-validates", "[command]") {
  // With a fold for each row, the base misses 0 and 6 by 4.5, and 3 not at all.
  folder.write("three.csv", "x,y\n1,0\n2,3\n3,6\n");
  CHECK(json("gbdt cv three.csv --targets y --folds 3 --rounds 0").at("validation_loss") == 3);
  CHECK(run("gbdt cv three.csv --targets y --folds 4") == 2);

  std::string table = "x,y\n";
  for (int row = 0; row < 200; ++row)
    table += std::to_string(row) + "," +
             std::to_string(4 * std::floor(row / 100.0) + std::sin(row * row)) + "\n";
  folder.write("t.csv", table);
  const auto report = json("gbdt cv t.csv --targets y --learning-rate 0.3 --early-stopping 5");
  const auto losses = report.at("validation_losses").get<std::vector<double>>();
  CHECK(report.at("best_rounds") == std::ranges::min_element(losses) - losses.begin());
  CHECK(report.at("best_rounds") == losses.size() - 6);
  // The noise has a deviation of 0.7, which no tree can predict in rows that it has not seen.
  CHECK(report.at("validation_loss") > 0.65);
  CHECK(report.at("validation_loss") < 0.95);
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

TEST_CASE_METHOD(Command, "gbdt predicts once for each row, from the right columns", "[command]") {
  const auto predicted = [&](const std::string& text, const std::string& flags = "") {
    folder.write("new", text);
    const int status = run("gbdt predict model new -o out.csv " + flags);
    return status == 0 ? folder.read("out.csv") : err;
  };
  // The target is the second feature.
  folder.write("t.csv", "0.5,0,0.5,10\n0.5,1,0.5,20\n");
  REQUIRE(run(std::string("gbdt train t.csv --min-child-weight 0") + exact) == 0);
  const std::string right = "4\n20\n10\n";
  CHECK(predicted("0.5,1,0.5\n0.5,0,0.5\n") == right);
  CHECK(predicted("0,1,2\n0.5,1.0,0.5\n0.5,0.0,0.5\n") == right);
  CHECK(predicted(",0,1,2,3\n0,0.5,1,0.5,9\n1,0.5,0,0.5,9\n") == right);
  CHECK(predicted("a,b,c\n0.5,1,0.5\n0.5,0,0.5\n") == right);
  CHECK(predicted("0 0:0.5 1:1\n0 0:0.5\n") == right);
  CHECK(predicted("0 2:1 3:0.5\n0 3:0.5\n") == right);
  CHECK_THAT(predicted("0 1:1\n0 2:1\n"), Contains("--index-base"));
  CHECK(predicted("0 1:1\n0 2:1\n", "--index-base 0") == right);
  CHECK_THAT(predicted("7,0.5,1,0.5,9\n"), Contains("--ignore"));
  CHECK(std::ranges::count(predicted("0.5,1,0.5\n,,\n0.5,0,0.5\n,,\n"), '\n') == 5);
  CHECK_THAT(predicted("0.5,1,0.5\n0.5,0,0.5\n,,\n,,\n"), Contains("new:3: the last 2 rows"));
  CHECK(predicted("0.5,1,0.5\n0.5,0,0.5\n,,\n,,\n", "--last-empty-rows skip") == right);
  CHECK(predicted("id,a,b,c\n007,0.5,1,0.5\n=x,0.5,0,0.5\n", "--id id") ==
        "id,4\n007,20\n'=x,10\n");

  folder.write("t.svm", "10 1:1\n20.5 2:1\n");
  REQUIRE(run(std::string("gbdt train t.svm") + exact) == 0);
  CHECK_THAT(predicted("0 0:1\n0 1:1\n"), Contains("--index-base"));
  CHECK(predicted("0 0:1\n0 1:1\n", "--index-base 0") == "label\n10\n20.5\n");

  folder.write("t.csv", "0,1,2\n0.5,0.5,1.5\n");
  CHECK(run("gbdt train t.csv --targets 2 -o model") == 2);
  CHECK_THAT(err, Contains("write 3-3 or 2-2"));
}

TEST_CASE_METHOD(Command, "gbdt finds a category however it is spelt, and counts new ones",
                 "[command]") {
  folder.write("t.csv", "zip,colour,y\n02134,red,1\n02134,NA,2\n1,red,3\n1,NA,4\n");
  REQUIRE(run(std::string("gbdt train t.csv --categorical zip") + exact) == 0);
  CHECK(nlohmann::json::parse(folder.read("model")).at("features").at(1).at("categories") ==
        nlohmann::json{"NA", "red"});
  folder.write("new.csv", "COLOUR,Zip\nRed,2134\nNA,1.0\n,2134\nblue,1\n");
  const auto unseen = json("gbdt predict model new.csv -o out.csv").at("unseen");
  CHECK(folder.read("out.csv").starts_with("y\n1\n4\n2\n"));
  CHECK(unseen.at("features") == nlohmann::json{"colour"});
  CHECK(unseen.at("rows") == nlohmann::json{1});
}

TEST_CASE_METHOD(Command, "gbdt asks about targets that may not be what they seem", "[command]") {
  const auto table_of = [&](const std::string& before, const std::string& after) {
    std::string text = "x,y\n";
    for (int row = 101; row < 131; ++row)
      text.append(std::to_string(row % 7))
          .append(",")
          .append(before)
          .append(std::to_string(row))
          .append(after) += '\n';
    folder.write("t.csv", text);
  };
  for (const auto& [before, after] : {std::pair{"$", ""}, {"", " EUR"}, {"about ", " or so"}}) {
    table_of(before, after);
    CHECK(run("gbdt train t.csv -o model") == 2);
    CHECK_THAT(err, Contains("t.csv:2: ") && Contains(std::string(before) + "101" + after));
  }
  table_of("\"2,", "\"");
  CHECK(json("gbdt train t.csv --rounds 0 -o model").at("objective") == "squared");
  CHECK(nlohmann::json::parse(folder.read("model")).at("base").at(0) == Approx(2115.5));

  folder.write("t.csv", "x,y\n1,EU\n2,NA\n3,ASIA\n");
  CHECK(run("gbdt train t.csv -o model") == 2);
  CHECK_THAT(err, Contains("t.csv:3: ") && Contains("--missing"));
  for (const auto& [flag, classes] : {std::pair{"''", 3U}, {"NA", 2U}}) {
    REQUIRE(run(std::string("gbdt train t.csv --valid t.csv -o model --missing ") + flag) == 0);
    CHECK(nlohmann::json::parse(folder.read("model")).at("classes").size() == classes);
  }

  folder.write("t.csv", "x,y\n1,10\n2,30\n4,20\n9,5\n16,65\n");
  CHECK(run("gbdt train t.csv -o model") == 2);
  CHECK_THAT(err, Contains("t.csv:6: ") && Contains("--totals-row"));
}

TEST_CASE_METHOD(Command, "gbdt splits on dates and on Unix seconds, and reports each target",
                 "[command]") {
  folder.write("t.csv",
               "day,second,p,q\n2024-01-01,1700000001,0,0\n2024-03-01,1700000001,1000,0\n"
               "2024-01-01,1700000002,0,2\n2024-03-01,1700000002,1000,2\n");
  const auto targets = json(std::string("gbdt train t.csv --targets p,q") + exact).at("targets");
  CHECK(targets.at("names") == nlohmann::json{"p", "q"});
  CHECK(targets.at("training_losses") == nlohmann::json{0, 0});
  folder.write("new.csv", "day,second\n25/12/2023,1700000002\n1 Jun 2024,1700000001\n");
  CHECK(run("gbdt predict model new.csv -o out.csv") == 0);
  CHECK(folder.read("out.csv") == "p,q\n0,2\n1000,0\n");
  folder.write("new.csv", "day,second\n45000,1700000002\n");
  CHECK(run("gbdt predict model new.csv -o out.csv") == 2);
  CHECK_THAT(err, Contains("new.csv:2: column 'day' has '45000', which is not a date"));
}

}  // namespace
}  // namespace convoy::testing
