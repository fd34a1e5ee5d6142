// Reading and writing matrices. Errors are InputErrors that name the file and the line.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "convoy/sparse.hpp"

namespace convoy {
class Runtime;
}

namespace convoy::io {

/// A matrix as a list, numbered from 0, with both triangles. It takes no memory for its size.
struct Triplets {
  struct Entry {
    std::int32_t row;
    std::int32_t col;
    double value;
  };

  std::int32_t rows = 0;
  std::int32_t cols = 0;
  std::vector<Entry> entries;
  bool is_complex = false;
  std::vector<double> imaginary = {};  // If so, in step with the entries.
  /// Such a file states no size, and is taken as the least square that holds its ids.
  bool is_edge_list = false;
};

/// Column after column.
template <class T = double>
struct DenseMatrix {
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  std::vector<T> values;
};

using Warn = std::function<void(const std::string&)>;

struct GraphOptions {
  /// Adds (j, i) for each (i, j) that has none, after the file's own entries.
  bool symmetrize = false;
  /// Numbers an edge list's ids from 0 without gaps, in rising order.
  bool relabel = false;
};

/// Reads Matrix Market, Harwell-Boeing, Rutherford-Boeing, SciPy's .npz, NumPy's .npy, DLMC's .smtx
/// or an edge list, gzipped or not. The format is told from the content. Given a runtime, this and
/// the other readers share long text among its cores.
Triplets read_matrix(const std::string& path, const Warn& warn, const GraphOptions& options = {},
                     Runtime* runtime = nullptr);

/// Some real matrices of one size, in which NaN and the infinities may stand.
struct MatrixStack {
  std::int64_t count = 1;
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  std::function<double(std::int64_t matrix, std::int32_t row, std::int32_t col)> at = {};
};

/// Reads .npy of up to three axes, or one matrix in any other format.
MatrixStack read_matrix_stack(const std::string& path, const Warn& warn);

/// T is double or std::complex<double>, here and below.
template <class T = double>
CsrMatrix<T> to_csr(const Triplets& triplets);
template <class T = double>
DenseMatrix<T> to_dense(const Triplets& triplets);

/// Throws now what `write_dense` would throw for this path, before any work is spent.
void check_dense_output(const std::string& path);
/// Writes .mtx, .npy or .csv. Whatever happens, the path holds the old file or the new one, whole.
template <class T = double>
void write_dense(const std::string& path, const DenseMatrix<T>& matrix);

/// The same from `fill(row, values)`, with no need to hold the matrix unless it is for .mtx.
void write_rows(const std::string& path, std::int32_t rows, std::int32_t cols,
                const std::function<void(std::int32_t, std::span<double>)>& fill);

/// The same for any name and content.
void check_output(const std::string& path);
std::string read_text(const std::string& path);
void write_text(const std::string& path, std::string_view text);

/// The same for .mtx, or SciPy's .npz.
void check_sparse_output(const std::string& path);
void write_sparse(const std::string& path, const CsrMatrix<double>& matrix);
/// Real entries. A Matrix Market file keeps their order.
void write_sparse(const std::string& path, const Triplets& matrix);

}  // namespace convoy::io
