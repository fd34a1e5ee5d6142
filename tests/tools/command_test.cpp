#include "tools/command.hpp"

namespace convoy::testing {
namespace {

TEST_CASE_METHOD(Command, "solve writes the solution and reports its errors", "[command]") {
  folder.write("b.mtx", "%%MatrixMarket matrix array real general\n2 2\n6\n7\n2\n9\n");
  const auto report = json("solve a.mtx --rhs b.mtx -o x.csv --method lu --repeat 2 --device cpu");
  CHECK(folder.read("x.csv") == "1,2\n3,1\n");
  CHECK(report.at("backward_error") == 0);
  CHECK(report.at("relative_residual") == 0);
  CHECK(report.at("factor_nonzeros") == 3);
  CHECK(report.at("fronts") == 0);  // It is triangular, once its rows are swapped.
  for (const char* phase : {"analyze", "factorize", "solve"})
    CHECK(report.at("seconds").at(phase) > 0);

  CHECK(run("solve a.mtx -o x.csv") == 0);
  CHECK(folder.read("x.csv") == "1\n1\n");
  CHECK_THAT(out, Contains("backward error"));
  CHECK(err.empty());
}

TEST_CASE_METHOD(Command, "solve reports what else is asked of the matrix", "[command]") {
  folder.write("d.mtx", banner + std::string("2 2 2\n1 1 4\n2 2 -1\n"));
  folder.write("order.mtx", "%%MatrixMarket matrix array integer general\n2 1\n2\n1\n");
  const auto report = json("solve d.mtx --determinant --condition --single --order order.mtx");
  CHECK(report.at("inertia") == nlohmann::json{1, 1, 0});
  CHECK(report.at("determinant_sign") == -1);
  CHECK(report.at("log_determinant").get<double>() == Approx(std::log(4)));
  CHECK(report.at("condition_estimate").get<double>() == Approx(4));
  CHECK(report.at("method") == "ldlt");
  CHECK(report.at("ordering") == "given");
  CHECK(report.at("precision") == "single");

  folder.write("b.mtx", "%%MatrixMarket matrix array complex general\n2 1\n4 8\n3 0\n");
  CHECK(run("solve a.mtx --rhs b.mtx --transpose -o x.npy") == 0);
  CHECK(run("solve d.mtx --rhs x.npy -o x.csv") == 0);
  CHECK(folder.read("x.csv") == "0.25-0.25j\n-1-2j\n");
}

TEST_CASE_METHOD(Command, "solve takes one triangle of a symmetric matrix", "[command]") {
  folder.write("t.mtx", banner + std::string("2 2 3\n1 1 4\n2 1 2\n2 2 5\n"));
  CHECK(json("solve t.mtx").at("entries_given") == "all");
  CHECK(json("solve t.mtx --method cholesky -o x.csv").at("entries_given") == "triangle");
  CHECK(folder.read("x.csv") == "1\n1\n");

  folder.write("c.mtx", "%%MatrixMarket matrix coordinate complex general\n2 2 1\n2 1 0 2\n");
  CHECK(run("solve c.mtx --method ldlt") == 2);
  CHECK_THAT(err, Contains("--storage"));
  for (const std::string storage : {"symmetric-triangle", "hermitian-triangle"}) {
    for (const char* turn : {"", " --transpose", " --adjoint"}) {
      CHECK(run("solve c.mtx -o x.npy --storage " + storage + turn) == 0);
      CHECK(run("solve t.mtx --rhs x.npy -o x.csv") == 0);
      CHECK_THAT(folder.read("x.csv"), Contains("0.25") && Contains("\n0.1"));
    }
  }
}

TEST_CASE_METHOD(Command, "solve takes a singular matrix only on request", "[command]") {
  folder.write("s.mtx",
               "%%MatrixMarket matrix array real general\n3 3\n2\n5\n8\n3\n6\n9\n4\n7\n10\n");
  CHECK(run("solve s.mtx") == 3);
  CHECK_THAT(err, Contains("--allow-singular"));
  const auto report = json("solve s.mtx --allow-singular --determinant");
  CHECK(report.at("relative_residual") < 1e-14);
  CHECK(report.at("determinant_sign") == 0);

  folder.write("b.mtx", "%%MatrixMarket matrix array real general\n3 1\n1\n0\n0\n");
  CHECK(run("solve s.mtx --rhs b.mtx --allow-singular") == 0);
  CHECK(run("solve s.mtx --rhs b.mtx --allow-singular --max-residual 1e-6") == 3);
  CHECK_THAT(err, Contains("above its limit of 1.0e-06"));
  CHECK(run("solve a.mtx --max-backward-error -1") == 2);

  CHECK(json("solve s.mtx --null-space n.npy").at("rank") == 2);
  CHECK(run("solve s.mtx --rhs n.npy --rank") == 3);
  CHECK(json("solve a.mtx --null-space n.npy").at("rank") == 2);
  const auto plan = json("solve s.mtx --analyze-only");
  CHECK((plan.at("memory_bytes") > 0 && !plan.contains("backward_error")));
  CHECK(run("solve a.mtx --analyze-only -o x.csv") == 2);
}

TEST_CASE_METHOD(Command, "a failed solve gives its status and one line and keeps the old output",
                 "[command]") {
  const auto [matrix, arguments, status, words] =
      GENERATE(table<const char*, const char*, int, const char*>({
          {"2 3 1\n1 1 1\n", "bad.mtx", 2, "2 x 3"},
          {"2 2 2\n1 1 1\n2 2 x\n", "bad.mtx", 2, "bad.mtx:4"},
          {"", "absent.mtx", 2, "absent.mtx: No such file"},
          {"3 1 0\n", "a.mtx --rhs bad.mtx", 2, "3 x 1"},
          {"", "a.mtx --device abacus", 2, "abacus"},
          {"", "a.mtx --repeat 0", 2, "--repeat"},
          {"2 2 2\n1 1 1\n2 2 nan\n", "bad.mtx", 2, "row 2, column 2 is 'nan'"},
          {"", "a.mtx --method ldlt", 2, "(1, 2) and (2, 1) do not match"},
          {"2 1 2\n1 1 2\n2 1 2\n", "a.mtx --order bad.mtx", 2, "has 2 twice"},
          {"2 2 2\n1 1 1\n2 2 -1\n", "bad.mtx --method cholesky", 3, "column 2"},
          {"2 2 2\n1 1 1\n2 2 0\n", "bad.mtx", 3, "row 2"},
          {"2000000000 2000000000 1\n1 1 1\n", "bad.mtx", 3, "only 1 entries"},
          {"2 2 4\n1 1 1\n1 2 1\n2 1 1\n2 2 1\n", "bad.mtx --rhs a.mtx", 3, "singular"},
      }));
  folder.write("bad.mtx", banner + std::string(matrix));
  folder.write("x.csv", "old");
  CHECK(run(std::string("solve --json -o x.csv ") + arguments) == status);
  CHECK_THAT(err, Contains(words));
  CHECK(std::ranges::count(err, '\n') == 1);
  CHECK(out.empty());
  CHECK(folder.read("x.csv") == "old");
  CHECK(folder.file_count() == 3);
}

TEST_CASE_METHOD(Command, "spgemm and rap write their products", "[command]") {
  const auto report = json("spgemm a.mtx a.mtx -o c.npz --repeat 2");
  CHECK(report.at("nonzeros") == 4);
  CHECK(report.at("seconds").at("refill") > 0);
  CHECK(json("rap c.npz a.mtx -o c.mtx").at("seconds").at("multiply") > 0);
  CHECK(folder.read("c.mtx") == banner + std::string("2 2 4\n1 1 144\n1 2 68\n2 1 52\n2 2 53\n"));
  CHECK(run("spgemm a.mtx a.mtx --mask a.mtx --complement-mask --semiring plus-pair -o c.mtx") ==
        0);
  CHECK(folder.read("c.mtx") == banner + std::string("2 2 1\n1 1 1\n"));
  CHECK(run("spgemm a.mtx a.mtx --complement-mask") == 2);
  const std::string complex = "%%MatrixMarket matrix coordinate complex general\n2 2 1\n";
  folder.write("z.mtx", complex + "2 2 1 2\n");
  CHECK(run("spgemm z.mtx z.mtx -o z.npz") == 0);
  CHECK(run("spgemm z.npz a.mtx --mask z.mtx -o c.mtx") == 0);
  CHECK(folder.read("c.mtx") == complex + "2 2 -3 4\n");
  CHECK(run("spgemm a.mtx a.mtx --mask z.mtx") == 0);
  CHECK(run("spgemm a.mtx a.mtx --transpose-a --mask a.mtx -o c.mtx") == 0);
  CHECK(folder.read("c.mtx") == banner + std::string("2 2 3\n1 2 4\n2 1 4\n2 2 5\n"));

  folder.write("b.mtx", banner + std::string("3 1 0\n"));
  CHECK(run("spgemm a.mtx b.mtx -o c.mtx") == 2);
  CHECK_THAT(err, Contains("2 x 2") && Contains("3 x 1"));
  CHECK(run("spgemm a.mtx a.mtx -o c.csv") == 2);
  CHECK_THAT(folder.read("c.mtx"), Contains("2 2 5"));
}

TEST_CASE_METHOD(Command, "the operands' sizes tell a dense matrix from an edge list",
                 "[command]") {
  folder.write("b.csv", "6,2\n7,9\n");
  CHECK(run("solve a.mtx --rhs b.csv -o x.csv") == 0);
  CHECK(folder.read("x.csv") == "1,2\n3,1\n");
  CHECK(run("solve b.csv -o x.csv") == 2);
  CHECK_THAT(err, Contains("b.csv: this could be a dense matrix of 2 x 2, or an edge list"));
  folder.write("pandas.csv", "0\n8\n16\n");
  CHECK(run("solve b.csv --rhs pandas.csv -o x.csv") == 0);
  CHECK(std::stod(folder.read("x.csv")) == Approx(1));
  CHECK(run("spgemm a.mtx b.csv -o c.mtx") == 0);
  CHECK(folder.read("c.mtx") == banner + std::string("2 2 4\n1 1 14\n1 2 18\n2 1 31\n2 2 17\n"));

  folder.write("e.csv", "sep=,\n1,2\n\n2,0\n0,0\n");
  CHECK(run("spgemm e.csv e.csv -o c.mtx") == 0);
  CHECK(folder.read("c.mtx") == banner + std::string("3 3 3\n1 1 1\n2 1 1\n3 1 1\n"));
  CHECK(run("spgemm e.csv e.csv --transpose-a -o c.mtx") == 2);
  CHECK(run("spgemm e.csv e.csv --transpose-a --rows dense -o c.mtx") == 0);
  CHECK(folder.read("c.mtx") == banner + std::string("2 2 4\n1 1 5\n1 2 2\n2 1 2\n2 2 4\n"));

  folder.write("first", "10 20\n");
  folder.write("second", "20 30\n");
  CHECK(run("spgemm first second --relabel -o c.mtx") == 0);
  CHECK(folder.read("c.mtx") == banner + std::string("3 3 1\n1 3 1\n"));
}

TEST_CASE_METHOD(Command, "solve takes a Harwell-Boeing file's right-hand sides", "[command]") {
  const auto [type, fifth_line, values, sides, x] =
      GENERATE(table<std::string, const char*, const char*, const char*, const char*>({
          {"RUA", "F 1 0", " 2.0 4.0", " 6.0-4.0", "3\n-1\n"},
          {"RSA", "FGX 2", " 2.0 4.0", "  60 8.0\n 2.0 0.0\n 9.0 9.0\n 9.0 9.0", "3,1\n2,0\n"},
          {"RUA", "MNN 1 1", " 2.0 4.0", " 1 2\n 2\n 8.0", "0\n2\n"},
          {"CUA", "F 1 0", " 2.0 0.0\n 4.0 0.0", " 2.0 4.0\n 4.0 4.0", "1+2j\n1+1j\n"},
      }));
  const std::string matrix = "t\n4 1 1 1 1\n" + type + " 2 2 2 0\n(3I2) (2I2) (2F4.1) (2F4.1)\n" +
                             fifth_line + "\n 1 2 3\n 1 2\n" + values + '\n';
  folder.write("a.rua", matrix + sides);
  CHECK(json("solve a.rua --method lu -o x.csv").at("right_hand_sides") == "matrix file");
  CHECK(folder.read("x.csv") == x);
  folder.write("cut.rua", matrix);
  CHECK(run("solve cut.rua") == 2);
  CHECK(run("solve cut.rua --rhs a.mtx") == 0);
}

TEST_CASE_METHOD(Command, "info shows the variables in force", "[command]") {
  const Variables variables{
      {"STARPU_NCPU", "3"}, {"STARPU_SCHED", "lws"}, {"CONVOY_BATCH_US", "77"}};
  const auto report = json("info");
  CHECK(report.at("cpu_workers") == 3);
  CHECK(report.at("policy") == "lws");
  CHECK(report.at("variables").at("CONVOY_BATCH_US") == "77");
  CHECK(run("") == 2);
  CHECK(run("solve --help") == 0);
  CHECK_THAT(out, Contains("Example: convoy solve"));
}

TEST_CASE_METHOD(Command, "the demo and the benchmarks run and check themselves", "[command]") {
  const auto demo = json("demo --device cpu");
  CHECK(demo.at("batches") < demo.at("tasks"));
  const auto overhead = json("bench overhead --tasks 2000");
  for (const char* key : {"starpu", "first_run", "replay"})
    CHECK(overhead.at("nanoseconds_per_task").at(key) > 0);
  CHECK(json("bench stream --tasks 100000 --device cpu").at("tasks") == 100000);
}

TEST_CASE_METHOD(Command, "solve runs on a GPU when asked", "[command-gpu]") {
  const auto report = json("solve a.mtx --device cuda --no-fuse -o x.csv");
  CHECK(folder.read("x.csv") == "1\n1\n");
  CHECK(report.at("cuda_tasks") == report.at("tasks"));
  CHECK(report.at("launches") == report.at("tasks"));
}

}  // namespace
}  // namespace convoy::testing
