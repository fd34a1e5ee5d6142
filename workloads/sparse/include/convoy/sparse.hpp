// Matrices as the workloads take them.
#pragma once

#include <cstdint>
#include <vector>

#include "convoy/error.hpp"

namespace convoy {

/// Input that cannot be used: a malformed file, mismatched sizes, a value that is not finite.
class InputError : public Error {
 public:
  using Error::Error;
};

/// Compressed sparse rows, numbered from 0. A row's entries may be in any order; repeated ones add.
template <class T>
struct CsrMatrix {
  std::int32_t rows = 0;
  std::int32_t cols = 0;
  std::vector<std::int64_t> row_starts{0};
  std::vector<std::int32_t> columns;
  std::vector<T> values;
};

/// The same matrix with each row sorted and repeated entries added; stored zeros stay. Throws
/// InputError if its arrays do not fit together. For float, double and their complex forms.
template <class T>
CsrMatrix<T> canonical(CsrMatrix<T> matrix);

/// Whether `canonical` would change nothing. Throws as it does.
template <class T>
bool is_canonical(const CsrMatrix<T>& matrix);

}  // namespace convoy
