#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "byte_reader.hpp"
#include "convoy/io/table_files.hpp"

namespace convoy::io {

std::unique_ptr<TableFile> open_delimited(ByteReader& file, const Warn& warn,
                                          const TableOptions& options);
bool looks_like_libsvm(std::string_view start);
std::unique_ptr<TableFile> open_libsvm(ByteReader& file);

inline bool fits_a_table(double value) { return std::isnan(value) || std::abs(value) <= FLT_MAX; }

inline void append(TableColumn& column, const ColumnRequest& request, double value) {
  // A row's columns are more streams than the processor foresees.
  const auto push = [](auto& values, auto next) {
    values.push_back(next);
    __builtin_prefetch(
        &values.back() + std::min<std::size_t>(values.capacity() - values.size(), 16), 1);
  };
  request.is_precise ? push(column.precise, value) : push(column.values, static_cast<float>(value));
}

template <class Change>
void change_values(TableColumn& column, Change change) {
  for (float& value : column.values)
    value = std::isnan(value) ? value : static_cast<float>(change(value));
  for (double& value : column.precise) value = std::isnan(value) ? value : change(value);
}

/// Makes a column of numbers one of text.
void spell_numbers(TableColumn& column, std::int32_t rows);
/// Sorts the texts, whose numbers are so far those of their first appearance.
void sort_texts(TableColumn& column);

}  // namespace convoy::io
