// Ranks that each read a part must find what one process finds, faults included. Each rank has a
// copy of the file in a folder of its own.
#include <fmt/core.h>
#include <zlib.h>

#include <random>

#include "convoy/io/matrix_parts.hpp"
#include "convoy/io/table_parts.hpp"
#include "convoy/over_ranks.hpp"
#include "workloads/io/rank_folder.hpp"
#include "workloads/io/readings.hpp"

namespace convoy::testing {
namespace {

using Reader = std::function<Reading(Runtime*, const std::string&)>;
using Rows = io::TableOptions::DoubtfulRows;

Reader matrix_with(io::GraphOptions graph = {}, const io::TextOptions& text = {}) {
  return [=](Runtime* ranks, auto& path) { return matrix_reading(ranks, path, graph, text); };
}
Reader table_with(const io::TableOptions& options = {}) {
  return [=](Runtime* ranks, auto& path) { return table_reading(ranks, path, options); };
}
Reader corpus_with(const io::CorpusOptions& options = {}) {
  return [=](Runtime* ranks, auto& path) { return corpus_reading(ranks, path, options); };
}

std::string lines_of(int count, const std::function<std::string(int)>& line) {
  std::string text;
  for (int at = 0; at < count; ++at) text += line(at) + '\n';
  return text;
}

std::string with_line_ends(const std::string& text, const std::string& end) {
  std::string changed;
  for (const char byte : text) changed += byte == '\n' ? end : std::string(1, byte);
  return changed;
}

std::string as_utf16(const std::string& ascii) {
  std::string wide = "\xff\xfe";
  for (const char byte : ascii) wide += {byte, '\0'};
  return wide;
}

struct Parts : RankFolder {
  Reading compare(const Reader& read, const std::string& name) {
    const Reading whole = read(nullptr, name);
    Reading part = read(&runtime, name);
    // Catch takes minutes to show long texts.
    const auto alike = std::ranges::mismatch(part.text, whole.text).in1 - part.text.begin();
    const auto from = std::max<std::ptrdiff_t>(alike - 200, 0);
    CHECK(part.text.substr(from, 400) == whole.text.substr(from, 400));
    if (!whole.is_refused && !part.is_refused && whole.held > 1000)
      CHECK(part.held < 2 * whole.held / runtime.ranks());
    return part;
  }

  Reading compare(const Reader& read, const std::string& name, const std::string& bytes) {
    CAPTURE(name, bytes.substr(0, 600));
    folder.write(name, bytes);
    return compare(read, name);
  }

  /// `words` are in what is read, or in the message.
  void reads(const Reader& read, const std::string& name, const std::string& bytes,
             const std::string& words = "") {
    const Reading part = compare(read, name, bytes);
    INFO(part.text.substr(0, 600));
    CHECK(!part.is_refused);
    CHECK(part.text.find(words) != std::string::npos);
  }
  void refuses(const Reader& read, const std::string& name, const std::string& bytes,
               const std::string& words) {
    const Reading part = compare(read, name, bytes);
    CHECK(part.is_refused);
    CHECK_THAT(part.text.substr(0, 600), Contains(words));
  }

  void reads_gzipped(const Reader& read, const std::string& name, const std::string& bytes) {
    gzFile packed = gzopen((name + ".gz").c_str(), "wb1");
    gzwrite(packed, bytes.data(), bytes.size());
    gzclose(packed);
    CAPTURE(name);
    CHECK(!compare(read, name + ".gz").is_refused);
  }

