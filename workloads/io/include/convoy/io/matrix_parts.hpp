// Reading and writing matrices on several ranks, each its own part.
//
// All ranks make each call. Results and messages are those of matrix_files.hpp; as in
// `Runtime::together`, one rank throws an error and the others a RankError. Rank 0 is warned.
#pragma once

#include <complex>

#include "convoy/io/matrix_files.hpp"
#include "convoy/row_blocks.hpp"

namespace convoy::io {

struct OperandPart {
  /// The whole's size, and a share of its entries, of any rows. So are its right-hand sides.
  Triplets matrix;
  /// Of all the ranks.
  std::int64_t entries = 0;
  /// For a `Role::stack`: the whole's size. Its values come from `take_stack_rows`.
  MatrixStack stack = {};
  /// Each rank names some rows, as for `take_rows`, and gets them numbered from 0.
  std::function<MatrixStack(RowRange)> take_stack_rows = {};
  /// Where the file's own entries end in `matrix`, and then those that a symmetry implies.
  std::vector<std::size_t> run_ends = {};
};

/// As `read_operands`, but no rank holds a whole file.
std::vector<OperandPart> read_operand_parts(
    Runtime& runtime, const std::vector<OperandFile>& files,
    const std::function<bool(std::span<const OperandSize>)>& fit, const Warn& warn,
    const GraphOptions& graph = {}, const TextOptions& text = {});

/// This rank's rows, if all are to have about equally many of the entries that they now share.
RowRange rows_by_entries(Runtime& runtime, const Triplets& share);

/// Each rank names some rows, in rank order with none left out, and gets their entries, with the
/// rows numbered from 0. Repeated entries keep their order. `places` has a number for each entry,
/// which travels with it.
Triplets take_rows(Runtime& runtime, Triplets share, RowRange rows,
                   std::vector<std::int64_t>* places = nullptr);
/// The same, followed by `to_csr` or `to_dense`.
template <class T = double>
CsrMatrix<T> take_csr_rows(Runtime& runtime, Triplets share, RowRange rows);
template <class T = double>
DenseMatrix<T> take_dense_rows(Runtime& runtime, Triplets share, RowRange rows);

/// This rank's even share of the rows of a matrix in any format of `read_matrix`.
template <class T = double>
CsrMatrix<T> read_row_block(Runtime& runtime, const std::string& path, const Warn& warn,
                            const GraphOptions& graph = {}, const TextOptions& text = {});

/// Each entry's place in the list that one process would have read.
std::vector<std::int64_t> places_in_file(Runtime& runtime, const OperandPart& part);
/// Sorts all ranks' entries by their distinct `places`, and gives each rank a run of them.
std::vector<Triplets::Entry> in_file_order(Runtime& runtime, std::vector<Triplets::Entry> entries,
                                           std::span<const std::int64_t> places);

// Each rank gives its block of rows, which may be empty. The file is written as by `JointFile`, and
// has the bytes that one process would give it.

void write_sparse(Runtime& runtime, const std::string& path, CsrView<double> block);
void write_sparse(Runtime& runtime, const std::string& path, CsrView<std::complex<double>> block);
template <class T = double>
void write_dense(Runtime& runtime, const std::string& path, const DenseMatrix<T>& block);
/// `rows` and the row that `fill` is given count within the block. A row may be filled twice.
void write_rows(Runtime& runtime, const std::string& path, std::int32_t rows, std::int32_t cols,
                const std::function<void(std::int32_t, std::span<double>)>& fill);
/// Here each rank gives the whole's size, and a run of its entries.
void write_sparse(Runtime& runtime, const std::string& path, const Triplets& run);

}  // namespace convoy::io
