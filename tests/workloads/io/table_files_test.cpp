#include "convoy/io/table_files.hpp"

#include <cmath>

#include "support/testing.hpp"

namespace convoy::testing {
namespace {

std::string listed(const std::string& text, const io::TableOptions& options = {}) {
  const ScratchFolder folder;
  const auto table = io::TableFile::open(folder.write("table", text), {}, options);
  std::vector<io::ColumnRequest> requests(table->names.size());
  for (int column = 0; column < std::ssize(requests); ++column) requests[column] = {column};
  std::ostringstream list;
  int index = 0;
  for (const io::TableColumn& column : table->read(requests)) {
    const auto rows = column.rows.value_or(std::vector<std::int32_t>());
    const auto texts = column.texts.value_or(std::vector<std::string>());
    list << '[' << table->names[index++] << ']';
    for (std::size_t at = 0; at < column.values.size(); ++at) {
      const float value = column.values[at];
      if (!rows.empty()) list << rows[at] << ':';
      if (!texts.empty() && !std::isnan(value)) {
        list << '<' << texts.at(static_cast<int>(value)) << '>';
      } else {
        list << value << ' ';
      }
    }
  }
  return list.str();
}

TEST_CASE("tables are read as people save them", "[io]") {
  for (const char* text :
       {"x,kind\n1.5,b\nNA,é\n-2,?\n",
        "\xef\xbb\xbf\"x\",\"kind\"\r\n\"1.5\", b\r\n\r\n,é\r\n-2,\r\n,\r\n",
        "Sales, by kind\n\nx;kind\n1,5;b\n?;é\n-2;NA", "Sales;\nx;kind\n1,5;b\n?;\xe9\n-2;NA\n",
        "sep=;\nx;kind\r+1.5;b\rnan;é\r-2e0;null\r", "x\tkind\n1,5\tb\n\té\n-2\t\n",
        " x  kind\n1.5 b\nNA é\n-2 NA \n"}) {
    CAPTURE(text);
    CHECK(listed(text) == "[x]1.5 nan -2 [kind]<b><é>nan ");
  }
  CHECK(listed(std::string("\xff\xfe"
                           "x\0\t\0y\0\n\0001\0\t\0002\0",
                           16)) == "[x]1 [y]2 ");
  CHECK(listed("1,\"a,\"\"b\"\"\nc\"\n2,12:30\n") == "[1]1 2 [2]<a,\"b\"\nc><12:30>");
  CHECK(listed("1,5;2,5\n3,5;4\n") == "[1]1.5 3.5 [2]2.5 4 ");
  CHECK(listed("a,b\nc,d\n", {.has_header = true}) == "[a]<c>[b]<d>");
  CHECK(listed("# note\n0,2 1:0.5 3:2 # why\n 3:-1\n") == "[1]0:0.5 [2][3]0:2 1:-1 ");
}

TEST_CASE("a cell that only starts as a number is text", "[io]") {
  CHECK(listed("-0,-7,123456789012,-1.5e3,1.5D1,5.,-.5,7 ,-3") ==
        "[1]-0 [2]-7 [3]1.23457e+11 [4]-1500 [5]15 [6]5 [7]-0.5 [8]7 [9]-3 ");
  CHECK(listed("1,2020-01-02,1e,--1,1 2,3d1,-") ==
        "[1]1 [2]<2020-01-02>[3]<1e>[4]<--1>[5]<1 2>[6]<3d1>[7]<->");
}

TEST_CASE("a word among numbers counts each time it is there", "[io]") {
  std::string text = "a,b\n1,x\n";
  for (int row = 0; row < 9; ++row) text += "1,2\n";
  CHECK_REFUSED(InputError, "table:2: column 'b' has 'x'", listed(text));
  CHECK(listed(text + "1,x\n").ends_with("<2><x>"));
}

TEST_CASE("what is wrong or unclear in a table is named", "[io]") {
  CHECK_REFUSED(InputError, "table:4: the row has 3 cells, and the table 2",
                listed("a,b\n1,2\n\n3,4,5\n6,7\n"));
  CHECK_REFUSED(InputError, "table:2: a quote", listed("a,b\n1,\"2\n3,4\n"));
  CHECK_REFUSED(InputError, "--header", listed("a,b\nc,d\n"));
  CHECK_REFUSED(InputError, "--header", listed("0,1,2\n0.5,7,8\n"));
  CHECK_REFUSED(InputError, "table:3: column 'a' has '2,5', which has another decimal mark",
                listed("a;b\n1.000;2\n2,5;3\n"));
  CHECK_REFUSED(InputError, "'1e300', which is too large", listed("1,1e300\n"));
  std::string text = "a,b\n1,1\n2,1O\n";
  for (int row = 0; row < 20; ++row) text += "3,4\n";
  CHECK_REFUSED(InputError, "table:3: column 'b' has '1O', which is not a number", listed(text));
  CHECK_REFUSED(InputError, "table:2: the index of '1:3' is there twice",
                listed("1 1:1\n0 1:2 1:3\n"));
  CHECK_REFUSED(InputError, "not a table", listed(std::string("a,b\n1,\0\n", 8)));
  CHECK_REFUSED(InputError, "no rows", listed("\n"));
}

TEST_CASE("a long table's encoding is judged by all of it", "[io]") {
  std::string text = "x,kind\n";
  for (int row = 0; row < 200'000; ++row) text += "1,b\n";
  const ScratchFolder folder;
  const Variables variables{{"STARPU_NCPU", "3"}};
  Runtime runtime(on_cpu());
  const auto kinds_of = [&](const std::string& all) {
    return io::TableFile::open(folder.write("t.csv", all), {}, {}, &runtime)->read({{1}})[0].texts;
  };
  for (const std::string& all : {text + "2,é", text + "2,\xe9", "\xef\xbb\xbf" + text + "2,é\x1a"})
    CHECK(kinds_of(all) == std::vector<std::string>{"b", "é"});
  CHECK_REFUSED(InputError, "not a table", kinds_of(text + "2," + '\0'));
}

TEST_CASE("a long table reads the same in parts", "[io]") {
  // With line breaks in its quoted cells, nearly every cut falls inside one.
  const std::string note = GENERATE(std::string("plain"), '"' + std::string(60, '\n') + '"');
  constexpr int rows = 40'000;
  std::string text = "x;late;note\n";
  for (int row = 0; row < rows; ++row)
    text += std::to_string(row) + ",5;" +
            (row == 0         ? ""
             : row < rows - 9 ? "m"
                              : "a") +
            ";" + note + "\n";
  const ScratchFolder folder;
  const Variables variables{{"STARPU_NCPU", "3"}};
  Runtime runtime(on_cpu());
  const auto columns_of = [&](const std::string& all) {
    return io::TableFile::open(folder.write("t.csv", all), {}, {}, &runtime)->read({{0}, {1}});
  };
  const std::vector<io::TableColumn> columns = columns_of(text);
  REQUIRE(columns[0].values.size() == rows);
  int wrong = 0;
  for (int row = 1; row < rows; ++row)
    wrong += columns[0].values[row] != row + 0.5 ||
             columns[1].values[row] != (row < rows - 9 ? 1.F : 0.F);
  CHECK(wrong == 0);
  CHECK(columns[1].texts == std::vector<std::string>{"a", "m"});
  const std::string last_line = ":" + std::to_string(std::ranges::count(text, '\n') + 1) + ": ";
  for (const char* last : {"1.5;m;x\n", "oops;m;x\n", "1;m\n"})
    CHECK_REFUSED(InputError, last_line, columns_of(text + last));
}

}  // namespace
}  // namespace convoy::testing
