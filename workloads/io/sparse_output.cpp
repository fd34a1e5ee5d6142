#include <fmt/format.h>
#include <zip.h>

#include <deque>
#include <filesystem>
#include <memory>
#include <span>
#include <tuple>

#include "atomic_file.hpp"
#include "convoy/io/matrix_files.hpp"
#include "line_reader.hpp"
#include "npy_array.hpp"

namespace convoy::io {
namespace {

using Matrix = CsrMatrix<double>;

/// `for_each(add)` calls `add(row, col, value)` for each entry.
template <class ForEach>
void write_coordinates(AtomicFile& file, std::int32_t rows, std::int32_t cols, std::size_t entries,
                       ForEach for_each) {
  file.write(fmt::format("%%MatrixMarket matrix coordinate real general\n{} {} {}\n", rows, cols,
                         entries));
  fmt::memory_buffer line;
  for_each([&](std::int32_t row, std::int32_t col, double value) {
    fmt::format_to(fmt::appender(line), "{} {} {}\n", row + 1, col + 1, value);
    file.write({line.data(), line.size()});
    line.clear();
  });
}

void write_matrix_market(AtomicFile& file, const Matrix& matrix) {
  write_coordinates(file, matrix.rows, matrix.cols, matrix.values.size(), [&](auto add) {
    for (std::int32_t row = 0; row < matrix.rows; ++row) {
      for (auto at = matrix.row_starts[row]; at < matrix.row_starts[row + 1]; ++at)
        add(row, matrix.columns[at], matrix.values[at]);
    }
  });
}

/// As scipy.sparse.save_npz with compressed=False. The archive is made in memory.
class NpzWriter {
 public:
  NpzWriter() : memory_(zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free) {
    require(memory_ != nullptr);
    zip_.reset(zip_open_from_source(memory_.get(), ZIP_TRUNCATE, nullptr));
    require(zip_ != nullptr);
    zip_source_keep(memory_.get());
  }

  /// The elements must last until `finish`.
  template <class E>
  void add(const std::string& name, const char* type, std::span<const E> elements,
           bool is_scalar = false) {
    const std::string& header = headers_.emplace_back(
        npy_header(type, is_scalar ? "" : fmt::format("{},", elements.size())));
    const auto fragment = [](const void* data, std::size_t bytes) {
      return zip_buffer_fragment_t{static_cast<zip_uint8_t*>(const_cast<void*>(data)), bytes};
    };
    const zip_buffer_fragment_t parts[] = {fragment(header.data(), header.size()),
                                           fragment(elements.data(), elements.size_bytes())};
    zip_source_t* source =
        zip_source_buffer_fragment(zip_.get(), parts, elements.empty() ? 1 : 2, 0);
    const zip_int64_t index = zip_file_add(zip_.get(), (name + ".npy").c_str(), source, 0);
    if (index < 0) zip_source_free(source);
    constexpr zip_uint16_t first_dos_date = 33;  // So that equal matrices give equal files.
    require(index >= 0 && zip_set_file_compression(zip_.get(), index, ZIP_CM_STORE, 0) == 0 &&
            zip_file_set_dostime(zip_.get(), index, 0, first_dos_date, 0) == 0);
  }

  void finish(AtomicFile& file) {
    require(zip_close(zip_.get()) == 0);
    std::ignore = zip_.release();
    require(zip_source_open(memory_.get()) == 0);
    std::vector<char> chunk(1 << 20);
    while (const zip_int64_t count = zip_source_read(memory_.get(), chunk.data(), chunk.size())) {
      require(count > 0);
      file.write({chunk.data(), static_cast<std::size_t>(count)});
    }
  }

 private:
  /// In memory, nothing else can go wrong.
  static void require(bool has_worked) {
    if (!has_worked) throw std::bad_alloc();
  }

  std::deque<std::string> headers_;
  std::unique_ptr<zip_source_t, void (*)(zip_source_t*)> memory_;
  std::unique_ptr<zip_t, void (*)(zip_t*)> zip_{nullptr, zip_discard};
};

void write_npz(AtomicFile& file, const Matrix& matrix) {
  const std::int64_t shape[] = {matrix.rows, matrix.cols};
  NpzWriter archive;
  archive.add<char>("format", "|S3", std::string_view("csr"), true);
  archive.add<std::int64_t>("shape", "<i8", shape);
  archive.add<std::int64_t>("indptr", "<i8", matrix.row_starts);
  archive.add<std::int32_t>("indices", "<i4", matrix.columns);
  archive.add<double>("data", "<f8", matrix.values);
  archive.finish(file);
}

auto* writer_for(const std::string& path) {
  const std::string extension = lower_case(std::filesystem::path(path).extension().string());
  if (extension == ".mtx") return &write_matrix_market;
  if (extension == ".npz") return &write_npz;
  throw InputError("cannot write " + path + ": a sparse result's name must end in .mtx or .npz");
}

}  // namespace

void check_sparse_output(const std::string& path) {
  writer_for(path);
  const AtomicFile trial(path);
}

void write_sparse(const std::string& path, const CsrMatrix<double>& matrix) {
  auto* const write = writer_for(path);
  AtomicFile file(path);
  write(file, matrix);
  file.commit();
}

void write_sparse(const std::string& path, const Triplets& matrix) {
  if (writer_for(path) == &write_npz) return write_sparse(path, to_csr(matrix));
  AtomicFile file(path);
  write_coordinates(file, matrix.rows, matrix.cols, matrix.entries.size(), [&](auto add) {
    for (const auto& [row, col, value] : matrix.entries) add(row, col, value);
  });
  file.commit();
}

}  // namespace convoy::io
