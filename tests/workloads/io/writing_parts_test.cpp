// Ranks that each write a part must give the bytes of one process, or leave the older file.
#include <sys/stat.h>

#include <complex>
#include <future>
#include <numeric>

#include "convoy/io/detail/sections.hpp"
#include "convoy/io/joint_file.hpp"
#include "convoy/io/matrix_parts.hpp"
#include "convoy/io/table_parts.hpp"
#include "workloads/io/rank_folder.hpp"

namespace convoy::testing {
namespace {

struct Writers : RankFolder {
  /// Uneven, and with none for the first rank where there are three or more.
  RowRange own_of(std::int32_t rows) const {
    const auto start = [&](int rank) {
      return rank == 1 && runtime.ranks() > 2
                 ? 0
                 : rows * rank * rank / (runtime.ranks() * runtime.ranks());
    };
    return {start(runtime.rank()), start(runtime.rank() + 1)};
  }

  void check_equal(const std::string& ending) const {
    CAPTURE(ending);
    if (runtime.rank() != 0) {
      CHECK(!std::filesystem::exists("parts" + ending));
      return;
    }
    const bool are_equal = folder.read("parts" + ending) == folder.read("whole" + ending);
    CHECK(are_equal);
    CHECK(!folder.read("parts" + ending).empty());
  }
};

TEST_CASE_METHOD(Writers, "sparse blocks make one process's file") {
  for (const int rows : {0, 2, 30'000}) {
    CsrMatrix<double> whole{rows, 50, {0}, {}, {}};
    io::Triplets list{rows, 50, {}};
    for (int row = 0; row < rows; ++row) {
      for (int col = row % 9; col < 50; col += 4) {
        whole.columns.push_back(col);
        list.entries.push_back({rows - 1 - row, col, whole.values.emplace_back(row + 0.5)});
      }
      whole.row_starts.push_back(std::ssize(whole.columns));
    }
    const RowRange own = own_of(static_cast<std::int32_t>(list.entries.size()));
    const io::Triplets run{
        rows, 50, {list.entries.begin() + own.begin, list.entries.begin() + own.end}};
    for (const std::string ending : {".mtx", ".npz"}) {
      io::write_sparse(runtime, "parts" + ending, row_block(whole, own_of(rows)));
      if (runtime.rank() == 0) io::write_sparse("whole" + ending, whole);
      check_equal(ending);
      io::write_sparse(runtime, "parts" + ending, run);
      if (runtime.rank() == 0) io::write_sparse("whole" + ending, list);
      check_equal(ending);
    }
  }
}

TEST_CASE_METHOD(Writers, "dense blocks and predictions make one process's file") {
  using Complex = std::complex<double>;
  for (const auto& shape : {std::pair{2, 1}, {40, 3000}, {70'000, 2}}) {
    const int rows = shape.first;
    const int cols = shape.second;
    const RowRange own = own_of(rows);
    const auto block_of = [&](RowRange some) {
      io::DenseMatrix<Complex> block{some.end - some.begin, cols, {}};
      for (int col = 0; col < cols; ++col) {
        for (int row = some.begin; row < some.end; ++row) block.values.emplace_back(row, col);
      }
      return block;
    };
    const auto fill_from = [](int first) {
      return [first](int row, std::span<double> values) {
        std::iota(values.begin(), values.end(), first + row);
      };
    };
    const std::vector<std::string> names(cols, "y");
    for (const std::string ending : {".mtx", ".npy", ".csv"}) {
      io::write_dense(runtime, "parts" + ending, block_of(own));
      if (runtime.rank() == 0) io::write_dense("whole" + ending, block_of({0, rows}));
      check_equal(ending);
      io::write_table(runtime, "parts" + ending, names, own.end - own.begin, fill_from(own.begin));
      if (runtime.rank() == 0) io::write_table("whole" + ending, names, rows, fill_from(0));
      check_equal(ending);
    }
  }
}

TEST_CASE_METHOD(Writers, "a model's sections are written and read in parts") {
  std::vector<int> counts(1000);
  std::iota(counts.begin(), counts.end(), 0);
  const RowRange own = own_of(1000);
  const std::vector<int> part(counts.begin() + own.begin, counts.begin() + own.end);
  io::detail::Sections whole("Model", 1);
  whole.put_strings("words", {"a", "b"});
  io::detail::Sections parts = whole;
  whole.put<int>("counts", counts);
  whole.write("whole.model");
  parts.put_part<int>("counts", part);
  parts.write(runtime, "parts.model");
  check_equal(".model");

  io::detail::Sections read("Model", 1);
  read.read("whole.model", {"counts"});
  CHECK(read.get_part<int>("counts", own.begin, own.end) == part);
  CHECK_REFUSED(InputError, "makes no sense", read.get_part<int>("counts", 0, 1001));
}

TEST_CASE_METHOD(Writers, "each rank writes its own part, and sends none of it") {
  const auto part_of = [](int rank, std::int64_t stripe) {
    return std::string(rank == 1 ? 5 : 600'001, static_cast<char>('a' + 3 * rank + stripe));
  };
  const std::uint64_t sent_before = runtime.statistics().bytes_sent;
  io::JointFile file(&runtime, "parts.txt");
  file.write_once("start");
  file.write_stripes(3, 2 << 20, [&](std::int64_t stripe, const io::JointFile::Write& write) {
    write(part_of(runtime.rank(), stripe));
  });
  file.write_once("end");
  file.commit();
  CHECK(runtime.statistics().bytes_sent - sent_before < 4096);
  std::string expected = "start";
  for (int at = 0; at < 3 * runtime.ranks(); ++at)
    expected += part_of(at % runtime.ranks(), at / runtime.ranks());
  folder.write("whole.txt", expected + "end");
  check_equal(".txt");
}

TEST_CASE_METHOD(Writers, "parts pass through a pipe in their order") {
  // Whole chunks, since a turn ends with one that is not.
  const auto part_of = [](int rank) { return std::string((rank % 3UL) << 20U, char('a' + rank)); };
  std::future<std::string> heard;
  if (runtime.rank() == 0) {
    REQUIRE(mkfifo("pipe", 0600) == 0);
    heard = std::async(std::launch::async, [&] { return folder.read("pipe"); });
  }
  {
    io::JointFile file(&runtime, "pipe");
    file.write_once("start");
    file.write_parts(part_of(runtime.rank()));
    file.commit();
  }
  std::string expected = "start";
  for (int rank = 0; rank < runtime.ranks(); ++rank) expected += part_of(rank);
  const bool is_right = !heard.valid() || heard.get() == expected;
  CHECK(is_right);
}

TEST_CASE_METHOD(Writers, "a rank that fails while writing leaves the older file") {
  folder.write("older.csv", "older");
  for (const int failing : {0, runtime.ranks() - 1}) {
    const auto fill = [&](int row, std::span<double>) {
      if (runtime.rank() == failing && row == 299) throw NoAnswerError("no such row");
    };
    CHECK_REFUSED(Error, "no such row", io::write_rows(runtime, "older.csv", 300, 2000, fill));
    CHECK(folder.read("older.csv") == "older");
    CHECK(folder.file_count() == 1);
  }
  io::JointFile full(&runtime, "/dev/full");
  const bool is_last = runtime.rank() + 1 == runtime.ranks();
  CHECK_REFUSED(Error, "No space left", full.write_parts(std::string(is_last ? 3 << 20 : 0, 'x')));
  CHECK_REFUSED(Error, "cannot write absent/x.npy", io::write_dense(runtime, "absent/x.npy", {}));
}

}  // namespace
}  // namespace convoy::testing
