#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <filesystem>

#include "atomic_file.hpp"
#include "convoy/io/matrix_files.hpp"

namespace convoy::io {
namespace {

// fmt writes the shortest digits that read back as the same number.

void write_matrix_market(AtomicFile& file, const DenseMatrix& matrix) {
  file.write(
      fmt::format("%%MatrixMarket matrix array real general\n{} {}\n", matrix.rows, matrix.cols));
  for (const double value : matrix.values) file.write(fmt::format("{}\n", value));
}

void write_csv(AtomicFile& file, const DenseMatrix& matrix) {
  const auto rows = static_cast<std::size_t>(matrix.rows);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::int32_t col = 0; col < matrix.cols; ++col) {
      const char end = col + 1 < matrix.cols ? ',' : '\n';
      file.write(fmt::format("{}{}", matrix.values[row + col * rows], end));
    }
  }
}

/// NumPy's format 1.0. One column is saved as a vector.
void write_npy(AtomicFile& file, const DenseMatrix& matrix) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::string_view magic("\x93NUMPY\x01\x00", 8);
  constexpr std::size_t header_bytes = 118;  // With the magic and this length, 128.
  const std::string description =
      fmt::format("{{'descr': '<f8', 'fortran_order': True, 'shape': ({},{}), }}", matrix.rows,
                  matrix.cols == 1 ? "" : fmt::format(" {}", matrix.cols));
  file.write(
      fmt::format("{}{:c}{:c}{:<{}}\n", magic, header_bytes, 0, description, header_bytes - 1));
  file.write(
      {reinterpret_cast<const char*>(matrix.values.data()), matrix.values.size() * sizeof(double)});
}

auto* writer_for(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return std::tolower(c); });
  if (extension == ".mtx") return &write_matrix_market;
  if (extension == ".npy") return &write_npy;
  if (extension == ".csv") return &write_csv;
  throw InputError("cannot write " + path +
                   ": a dense result's name must end in .mtx, .npy or .csv");
}

}  // namespace

void check_dense_output(const std::string& path) {
  writer_for(path);
  const AtomicFile trial(path);
}

void write_dense(const std::string& path, const DenseMatrix& matrix) {
  auto* const write = writer_for(path);
  AtomicFile file(path);
  write(file, matrix);
  file.commit();
}

}  // namespace convoy::io
