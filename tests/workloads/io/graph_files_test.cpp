#include <cmath>

#include "convoy/io/matrix_files.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

std::string listed(const std::string& text, const io::GraphOptions& options = {}) {
  const ScratchFolder folder;
  const io::Triplets graph = io::read_matrix(folder.write("graph", text), {}, options);
  std::ostringstream list;
  list << graph.rows << 'x' << graph.cols;
  for (const auto& [row, col, value] : graph.entries)
    list << ' ' << row << '>' << col << ':' << value;
  return list.str();
}

TEST_CASE("edge lists are taken as written", "[io]") {
  for (const char* text :
       {"3 0\n0 1\n", "# Nodes: 4\r\n\r\n3\t0\r\n0\t1", "source,target\n3,0\n0,1\n",
        "\xef\xbb\xbf% konect\n 3 0 # why\n0 1\n", "\"3\";\"0\"\n0.0;1.0\n"})
    CHECK(listed(text) == "4x4 3>0:1 0>1:1");
  CHECK(listed("1,0,0.5\n0,0,-2\n") == "2x2 1>0:0.5 0>0:-2");
  CHECK(listed("# nothing\n") == "0x0");
  CHECK(listed("0 1 5\n1 0 6\n2 2 7\n1 2 8\n", {.symmetrize = true}) ==
        "3x3 0>1:5 1>0:6 2>2:7 1>2:8 2>1:8");
  CHECK(listed("90000000000 7\n7 -1\n", {.relabel = true}) == "3x3 2>1:1 1>0:1");

  CHECK_REFUSED(InputError, "graph:2: the edge's target is missing", listed("0 1\n2\n"));
  CHECK_REFUSED(InputError, "graph:2: '3' follows the edge", listed("0 1\n1 2 3\n"));
  CHECK_REFUSED(InputError, "graph:1: the id -1", listed("0 -1\n"));
  CHECK_REFUSED(InputError, "without its banner", listed("2 2 2\n1 1 5\n2 2 6\n"));
}

TEST_CASE("smtx patterns are read", "[io]") {
  CHECK(listed("3, 4, 3\n0 2 2 3 \n3 1 0 \n") == "3x4 0>3:1 0>1:1 2>0:1");
  CHECK(listed("1, 4, 0\r\n0 0\r\n") == "1x4");
  std::string long_line = "1, 400000, 400000\n0 400000\n";
  for (int col = 0; col < 400000; ++col) long_line += std::to_string(col) + ' ';
  CHECK(listed(long_line).ends_with("0>399999:1"));

  CHECK_REFUSED(InputError, "graph:2: a row offset is 1, outside 2",
                listed("3, 4, 3\n0 2 1 3\n3 1 0\n"));
  CHECK_REFUSED(InputError, "graph:3: a column is missing", listed("1, 4, 2\n0 2\n3\n"));
  CHECK_REFUSED(InputError, "graph:3: a column is 4", listed("1, 4, 1\n0 1\n4\n"));
  CHECK_REFUSED(InputError, "only an edge list", listed("1, 4, 1\n0 1\n3\n", {.relabel = true}));
}

TEST_CASE("a dense operand may hold NaN", "[io]") {
  const ScratchFolder folder;
  const io::MatrixStack stack = io::read_matrix_stack(
      folder.write("a", "%%MatrixMarket matrix array real general\n2 2\n1\nnan\n3\n-inf\n"), {});
  CHECK(stack.at(0, 0, 1) == 3);
  CHECK(std::isnan(stack.at(0, 1, 0)));
}

}  // namespace
}  // namespace convoy::testing
