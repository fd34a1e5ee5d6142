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

TEST_CASE_METHOD(Command, "sddmm leaves out a table's header where only then it fits",
                 "[command]") {
  folder.write("s.mtx", banner + std::string("2 2 2\n1 2 1\n2 2 1\n"));
  folder.write("x.csv", "0,1\n1.5,0\n2,3\n");
  CHECK(run("sddmm s.mtx x.csv x.csv -o p.csv") == 0);
  CHECK(folder.read("p.csv") == "3\n13\n");
}

TEST_CASE_METHOD(Command, "sddmm lowers its precision only on request", "[command]") {
  folder.write("s.mtx", banner + std::string("1 1 1\n1 1 1.000000001\n"));
  folder.write("a.csv", "100000001,-1e8\n");
  folder.write("b.csv", "1,1\n");
  CHECK(json("sddmm s.mtx a.csv b.csv -o p.csv").at("precision") == "fp64");
  CHECK(folder.read("p.csv") == "1\n");
  CHECK(run("sddmm s.mtx a.csv b.csv -o p.csv --precision fp32") == 0);
  CHECK(folder.read("p.csv") == "0\n");

  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1, 1), }\n";
  folder.write("one.npy", std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) +
                              '\0' + header + std::string("\0\0\x80\x3f", 4));
  CHECK(json("sddmm s.mtx one.npy one.npy").at("precision") == "fp32");
  CHECK(run("sddmm s.mtx one.npy one.npy --scale -o p.csv") == 0);
  CHECK(folder.read("p.csv") == "1.000000001\n");
}

TEST_CASE_METHOD(Command, "spmm multiplies by a matrix or its transpose", "[command]") {
  folder.write("x.mtx", dense);
  folder.write("y.csv", "1.001\n-2\n");
  folder.write("s.mtx", banner + std::string("2 3 3\n1 2 0.5\n1 1 1\n1 2 1.5\n"));
  CHECK(json("spmm s.mtx x.mtx -o c.csv --repeat 2").at("seconds").at("compute") > 0);
  CHECK(folder.read("c.csv") == "7,10\n0,0\n");
  CHECK(json("spmm s.mtx y.csv --transpose -o c.csv").at("precision") == "fp64");
  CHECK(folder.read("c.csv") == "1.001\n2.002\n0\n");
  CHECK(run("spmm s.mtx y.csv --transpose --precision bf16 -o c.csv") == 0);
  CHECK(folder.read("c.csv") == "1\n2\n0\n");

  folder.write("edges", "0 2\n1 0\n");
  CHECK(run("spmm edges x.mtx --rows edges -o c.csv") == 0);
  CHECK_THAT(folder.read("c.csv"), Contains("nan\n1,2\n0,0\n"));

  CHECK(run("spmm s.mtx y.csv") == 2);
  CHECK_THAT(err, Contains("S is 2 x 3 and B is 2 x 1"));
  folder.write("large.csv", "7e4\n1\n");
  CHECK(run("spmm s.mtx large.csv --transpose --precision fp16") == 2);
  CHECK_THAT(err, Contains("70000 in row 1 is too large for fp16"));
}

TEST_CASE_METHOD(Command, "sddmm on a GPU rounds its operands to 16 bits", "[command-gpu]") {
  folder.write("s.mtx", banner + std::string("1 1 1\n1 1 1\n"));
  folder.write("a.csv", "2.001,0.5\n");
  folder.write("large.csv", "131072,0.5\n");
  CHECK(run("sddmm s.mtx a.csv a.csv --precision bf16 --device cuda -o p.csv") == 0);
  CHECK(folder.read("p.csv") == "4.25\n");
  CHECK(run("sddmm s.mtx large.csv large.csv --precision fp16 --device cuda -o p.csv") == 0);
  CHECK(folder.read("p.csv") == "17179869184\n");
}

TEST_CASE_METHOD(Command, "a result that overflows is refused with its entry", "[command]") {
  folder.write("s.mtx", banner + std::string("2 2 3\n1 1 1\n2 1 1e308\n2 2 1e308\n"));
  folder.write("x.csv", "1.5\n1e200\n");
  folder.write("y.csv", "1.5\n1\n");
  folder.write("c.mtx", "old");
  const auto [arguments, words] = GENERATE(table<std::string, const char*>({
      {"spgemm s.mtx s.mtx", "row 2, column 1"},
      {"sddmm s.mtx x.csv x.csv --repeat 2", "row 2, column 2"},
      {"sddmm s.mtx y.csv y.csv --beta 2", "row 2, column 1"},
      {"spmm s.mtx x.csv", "in row 2"},
      {"solve s.mtx", "in row 2"},
  }));
  CHECK(run(arguments + " -o c.mtx") == 3);
  CHECK_THAT(err, Contains("overflows") && Contains(words));
  CHECK(folder.read("c.mtx") == "old");
}

}  // namespace
}  // namespace convoy::testing
