#include "convoy/io/table_files.hpp"

#include <cmath>

#include "convoy/io/labels.hpp"
#include "support/testing.hpp"

namespace convoy::testing {
namespace {

std::string listed(const std::string& text, const io::TableOptions& options = {}) {
  const ScratchFolder folder;
  const auto table = io::TableFile::open(folder.write("table", text), {}, options);
  std::vector<io::ColumnRequest> requests(table->names.size());
  for (int column = 0; column < std::ssize(requests); ++column) requests[column] = {column};
  std::ostringstream list;
  list.precision(8);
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
       {"x,kind\n1.5,b\nNA,é\n-2,\n", "x,kind,\n1.5,b,\n  \nNA,é,\n-2,,\n",
        "# x,kind\n1.5, \"b\"\nNA, é\n−2,\n", "# made today\n\nx|kind\n1.5|b\nNone|é\n-2|\n",
        "\xef\xbb\xbf\"x\",\"kind\"\r\n\"1.5\", b\r\n\r\n,é\r\n-2,\r\n,\r\n",
        "Sales, by kind\n\nx;kind\n1,5;b\n?;é\n-2;", "Sales;\n;\nx;kind\n1,5;b\n?;é\n-2;\n",
        "sep=;\nx;kind\r+1.5;b\rnan;é\r-2e0;\r", "x\tkind\n1,5\tb\n\té\n-2\t\n",
        " x  kind\n1.5 b\nNA é\n-2 \"\" \n"}) {
    CAPTURE(text);
    CHECK(listed(text) == "[x]1.5 nan -2 [kind]<b><é>nan ");
  }
  CHECK(listed(std::string("\xff\xfe"
                           "x\0\t\0y\0\n\0001\0\t\0002\0",
                           16)) == "[x]1 [y]2 ");
  CHECK(listed("1,\"a,\"\"b\"\"\nc\"\n2,d\n") == "[1]1 2 [2]<a,\"b\"\nc><d>");
  CHECK(listed("1, \"a, b\"\n2, \"c\"\n") == "[1]1 2 [2]<a, b><c>");
  CHECK(listed("x,y\n1,\xe9\n", {.encoding = "latin1"}) == "[x]1 [y]<é>");
  CHECK(listed("Sales,,\n,,\n1.5,2,3\n2.5,4,5\n") == "[1]1.5 2.5 [2]2 4 [3]3 5 ");
  CHECK_REFUSED(InputError, "--header", listed("ca 1,2.5\n1.5,3.5\n2.5,4.5\n"));
  CHECK_REFUSED(InputError, "--header", listed("#DIV/0!\n1.5\n2.5\n"));
  CHECK(listed("1,5;2,5\n3,5;4\n") == "[1]1.5 3.5 [2]2.5 4 ");
  CHECK(listed("a,b\nc,d\n", {.has_header = true}) == "[a]<c>[b]<d>");
  CHECK(listed("# note\n0,2 1:0.5 3:2 # why\n 3:-1\n") == "[1]0:0.5 [2][3]0:2 1:-1 ");
}

TEST_CASE("leading comments may be any number, and say nothing of a table's layout", "[io]") {
  for (const int lines : {30, 20'000}) {
    std::string comments;
    for (int line = 0; line < lines; ++line) comments += "# made on a Monday, by hand, at noon\n";
    for (const char* table : {"x;y\n1;2\n3;4\n", "x\ty\n1\t2\n3\t4\n", "x,y\n1,2\n3,4\n"}) {
      CAPTURE(lines, table);
      CHECK(listed(comments + table) == "[x]1 3 [y]2 4 ");
    }
  }
}

TEST_CASE("a cell that only starts as a number is text", "[io]") {
  CHECK(listed("-0,-7,123456789012,-1.5e3,1.5D1,5.,-.5,7 ,-3") ==
        "[1]-0 [2]-7 [3]1.2345679e+11 [4]-1500 [5]15 [6]5 [7]-0.5 [8]7 [9]-3 ");
  CHECK(listed("1,2020-13-02,1e,--1,1 2,3d1,-,1.2.10") ==
        "[1]1 [2]<2020-13-02>[3]<1e>[4]<--1>[5]<1 2>[6]<3d1>[7]<->[8]<1.2.10>");
}

TEST_CASE("thousands are told from decimals, or asked about", "[io]") {
  CHECK_REFUSED(InputError,
                "table:3: column 'a' has '2,500', which may be 2500 or 2.5; give --decimal",
                listed("a\tb\n900\t1\n2,500\t2\n"));
  CHECK_REFUSED(InputError, "'1.250', which may be 1.25 or 1250", listed("a;b\n900;1\n1.250;2\n"));
  CHECK_REFUSED(InputError, "'1.234', which may be", listed("a\tb\n1.234\t1\n2,5\t2\n"));
  CHECK_REFUSED(InputError, "'2.500', which may be", listed("a\tb\n900\t1\n2.500\t2\n"));
  CHECK(listed("a\tb\n1.250\t1\n2.500\t2\n") == "[a]1.25 2.5 [b]1 2 ");
  using enum io::TableOptions::DecimalMark;
  CHECK(listed("a\tb\n900\t1\n2,500\t2\n", {.decimal_mark = point}) == "[a]900 2500 [b]1 2 ");
  CHECK(listed("a\tb\n900\t1\n2,500\t2\n", {.decimal_mark = comma}) == "[a]900 2.5 [b]1 2 ");
  CHECK(listed("a\tb\n900\t1.5\n2,500\t2\n") == "[a]900 2500 [b]1.5 2 ");
  CHECK(listed("a;b\n900;1,5\n2.500;2\n") == "[a]900 2500 [b]1.5 2 ");
  CHECK(listed("a,b\n900,1.250\n\"2,500\",2\n") == "[a]900 2500 [b]1.25 2 ");
  CHECK(listed("a\tb\n2,500\t1\n1,234,567\t2\n") == "[a]2500 1234567 [b]1 2 ");
  CHECK(listed("a;b;c\n1.234,5;1\u00a0234,5;1'234\n") == "[a]1234.5 [b]1234.5 [c]1234 ");
  CHECK(listed("a\tb\n0,125\t1\n2,500\t2\n") == "[a]0.125 2.5 [b]1 2 ");
}

TEST_CASE("dates and times are ordered values", "[io]") {
  const auto seconds = [](const std::string& cell, const io::TableOptions& options = {}) {
    const ScratchFolder folder;
    const auto path = folder.write("table", "when\tx\n" + cell + "\t1\n");
    const auto column = io::TableFile::open(path, {}, options)->read({{0, {}, true}}).at(0);
    REQUIRE(column.type == io::TableColumn::Type::times);
    return column.precise.at(0);
  };
  constexpr double day = 1'706'659'200;  // date -ud 2024-01-31 +%s
  for (const char* cell :
       {"2024-01-31", "2024/01/31", "31/01/2024", "1/31/2024", "31.01.2024", "31 Jan 2024",
        "January 31, 2024", "31-Jan-24", "2024-01-31T01:00:00+01:00", "2024-01-31 00:00:00Z",
        "1/31/24 12:00 AM"}) {
    CAPTURE(cell);
    CHECK(seconds(cell) == day);
  }
  CHECK(seconds("2024-01-31 00:01:02.25") == day + 62.25);
  CHECK(seconds("-1 days +23:00:00") == -3600);
  CHECK_REFUSED(InputError, "table:2: column 'when' has '01/02/2024', which may start with the day",
                seconds("01/02/2024"));
  CHECK(seconds("01/02/2024", {.date_order = io::TableOptions::DateOrder::day_first}) ==
        day + 86'400);
  CHECK(listed("07:10\t1\n12:30\t2\n") == "[1]25800 45000 [2]1 2 ");
  CHECK(listed("1\t12:30\n2\t13:00\n") == "[1]1 2 [2]45000 46800 ");
  CHECK(listed("1 2 12:30\n3 4 13:00\n") == "[1]1 3 [2]2 4 [3]45000 46800 ");
  CHECK(listed("1 12:30\n").ends_with("[12]0:30 "));
}

TEST_CASE("NA is a gap among values, and a word among words", "[io]") {
  CHECK(listed("x,y,z\nNA,EU,true\n1,NA,NA\n2,null,FALSE\n") ==
        "[x]nan 1 2 [y]<EU><NA><null>[z]<true>nan <FALSE>");
  CHECK(listed("x,y\n-999,EU\n1,NA\n", {.missing_marks = {{"NA", "-999"}}}) ==
        "[x]nan 1 [y]<EU>nan ");
}

TEST_CASE("numbers with units are no categories", "[io]") {
  for (const char* format : {"$%d.50", "%d kg", "%d%%", "(%d)", "EUR %d", "%d-"}) {
    std::string text = "x,y\n";
    std::array<char, 32> cell{};
    for (int row = 10; row < 16; ++row)
      text.append(cell.data(), std::snprintf(cell.data(), cell.size(), format, row)) += ",1\n";
    CAPTURE(text);
    CHECK_REFUSED(InputError, "which is a number with a unit", listed(text));
  }
  CHECK(listed("x,y\n1st,1\n2nd,1\n1st,1\n2nd,1\n").starts_with("[x]<1st><2nd>"));
}

TEST_CASE("a row of totals is named", "[io]") {
  using enum io::TableOptions::DoubtfulRows;
  const std::string rows = "a,1,10.5\nb,2,20\nc,4,5\nd,9,1\n";
  const std::string text = "k,x,y\n" + rows + rows + rows;
  for (const char* last : {"Total,16,36.5\n", ",16,36.5\n", "Average,4,9.1\n", ",,36.5\n"}) {
    const std::string all = last[1] == ',' ? text + ",,109.5\n" : "k,x,y\n" + rows + last;
    CAPTURE(all);
    CHECK_REFUSED(InputError, last[1] == ',' ? "table:14: this row" : "table:6: this row",
                  listed(all, {.totals_row = ask}));
  }
  CHECK_REFUSED(InputError, "table:2: this row",
                listed("k,x,y\nAll,16,36.5\n" + rows, {.totals_row = ask}));
  CHECK(listed("k,x,y\n" + rows + "Sum,16,36.5\n", {.totals_row = skip}) ==
        listed("k,x,y\n" + rows));
  std::string doubling = "x,y\n";
  for (int row = 0; row < 20; ++row)
    doubling += std::to_string(row) + "," + std::to_string(1 << row) + "\n";
  CHECK(listed(doubling, {.totals_row = ask}).ends_with("524288 "));
}

TEST_CASE("no row is lost or gained where each gets a result", "[io]") {
  const io::TableOptions each{.keeps_empty_rows = true};
  CHECK(listed("a,b\n,\n1,2\n\n,\n", each) == "[a]nan 1 nan [b]nan 2 nan ");
  CHECK(listed(",\n1,2\n", each) == "[1]nan 1 [2]nan 2 ");
  CHECK(listed("a\n1\n\n\"\"\n2\n\n", each) == "[a]1 nan nan 2 ");
  CHECK(listed("red,,\nblue,1,2\n", each) == "[1]<red><blue>[2]nan 1 [3]nan 2 ");
  CHECK(listed("0,1,2\n0.5,7.0,8.0\n", each) == "[0]0.5 [1]7 [2]8 ");
  CHECK(listed(",0,1\n0,5,6\n", each) == "[]0 [0]5 [1]6 ");
  CHECK_REFUSED(InputError, "--header", listed("0,1\n5,6\n", each));
  CHECK_REFUSED(InputError, "--header", listed("2019,2020,2021\n5,6,7\n"));
}

TEST_CASE("a label is found however it is written, if only one fits", "[io]") {
  const std::vector<std::string> labels{"red", "02134", "1",          "Köln",
                                        "a",   "A",     "2024-01-31", "12345678901234567890"};
  const io::LabelIndex index(labels);
  for (const auto& [text, place] : {std::pair{"Red", 0},
                                    {" red ", 0},
                                    {"2134", 1},
                                    {"2134.0", 1},
                                    {"1.0", 2},
                                    {"KO\u0308LN", 3},
                                    {"A", 5},
                                    {"a ", 4},
                                    {"2024-01-31 00:00:00", 6},
                                    {"12345678901234567891", -1},
                                    {"blue", -1}}) {
    CAPTURE(text);
    CHECK(index.find(text).value_or(-1) == place);
  }
  CHECK_FALSE(io::LabelIndex(std::vector<std::string>{"red", "Red"}).find("RED"));
}

TEST_CASE("text stays text in a spreadsheet", "[io]") {
  CHECK(io::csv_cell("=1+1") == "'=1+1");
  CHECK(io::csv_cell(" @SUM(A1)") == "' @SUM(A1)");
  CHECK(io::csv_cell("a;=b") == "\"a;=b\"");
  CHECK(io::csv_cell("-1.5") == "-1.5");
  CHECK(io::csv_cell("").empty());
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
  CHECK_REFUSED(InputError, "table:2: a quote", listed("a,b\n1,\"2\n3,\"4\n5,6\n"));
  CHECK_REFUSED(InputError, "table:3: column 'a' has '2,5', which has another decimal mark",
                listed("a;b\n1.5;2\n2,5;3\n"));
  CHECK_REFUSED(InputError, "'1e+300', which is too large", listed("1,1e300\n"));
  std::string text = "a,b\n1,1\n2,1O\n";
  for (int row = 0; row < 20; ++row) text += "3,4\n";
  CHECK_REFUSED(InputError, "table:3: column 'b' has '1O', which is not a number", listed(text));
  CHECK_REFUSED(InputError, "table:2: the index of '1:3' is there twice",
                listed("1 1:1\n0 1:2 1:3\n"));
  CHECK_REFUSED(InputError, "table:2: ", listed(std::string("a,b\n1,\0\n", 8)));
  CHECK_REFUSED(InputError, "no rows", listed("\n"));
}

TEST_CASE("one byte that is not UTF-8 is named", "[io]") {
  std::string text = "x,kind\n";
  for (int row = 0; row < 200'000; ++row) text += "1,b\n";
  const ScratchFolder folder;
  const Variables variables{{"STARPU_NCPU", "3"}};
  Runtime runtime(on_cpu());
  const auto kinds_of = [&](const std::string& all) {
    return io::TableFile::open(folder.write("t.csv", all), {}, {}, &runtime)->read({{1}})[0].texts;
  };
  for (const std::string& all : {text + "2,é", "\xef\xbb\xbf" + text + "2,é\x1a"})
    CHECK(kinds_of(all) == std::vector<std::string>{"b", "é"});
  for (const char* words : {"t.csv:200003: ", "--encoding"})
    CHECK_REFUSED(InputError, words, kinds_of(text + "2,é\n3,\xe9\n"));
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
  for (const char* last : {"oops;m;x\n", "1;m\n"})
    CHECK_REFUSED(InputError, last_line, columns_of(text + last));
}

}  // namespace
}  // namespace convoy::testing