  void reads_in_any_form(const Reader& read, const std::string& name, const std::string& text,
                         const std::string& words = "") {
    reads(read, name, text, words);
    reads(read, name, "\xef\xbb\xbf" + with_line_ends(text, "\r\n"));
    reads(read, name, with_line_ends(text, "\r"));
    reads(read, name, as_utf16(text.substr(0, text.size() - 1)), words);
    reads_gzipped(read, name, text);
  }
};

std::string banner() { return "%%MatrixMarket matrix "; }

std::string entry(int at) {
  return fmt::format("{} {} {}", at * 7 % 90 + 11, at % 10 + 1, 0.1 * at);
}

TEST_CASE_METHOD(Parts, "Matrix Market is cut by bytes") {
  const std::string entries = lines_of(6000, entry);
  reads_in_any_form(matrix_with(), "a.mtx",
                    banner() + "coordinate real symmetric\n100 100 6000\n" + entries,
                    "\n17 1 0.1\n");
  reads(matrix_with({.symmetrize = true}), "a.mtx",
        banner() + "coordinate pattern general\n% c\n3 3 4\n1 2\n\n% c\n2 1\n  3 1\n3 1\n% end\n",
        "0 2 1\n0 2 1\n");
  reads(matrix_with(), "a.mtx", banner() + "coordinate real general\n5 4 0\n", "5 x 4");
  const auto number = [](int at) { return std::to_string(at + 1); };
  for (const auto& [symmetry, count] :
       {std::pair{"general", 36}, {"symmetric", 21}, {"skew-symmetric", 15}}) {
    const std::string array =
        banner() + "array real " + symmetry + "\n6 6\n" + lines_of(count, number);
    reads(matrix_with(), "a.mtx", array);
    reads(stack_reading, "a.mtx", array);
  }

  const std::string general = banner() + "coordinate real general\n100 100 ";
  refuses(matrix_with(), "a.mtx", general + "6001\n" + entries,
          ":6002: the file ends after 6000 of the 6001");
  refuses(matrix_with(), "a.mtx", general + "2500\n" + entries, ":2503: the file goes on");
  refuses(matrix_with(), "a.mtx", general + "12002\n" + entries + "1 1 x\n" + entries + "0 0 0\n",
          ":6003: the entry in row 1");
  refuses(matrix_with(), "a.mtx",
          banner() + "coordinate real symmetric\n100 100 6001\n" + entries + "2 18 1\n",
          "both (18, 2) and (2, 18)");
  CHECK_THAT(compare(matrix_with(), "absent.mtx").text, Contains("No such file"));
}

TEST_CASE_METHOD(Parts, "a rank gets the rows that it names") {
  folder.write("a.mtx",
               banner() + "coordinate real symmetric\n3 3 4\n3 1 1e16\n2 2 5\n3 1 1\n3 1 -1e16\n");
  const CsrMatrix<double> whole =
      join_row_blocks(runtime, io::read_row_block(runtime, "a.mtx", {}));
  CHECK(whole.columns == std::vector{2, 1, 0});
  CHECK(whole.values == std::vector<double>{0, 5, 0});  // In another order, the 1 would stay.

  const auto any_sizes = [](auto) { return true; };
  const io::OperandPart part = io::read_operand_parts(runtime, {{"a.mtx"}}, any_sizes, {})[0];
  CHECK(part.entries == 7);
  const bool is_last = runtime.rank() + 1 == runtime.ranks();
  CHECK(io::take_dense_rows(runtime, part.matrix, {0, is_last ? 3 : 0}).values ==
        (is_last ? std::vector<double>{0, 0, 0, 0, 5, 0, 0, 0, 0} : std::vector<double>()));
  CHECK_REFUSED(Error, "must name all 3 rows", io::take_rows(runtime, part.matrix, {0, 2}));

  folder.write("a.mtx", banner() + "coordinate real general\n9 9 2\n8 1 1e308\n8 1 1e308\n");
  CHECK_REFUSED(Error, "row 8, column 1", io::read_row_block(runtime, "a.mtx", {}));
  if (runtime.ranks() > 1)
    CHECK_REFUSED(Error, "a device", io::read_row_block(runtime, "/dev/zero", {}));
}

TEST_CASE_METHOD(Parts, "rows of numbers are judged as a whole") {
  const auto edge = [](int at) { return fmt::format("{} {}", at % 97 * 5, at / 97 * 3); };
  const std::string edges = lines_of(3000, edge);
  reads_in_any_form(matrix_with(), "e.txt", "# a graph\n" + edges, "481 x 481 true");
  reads(matrix_with({true, true}), "e.txt", edges + "-4 9007199254740993\n");
  refuses(matrix_with(), "e.txt", "# from to\n" + edges + "5 3000000000\n" + edges,
          ":3002: the id 3000000000");
  refuses(matrix_with(), "e.txt", "# from to\n" + edges + "5 0.5\n", ":3002: column 2 is 0.5");
  refuses(matrix_with(), "e.txt", "3 3 4\n1 1 2\n2 2 2\n3 3 2\n1 3 1\n", "without its banner");
  refuses(stack_reading, "d.txt", edges + "1 2 3\n", ":3001: '3' follows the 2 cells");

  reads_in_any_form(
      matrix_with(), "e.csv",
      "My graph\n# of old\n\nsource,target,note,weight\n" +
          lines_of(40, [](int at) { return fmt::format("{},{},n,{}.5 # c", at, at / 2, at); }),
      "39 19 39.5\n");
  reads(matrix_with({.relabel = true}), "e.csv",
        "from,to\n1,2\n3,4\n5,9007199254740993\n9007199254740992,1\n", "7 x 7");
  reads(matrix_with(), "d.csv", "0,1,2\n1.5,2,3\n4,5,6\n7,8,9\n", "taken as a header");
  reads(stack_reading, "d.csv", "a;b;note\n1,5;2;one\n3;4;\n5;6,25;two\n7;8;\n", " 5 6.25\n");
  refuses(stack_reading, "d.csv", "a;b\n1,5;2\n2,5;4\n5;6\n7;8\nx;8\n",
          ":6: column 1 ('a') is 'x'");
}

TEST_CASE_METHOD(Parts, "formats that cannot be cut are shared out as they pass") {
  const std::string head =
      "title\n4 1 1 2 1\nRSA 3 3 4 0\n(4I2) (4I2) (4F4.1) (3F4.1)\nF 2 0\n 1 3 3 5\n 1 3 3 3\n";
  const std::string sides = " 1.0 2.0 3.0\n 4.0 5.0 6.0\n";
  reads(matrix_with(), "a.rsa", head + " 1.0  25 3.0 4.0\n" + sides, "2 0 2.5\n");
  refuses(matrix_with(), "a.rsa", head + " 1.0 2.0 3.0  xx\n" + sides, "row 3, column 3");
  reads(matrix_with(), "a.smtx", "4, 3, 5\n0 0 3 3 5\n0 1 2 2 0\n", "3 0 1\n");

  CsrMatrix<double> wide{3000, 9, {0}, {}, {}};
  io::DenseMatrix<> tall{3000, 9, {}};
  for (int at = 0; at < 3000 * 9; ++at) {
    wide.columns.push_back(at % 9);
    wide.values.push_back(tall.values.emplace_back(at + 1));
    if (at % 9 == 8) wide.row_starts.push_back(at + 1);
  }
  io::write_sparse("a.npz", wide);
  CHECK(!compare(matrix_with(), "a.npz").is_refused);
  std::string damaged = folder.read("a.npz");
  damaged[damaged.size() / 2] ^= 1;
  refuses(matrix_with(), "a.npz", damaged, "array 'data': the data is damaged");
  io::write_dense("by_column.npy", tall);
  io::write_rows("by_row.npy", 3000, 9,
                 [](int row, std::span<double> values) { values[row % 9] = row; });
  for (const char* name : {"by_column.npy", "by_row.npy"}) {
    for (const Reader& read : {matrix_with(), Reader(stack_reading), table_with()})
      reads_gzipped(read, name, folder.read(name));
    std::string heads = folder.read(name);
    reads(stack_reading, name, heads.replace(heads.find("(3000, 9), }"), 15, "(3, 1000, 9), }"),
          "3 9 false");
  }
}

TEST_CASE_METHOD(Parts, "a table's cuts keep out of quotes") {
  const auto row = [](int at) {
    const char* const notes[] = {"plain", "\"two\n9,lines,1\"", "5\" nail", "\"a \"\"b\"\"\n\n,\"",
                                 "\"\""};
    return fmt::format("{},{},{}", at % 50, notes[at % 5], at * 0.25);
  };
  reads_in_any_form(table_with(), "t.csv", "n,note,x\n" + lines_of(5000, row), "5\\\" nail");
  for (int rows = 2; rows < 9; ++rows)
    reads(table_with({.has_header = true}), "t.csv", "n,note,x\n" + lines_of(rows, row));
  const std::string long_cell = '"' + lines_of(40, [](int) { return "1,2"; }) + '"';
  reads(table_with({.has_header = true}), "t.csv", "a,b\n1,x\n2," + long_cell + "\n3,y\n",
        "t.csv:44 ");
  reads(table_with({.has_header = true}), "t.csv", "a, b\n1, x\n2, " + long_cell + "\n3, y\n",
        "t.csv:44 ");

  const std::string plain =
      "a,b\n" + lines_of(200, [](int at) { return fmt::format("{},1.5", at % 9); });
  refuses(table_with(), "t.csv", plain + "1,\"open\n" + plain, ":202: a quote is not closed");
  refuses(table_with(), "t.csv", plain + "1,2,3\n" + plain + "4\n", ":202: the row has 3 cells");
  refuses(table_with(), "t.csv", plain + "1,\xe9\n", ":202: the byte 0xE9");
}

TEST_CASE_METHOD(Parts, "what one rank's rows show holds for the whole column") {
  const auto table = [](const std::string& usual, const std::string& last, char delimiter = ';') {
    return fmt::format("k{}v\n", delimiter) +
           lines_of(120, [&](int at) { return fmt::format("{}{}{}", at % 7, delimiter, usual); }) +
           last + '\n';
  };
  reads(table_with(), "t.csv", table("b", "1;a"), "[\"a\", \"b\"]");
  reads(table_with(), "t.csv", table("NA", "1;true"), "[\"False\", \"true\"]");
  reads(table_with(), "t.csv", table("1,250", "1;2,5"), "1:1.25");
  reads(table_with(), "t.csv", table("01/02/1970", "1;13/02/1970"), "1:2678400");
  reads(table_with(), "t.csv", "day\n13/01/1970\n14/01/1970\n15/01/1970\n", "0:1036800");
  reads(table_with(), "t.csv", table("", "1;2"), "1:2 ");
  reads(table_with(), "t.csv",
        lines_of(9000, [](int) { return "# a long remark, in words"; }) + "x;y\n1;2\n3;4\n",
        "1:4 ");
  reads(table_with({.has_header = true}), "t.csv", "a,b,c\n1,2,3\n4,5,6\n7,8,0.1\n", "2:3 ");
  refuses(table_with(), "t.csv", table("01/02/2024", "1;03/04/2024"),
          ":2: column 'v' has '01/02/2024'");
  refuses(table_with(), "t.csv", table("13/02/2024", "1;02/13/2024"),
          ":122: column 'v' has '02/13/2024'");
  refuses(table_with(), "t.csv", table("2.5", "1,oops", ','), ":122: column 'v' has 'oops'");
  refuses(table_with(), "t.csv", table("2.5", "1e300,1", ','), ":122: column 'k' has '1e+300'");

  refuses(table_with({.totals_row = Rows::ask}), "t.csv", table("2", "Total;240"),
          ":122: this row seems");
  reads(table_with({.totals_row = Rows::skip}), "t.csv", table("2", "357;240"));
  reads(table_with({.totals_row = Rows::skip}), "t.csv", "k,v\nsum,10\na,1\nb,2\na,3\nb,4\n",
        "t.csv:3 ");
  const std::string padded = table("2", "1;2") + lines_of(300, [](int) { return ";"; });
  refuses(table_with({.keeps_empty_rows = true, .last_empty_rows = Rows::ask}), "t.csv", padded,
          ":123: the last 300 rows");
  reads(table_with({.keeps_empty_rows = true, .last_empty_rows = Rows::skip}), "t.csv", padded);
  reads(table_with(), "t.csv", "a,b,\n" + lines_of(150, [](int) { return "1,2,"; }) + "1,2,3\n",
        "2:3");
  reads(table_with(), "t.csv",
        lines_of(3000, [](int) { return "# a remark"; }) + table("2", "1,2", ','), "t.csv:3002 ");
  const auto wide_row = [](int at) { return fmt::format("{},{:x<3000}", at % 7, at % 3); };
  reads(table_with(), "t.csv", "k,v\n" + lines_of(200, wide_row), "t.csv:201 ");
  reads_in_any_form(table_with(), "t.svm", lines_of(50, [](int at) {
                      return fmt::format("{} 2:1.5 {}:7", at % 2, at * 900 + 3);
                    }));
}

TEST_CASE_METHOD(Parts, "Parquet's row groups and Arrow's batches are cut too") {
  // Eleven rows, in fours.
  for (const char* name : {"row_groups.parquet", "batches.arrows"}) {
    const std::string bytes = io::read_text(home / "workloads/io/samples" / name);
    reads(table_with(), name, bytes, "row 10 0:9f 1:5 ");
    reads_gzipped(table_with(), name, bytes);
    refuses(table_with(), name, bytes.substr(0, bytes.size() - 30), "is damaged or cut short");
  }
}

TEST_CASE_METHOD(Parts, "ids stay with their ranks") {
  folder.write("t.csv",
               "id,x\n" + lines_of(100, [](int at) { return fmt::format("n{},{}", at, at); }));
  const auto table = io::TablePart::open(runtime, "t.csv", {});
  table->own_text_columns = {0};
  const auto columns = table->read({{0, io::ColumnRequest::Kind::text}, {1}});
  CHECK(table->whole_rows == 100);
  const auto ids = columns[0].texts.value_or(std::vector<std::string>());
  CHECK(std::ssize(ids) == table->rows);
  CHECK(columns[1].values.at(0) == static_cast<float>(table->first_row));
  CHECK(ids.at(static_cast<std::size_t>(columns[0].values[0])) ==
        fmt::format("n{}", table->first_row));
}

TEST_CASE_METHOD(Parts, "a corpus has one vocabulary") {
  const auto word = [](int at) {
    return std::string{char('a' + at % 26), char('a' + at / 26 % 26), 'x'};
  };
  const auto text = [&](int at) {
    return fmt::format("The {} saw a {} twice", word(at / 9), word(at * 7));
  };
  const std::string blanks(300, '\n');
  reads_in_any_form(corpus_with(), "c.txt", lines_of(1500, text),
                    "[\"the\", \"aax\", \"saw\", \"twice\", \"hax\"");
  reads(corpus_with(), "c.txt", blanks + text(1) + blanks + text(2) + blanks);
  reads(corpus_with({.vocabulary = {"saw", "bax"}}), "c.txt", lines_of(30, text));
  refuses(corpus_with(), "c.txt", lines_of(30, text) + "caf\xe9\n", ":31: the byte 0xE9");
  reads(corpus_with(), "c.csv",
        "year,story\n" +
            lines_of(
                30, [&](int at) { return fmt::format("2020,\"{}\n{}\"", text(at), text(at + 5)); }),
        "column 'story'");
  const auto counts = [](int at) { return fmt::format("{},{},{},0", at + 1, at % 3, at % 2); };
  reads(corpus_with(), "c.csv", "doc,ant,bee,cow\n" + lines_of(30, counts), "without column 'doc'");
  refuses(corpus_with(), "c.csv", "nr,ant,bee,cow\n" + lines_of(30, counts),
          "the documents' numbers");

  const std::string cells = lines_of(
      2000, [](int at) { return fmt::format("{} {} {}", at * 7 % 90 + 1, at % 10 + 1, at % 3); });
  reads_in_any_form(corpus_with(), "c.uci", "100\n10\n2000\n" + cells, "UCI");
  refuses(corpus_with(), "c.uci", "100\n10\n900\n" + cells, ":904: the file goes on");
  refuses(corpus_with(), "c.uci", "100\n10\n2001\n" + cells, ":2003: the file ends after 2000");
  refuses(corpus_with(), "c.mtx",
          banner() + "coordinate real general\n100 10 2001\n" + cells + "95 1 0.5\n",
          "row 95, column 1 is 0.5");
  reads(corpus_with({.vocabulary = {"a", "b", "c", "d"}}), "c.ldac",
        "1 0:2\n0\n\n2 1:1 0:3\n1 3:1\n", "LDA-C 4");
}

TEST_CASE_METHOD(Parts, "the stored samples, whole and with a character changed") {
  const std::pair<const char*, Reader> kinds[] = {
      {"matrix", matrix_with()},
      {"table", table_with({.may_assume_no_header = true, .totals_row = Rows::ask})},
      {"corpus", corpus_with()}};
  for (const auto& [kind, read] : kinds) {
    std::vector<std::filesystem::path> samples(
        std::filesystem::directory_iterator(home / "stored" / kind), {});
    std::ranges::sort(samples);
    for (const std::filesystem::path& sample : samples) {
      const std::string name = sample.filename();
      const std::string bytes = io::read_text(sample);
      reads(read, name, bytes);
      if (bytes.find('\0') != std::string::npos) continue;
      std::mt19937 random(Catch::rngSeed());
      for (const char wrong : std::string_view("\n\",x 0")) {
        std::string changed = bytes;
        changed[random() % bytes.size()] = wrong;
        compare(read, name, changed);
      }
    }
  }
}

}  // namespace
}  // namespace convoy::testing
