// Between the C interface's formats and the library's.
#pragma once

#include <optional>

#include "convoy/convoy.h"
#include "convoy/sparse.hpp"

namespace convoy::c {

/// The caller's arrays where they can be used as they are, and otherwise converted ones.
template <class T>
class Imported {
 public:
  /// `value_type` is T's constant, which the matrix must have.
  Imported(const convoy_matrix* given, int value_type);
  Imported(const Imported&) = delete;
  Imported& operator=(const Imported&) = delete;

  CsrView<T> view() const { return view_; }

 private:
  CsrMatrix<T> own_;
  CsrView<T> view_{own_};
};

template <class T>
void export_matrix(const CsrMatrix<T>& matrix, const convoy_format& format, void* starts,
                   void* indices, void* values);

}  // namespace convoy::c
