#include <fmt/format.h>

#include <filesystem>

#include "convoy/io/matrix_parts.hpp"
#include "line_reader.hpp"
#include "npy_array.hpp"
#include "zip_writer.hpp"

namespace convoy::io {
namespace {

template <class T>
constexpr bool is_real = std::is_same_v<T, double>;

/// `for_each(add)` calls `add(row, col, value)` for each of this rank's entries.
template <class T, class ForEach>
void write_coordinates(JointFile& file, WholeSize size, std::int64_t entries, ForEach for_each) {
  file.write_once(fmt::format("%%MatrixMarket matrix coordinate {} general\n{} {} {}\n",
                              is_real<T> ? "real" : "complex", size.rows, size.cols, entries));
  file.write_parts([&](const JointFile::Write& write) {
    fmt::memory_buffer line;
    for_each([&](std::int64_t row, std::int32_t col, T value) {
      if constexpr (is_real<T>) {
        fmt::format_to(fmt::appender(line), "{} {} {}\n", row + 1, col + 1, value);
      } else {
        fmt::format_to(fmt::appender(line), "{} {} {} {}\n", row + 1, col + 1, value.real(),
                       value.imag());
      }
      write({line.data(), line.size()});
      line.clear();
    });
  });
}

template <class T>
void write_matrix_market(JointFile& file, const Team& team, CsrView<T> block) {
  const WholeSize size = size_of_blocks(team, block.rows, block.cols);
  const std::int64_t first_row = team.before(block.rows);
  write_coordinates<T>(file, size, team.sum(std::ssize(block.values)), [&](auto add) {
    for (std::int32_t row = 0; row < block.rows; ++row) {
      for (auto at = block.row_starts[row]; at < block.row_starts[row + 1]; ++at)
        add(first_row + row, block.columns[at], block.values[at]);
    }
  });
}

/// As scipy.sparse.save_npz with compressed=False.
template <class T>
void write_npz(JointFile& file, const Team& team, CsrView<T> block) {
  const WholeSize size = size_of_blocks(team, block.rows, block.cols);
  const std::int64_t first_entry = team.before(std::ssize(block.values));
  const std::int64_t entries = team.sum(std::ssize(block.values));
  const auto vector_of = [](const char* type, std::int64_t length) {
    return npy_header(type, fmt::format("{},", length));
  };
  std::vector<std::int64_t> row_ends(block.rows);
  for (std::int32_t row = 0; row < block.rows; ++row)
    row_ends[row] = first_entry + block.row_starts[row + 1];
  ZipWriter archive(file, team);
  archive.add("format.npy", npy_header("|S3", "") + "csr");
  archive.add("shape.npy", vector_of("<i8", 2) + bytes_of(size.rows, std::int64_t{size.cols}));
  archive.add("indptr.npy", vector_of("<i8", size.rows + 1) + bytes_of(std::int64_t{0}),
              bytes_in<std::int64_t>(row_ends));
  archive.add("indices.npy", vector_of("<i4", entries), bytes_in(block.columns));
  archive.add("data.npy", vector_of(is_real<T> ? "<f8" : "<c16", entries), bytes_in(block.values));
  archive.finish();
}

template <class T = double>
auto* writer_for(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  if (extension == ".mtx") return &write_matrix_market<T>;
  if (extension == ".npz") return &write_npz<T>;
  throw InputError("cannot write " + path + ": a sparse result's name must end in .mtx or .npz");
}

template <class T>
void write_block(Runtime* runtime, const std::string& path, CsrView<T> block) {
  const Team team(runtime);
  team.run([&] {
    auto* const write = writer_for<T>(path);
    JointFile file(runtime, path);
    write(file, team, block);
    file.commit();
  });
}

void write_run(Runtime* runtime, const std::string& path, const Triplets& run) {
  const Team team(runtime);
  team.run([&] {
    if (writer_for(path) == &write_npz<double>) {
      return write_block<double>(
          runtime, path,
          team.is_alone() ? to_csr(run)
                          : take_csr_rows(*runtime, run, rows_by_entries(*runtime, run)));
    }
    JointFile file(runtime, path);
    write_coordinates<double>(file, {run.rows, run.cols}, team.sum(std::ssize(run.entries)),
                              [&](auto add) {
                                for (const auto& [row, col, value] : run.entries)
                                  add(row, col, value);
                              });
    file.commit();
  });
}

}  // namespace

void check_sparse_output(const std::string& path) {
  writer_for(path);
  check_output(path);
}

void write_sparse(const std::string& path, const CsrMatrix<double>& matrix) {
  write_block<double>(nullptr, path, matrix);
}

void write_sparse(Runtime& runtime, const std::string& path, CsrView<double> block) {
  write_block(&runtime, path, block);
}

void write_sparse(Runtime& runtime, const std::string& path, CsrView<std::complex<double>> block) {
  write_block(&runtime, path, block);
}

void write_sparse(const std::string& path, const Triplets& matrix) {
  write_run(nullptr, path, matrix);
}

void write_sparse(Runtime& runtime, const std::string& path, const Triplets& run) {
  write_run(&runtime, path, run);
}

}  // namespace convoy::io
