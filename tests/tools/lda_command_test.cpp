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

  folder.write("new", "zebra Cats cat dog\n\nzebra\n\n");
  const auto inferred = json("lda infer model new -o theta.csv");
  CHECK(inferred.at("unknown_tokens") == 3);
  CHECK(inferred.at("known_tokens") == 2);
  CHECK(inferred.at("empty_documents") == 2);
  CHECK(std::ranges::count(folder.read("theta.csv"), '\n') == 3);
  CHECK(folder.read("theta.csv").starts_with(pets_first ? "0.9" : "0.0"));
  CHECK(folder.read("theta.csv").ends_with("\n0.5,0.5\n"));
  CHECK(run("lda export model --topic-word phi.csv --words words") == 0);
  CHECK(folder.read("words") == "cat\ndog\ntax\nwages\n");
  CHECK(std::ranges::count(folder.read("phi.csv"), ',') == 6);

  folder.write("damaged", folder.read("model").substr(0, 100));
  CHECK(run("lda topics damaged") == 2);
  CHECK_THAT(err, Contains("damaged") && Contains("byte 100"));
  folder.write("uci", "1\n2\n1\n1 3 1\n");
  CHECK(run("lda train uci --topics 2 --iterations 1 -o model") == 2);
  CHECK_THAT(err, Contains("uci:4"));
}

TEST_CASE_METHOD(Command, "lda reads a folder, adds to its model, and searches", "[command]") {
  std::filesystem::create_directories(folder.path("mail/pets"));
  for (int file = 10; file < 22; ++file) {
    folder.write("mail/pets/" + std::to_string(file), "A cat,\nand a guide dog. Cat!");
    folder.write("mail/tax" + std::to_string(file) + ".txt", "Tax on wages; wages, TAX!");
  }
  folder.write("mail/tax15.txt", "Tax, tax, tax, wages, wages, wages.");
  CHECK(json("lda train mail --phrases yes --topics 2 -o model").at("phrases") == 1);
  const auto topics = json("lda documents model mail --top 1").at("topics");
  const int taxes = topics.at(0).at("relevant_words").at(0) > "t" ? 0 : 1;
  CHECK(topics.at(taxes).at("names").at(0) == "tax15.txt");
  CHECK(topics.at(1 - taxes).at("excerpts").at(0) == "A cat, and a guide dog. Cat!");
  CHECK(run("lda infer model mail -o theta.csv --names names") == 0);
  CHECK(folder.read("names").starts_with("pets/10\npets/11\n"));
  CHECK(run("lda report model mail -o mail/pets/10") == 2);
  CHECK_THAT(err, Contains("outside that folder"));

  folder.write("more", "Tax, wages, pension; tax, pension, wages, pension, tax.\nMy guide dog\n");
  CHECK(json("lda train more --from model -o model").at("new_words") == 1);
  const auto words = json("lda topics model").at("topics");
  CHECK(words.at(taxes).at("words").at(2) == "pension");
  CHECK(words.at(1 - taxes).at("words").at(1) == "guide dog");
  for (const char* wrong : {"--from model --topics 3", "--from model --keep-case", ""})
    CHECK(run("lda train more -o other " + std::string(wrong)) == 2);

  CHECK(json("lda search mail --topics 1,2 --iterations 30").at("best_by_perplexity") == 2);
  CHECK(run("lda search mail --topics 2,many") == 2);
  CHECK(run("lda search more --topics 2") == 2);
  CHECK_THAT(err, Contains("every tenth"));
}

TEST_CASE_METHOD(Command, "lda writes over none of its inputs", "[command]") {
  const std::string words = "cat\ndog\n";
  for (const char* name : {"words", "text", "m.checkpoint"}) folder.write(name, words);
  const std::string train = "lda train --topics 2 --iterations 2 ";
  REQUIRE(run(train + "text -o model") == 0);
  const std::string model = folder.read("model");
  for (const std::string& call : std::vector<std::string>{
           "lda export model --vocab words", "lda export model --words ./model",
           train + "text --vocab words -o words", train + "text --stop-words words -o words",
           train + "text --heldout words -o words",
           train + "m.checkpoint --checkpoint-every 1 -o m",
           train + "text --checkpoint-every 1 -o new --trace new.checkpoint"}) {
    INFO(call);
    CHECK(run(call) == 2);
  }
  for (const char* name : {"words", "text", "m.checkpoint"}) CHECK(folder.read(name) == words);
  CHECK(folder.read("model") == model);
}

TEST_CASE_METHOD(Command, "lda keeps the words that are listed, and as text", "[command]") {
  folder.write("text", "The WHO sent an e-mail on R, =1+1 and IT in New York\n");
  folder.write("listed", "WHO\ne-mail\nR\n=1+1\nIT\nnew york\n");
  const std::string train = "lda train --topics 1 --iterations 1 -o model ";
  CHECK(json(train + "text --vocab listed --stop-words english").at("tokens") == 4);
  const auto report = json(train + "text --vocab listed");
  CHECK(report.at("tokens") == 6);
  CHECK(report.at("unlisted_tokens") == 6);
  CHECK(json("lda infer model text -o theta.csv").at("known_tokens") == 6);
  CHECK(run("lda export model --words words.csv") == 0);
  CHECK(folder.read("words.csv") == "WHO\ne-mail\nR\n'=1+1\nIT\nnew york\n");

  folder.write("counts.csv", "\x1b[2Jwipe,\"two\nlines\"\n2,1\n");
  CHECK(run(train + "counts.csv") == 0);
  CHECK(run("lda topics model") == 0);
  CHECK_THAT(out, Contains(R"(\x1b[2Jwipe "two\nlines")"));
}

TEST_CASE_METHOD(Command, "lda applies its cuts to counts, in training and after", "[command]") {
  folder.write("ldac", "2 0:9 1:2\n2 0:9 2:2\n");
  folder.write("words", "the\ncat\ndog\n");
  const std::string train = "lda train ldac --topics 1 --iterations 1 --heldout ldac -o model ";
  for (const char* cut : {"--max-share 0.5", "--vocab words --stop-words english"}) {
    const auto report = json(train + cut);
    CHECK(report.at("tokens") == 4);
    CHECK(report.at("perplexity").get<double>() == Approx(4.03 / 2.01));
    CHECK(json("lda infer model ldac -o theta.csv").at("unknown_tokens") == 18);
  }
  CHECK(run(train + "--stop-words english") == 2);
  CHECK_THAT(err, Contains("need --vocab"));
}

TEST_CASE_METHOD(Command, "lda refuses useless held-out documents before it trains", "[command]") {
  folder.write("text", "cat dog cow\n");
  for (const auto& [text, cause] : {std::pair{"", "heldout: the file has no documents"},
                                    {"\n \n", "heldout: the file has no documents"},
                                    {"zebra cat\ndog\n", "a document with two tokens"},
                                    {"1\n9\n1\n1 1 2\n", "has ids of 9 words"}}) {
    folder.write("heldout", text);
    CHECK(run("lda train text --topics 2 --heldout heldout -o model") == 2);
    CHECK_THAT(err, Contains(cause));
    CHECK(!std::filesystem::exists(folder.path("model")));
  }
}

}  // namespace
}  // namespace convoy::testing
