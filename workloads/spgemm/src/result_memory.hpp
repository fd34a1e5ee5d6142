#pragma once

#include "convoy/runtime.hpp"
#include "convoy/sparse.hpp"
#include "huge_pages.hpp"

namespace convoy::spgemm {

/// Throws Error, with the size, if this process could not have that much more.
void require_memory(std::int64_t entries, std::size_t entry_bytes, bool is_exact);

/// Sizes the columns and the values for the row starts.
template <class T>
void allocate_entries(Runtime& runtime, CsrMatrix<T>& matrix);

}  // namespace convoy::spgemm
