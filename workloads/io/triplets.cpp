#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "formats.hpp"
#include "line_reader.hpp"
#include "npy_array.hpp"

namespace convoy::io {
namespace {

/// Mirroring an entry that is stored on both sides would double it.
void refuse_both_triangles(const Triplets& matrix, const std::string& path) {
  const auto is_below = [](const Triplets::Entry& entry) { return entry.row > entry.col; };
  if (std::ranges::none_of(matrix.entries, is_below)) return;
  std::set<std::pair<std::int32_t, std::int32_t>> above;
  for (const auto& entry : matrix.entries) {
    if (entry.row < entry.col) above.emplace(entry.row, entry.col);
  }
  for (const auto& entry : matrix.entries) {
    if (!above.contains({entry.col, entry.row})) continue;
    throw InputError(fmt::format(
        "{0}: the header gives a symmetry, but both ({1}, {2}) and ({2}, {1}) are stored; keep "
        "one triangle, or take the symmetry out of the header",
        path, entry.row + 1, entry.col + 1));
  }
}

template <class T>
T value_at(const Triplets& triplets, std::size_t index) {
  if constexpr (std::is_arithmetic_v<T>) {
    if (triplets.is_complex) throw InputError("the entries are complex, and real ones are needed");
    return triplets.entries[index].value;
  } else {
    return {triplets.entries[index].value, triplets.is_complex ? triplets.imaginary[index] : 0};
  }
}

}  // namespace

void mirror(Triplets& matrix, Symmetry symmetry, const std::string& path) {
  if (symmetry == Symmetry::general) return;
  if (matrix.rows != matrix.cols) {
    throw InputError(fmt::format("{}: a matrix of {} x {} cannot have a symmetry", path,
                                 matrix.rows, matrix.cols));
  }
  refuse_both_triangles(matrix, path);
  const std::size_t stored = matrix.entries.size();
  matrix.entries.reserve(2 * stored);
  for (std::size_t index = 0; index < stored; ++index) {
    const auto [row, col, real] = matrix.entries[index];
    const auto value = value_at<std::complex<double>>(matrix, index);
    if (row != col) {
      add_entry(matrix, col, row,
                symmetry == Symmetry::symmetric
                    ? value
                    : (symmetry == Symmetry::skew ? -value : std::conj(value)));
    } else if (symmetry == Symmetry::skew && value != 0.0) {
      throw InputError(fmt::format(
          "{}: a skew-symmetric matrix has an entry on its diagonal, in row {}", path, row + 1));
    }
  }
}

Triplets read_matrix(ByteReader& file, const Warn& warn, Values values, bool relabels) {
  const std::string_view start = file.start();
  if (start.starts_with(npy_magic)) return read_npy(file);
  if (start.starts_with("PK\x03\x04")) return read_npz(file);
  if (looks_like_harwell_boeing(start)) return read_harwell_boeing(file);
  // Without its banner, a Matrix Market file would pass for a weighted edge list.
  const std::string name = lower_case(file.path());
  if (!looks_like_matrix_market(start) && !name.ends_with(".mtx") && !name.ends_with(".mtx.gz")) {
    if (looks_like_smtx(start)) return read_smtx(file);
    if (looks_like_edge_list(start)) return read_edge_list(file, relabels);
  }
  return read_matrix_market(file, warn, values);
}

Triplets read_matrix(const std::string& path, const Warn& warn, const GraphOptions& options,
                     Runtime* runtime) {
  ByteReader file(path, runtime);
  Triplets matrix = read_matrix(file, warn, Values::finite, options.relabel);
  if (options.relabel && !matrix.is_edge_list)
    throw InputError(path + ": only an edge list can be relabelled; this file states its size");
  if (options.symmetrize) symmetrize(matrix, path);
  return matrix;
}

template <class T>
CsrMatrix<T> to_csr(const Triplets& triplets) {
  const std::size_t count = triplets.entries.size();
  CsrMatrix<T> matrix{triplets.rows, triplets.cols, std::vector<std::int64_t>(triplets.rows + 1UL),
                      std::vector<std::int32_t>(count), std::vector<T>(count)};
  for (const auto& entry : triplets.entries) ++matrix.row_starts[entry.row + 1];
  std::partial_sum(matrix.row_starts.begin(), matrix.row_starts.end(), matrix.row_starts.begin());
  std::vector<std::int64_t> next = matrix.row_starts;
  for (std::size_t index = 0; index < count; ++index) {
    const std::int64_t at = next[triplets.entries[index].row]++;
    matrix.columns[at] = triplets.entries[index].col;
    matrix.values[at] = value_at<T>(triplets, index);
  }
  return canonical(std::move(matrix));
}

template <class T>
DenseMatrix<T> to_dense(const Triplets& triplets) {
  const auto rows = static_cast<std::size_t>(triplets.rows);
  DenseMatrix<T> matrix{triplets.rows, triplets.cols, std::vector<T>(rows * triplets.cols)};
  for (std::size_t index = 0; index < triplets.entries.size(); ++index) {
    const Triplets::Entry& entry = triplets.entries[index];
    matrix.values[entry.row + entry.col * rows] += value_at<T>(triplets, index);
  }
  return matrix;
}

MatrixStack read_matrix_stack(const std::string& path, const Warn& warn) {
  ByteReader file(path);
  if (file.start().starts_with(npy_magic)) return read_npy_stack(file);
  const Triplets triplets = read_matrix(file, warn, Values::any);
  if (triplets.is_edge_list)
    throw InputError(path +
                     ": this is an edge list, and a dense matrix is needed, as .npy or .mtx");
  if (triplets.is_complex)
    throw InputError(path + ": the entries are complex, and real ones are needed");
  return {1, triplets.rows, triplets.cols,
          [dense = to_dense(triplets)](std::int64_t, std::int32_t row, std::int64_t col) {
            return dense.values[row + col * dense.rows];
          }};
}

template CsrMatrix<double> to_csr(const Triplets&);
template CsrMatrix<std::complex<double>> to_csr(const Triplets&);
template DenseMatrix<double> to_dense(const Triplets&);
template DenseMatrix<std::complex<double>> to_dense(const Triplets&);

}  // namespace convoy::io
