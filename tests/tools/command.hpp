// The convoy command as a user meets it. CONVOY_PROGRAM names the program.
#pragma once

#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "support/testing.hpp"

namespace convoy::testing {

inline constexpr const char* banner = "%%MatrixMarket matrix coordinate real general\n";

struct Command {
  ScratchFolder folder;
  ScratchFolder streams;
  std::string out;
  std::string err;

  Command() { folder.write("a.mtx", banner + std::string("2 2 3\n1 2 2\n2 1 4\n2 2 1\n")); }

  int run(const std::string& arguments) {
    const char* program = std::getenv("CONVOY_PROGRAM");
    REQUIRE(program != nullptr);
    const std::string line = "cd '" + folder.path("") + "' && '" + program + "' " + arguments +
                             " >'" + streams.path("out") + "' 2>'" + streams.path("err") + "'";
    const int status =
        std::system(line.c_str());  // NOLINT(cert-env33-c,bugprone-command-processor): as users do
    out = streams.read("out");
    err = streams.read("err");
    return WEXITSTATUS(status);
  }

  nlohmann::json json(const std::string& arguments) {
    const int status = run(arguments + " --json");
    INFO(err);
    REQUIRE(status == 0);
    auto object = nlohmann::json::parse(out);
    for (const char* key : {"/tasks", "/batches", "/cuda_tasks", "/launches", "/ranks",
                            "/seconds/read", "/seconds/total"}) {
      CHECK(object.at(nlohmann::json::json_pointer(key)).is_number());
    }
    return object;
  }
};

}  // namespace convoy::testing
