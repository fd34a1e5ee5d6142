#include "tools/command.hpp"

namespace convoy::testing {
namespace {

/// Rows (1, 2), (3, 4) and (NaN, NaN).
constexpr const char* dense =
    "%%MatrixMarket matrix array real general\n3 2\n1\n3\nnan\n2\n4\nnan\n";

TEST_CASE_METHOD(Command, "sddmm writes its result in the pattern's own order", "[command]") {
  folder.write("x.mtx", dense);
  folder.write("s.mtx",
               "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n2 2 0\n2 1 2\n1 1 -1\n");
  const auto report = json("sddmm s.mtx x.mtx x.mtx -o p.mtx --repeat 2");
  CHECK(folder.read("p.mtx") == banner + std::string("3 3 4\n2 2 25\n2 1 11\n1 1 5\n1 2 11\n"));
  CHECK(report.at("seconds").at("plan") > 0);
  CHECK(report.at("seconds").at("compute") > 0);
  CHECK(run("sddmm s.mtx x.mtx x.mtx -o p.csv --scale --alpha 2 --beta 1 --precision fp64") == 0);
  CHECK(folder.read("p.csv") == "0\n46\n-11\n46\n");

  folder.write("edges", "7 5\n5 5\n7 5\n");
  CHECK(run("sddmm edges x.mtx x.mtx --relabel --symmetrize -o p.mtx") == 0);
  CHECK(folder.read("p.mtx") == banner + std::string("3 3 3\n2 1 11\n1 1 5\n1 2 11\n"));
  CHECK(run("sddmm edges x.mtx x.mtx --relabel -o p.csv") == 0);
  CHECK(folder.read("p.csv") == "11\n5\n11\n");

  CHECK(run("sddmm a.mtx x.mtx s.mtx -o p.csv") == 2);
  CHECK_THAT(err, Contains("S is 2 x 2, A is 3 x 2 and B is 3 x 3"));
  CHECK(folder.read("p.csv") == "11\n5\n11\n");
}

}  // namespace
}  // namespace convoy::testing
