#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "atomic_file.hpp"
#include "formats.hpp"
#include "line_reader.hpp"
#include "npy_array.hpp"
#include "table_formats.hpp"

namespace convoy::io {
namespace {

class NpyTable : public TableFile {
 public:
  explicit NpyTable(ByteReader& file) : path_(file.path()), array_(read_npy_stack(file)) {
    if (array_.count != 1) throw InputError(path_ + ": the array has 3 axes, and a table has 2");
    if (array_.rows == 0) throw InputError(path_ + ": the table has no rows");
    rows = array_.rows;
    for (std::int32_t column = 0; column < array_.cols; ++column)
      names.push_back(std::to_string(column + 1));
  }

  std::vector<TableColumn> read(const std::vector<ColumnRequest>& requests) override {
    std::vector<TableColumn> columns(requests.size());
    for (std::size_t at = 0; at < requests.size(); ++at)
      requests[at].is_precise ? columns[at].precise.reserve(rows)
                              : columns[at].values.reserve(rows);
    for (std::int32_t row = 0; row < rows; ++row) {
      for (std::size_t at = 0; at < requests.size(); ++at) {
        const double value = array_.at(0, row, requests[at].column);
        if (!fits_a_table(value))
          throw InputError(fmt::format("{}: row {}, column {} (from 1) is {}", path_, row + 1,
                                       requests[at].column + 1, value));
        append(columns[at], requests[at], value);
      }
    }
    for (std::size_t at = 0; at < requests.size(); ++at) {
      if (requests[at].kind == ColumnRequest::Kind::text) spell_numbers(columns[at], rows);
    }
    return columns;
  }

 private:
  std::string path_;
  MatrixStack array_;
};

std::string header_cell(std::string name) {
  if (name.find_first_of("=+-@\t\r") == 0 && !parse_real(name)) name.insert(name.begin(), '\'');
  if (name.find_first_of(",\"\r\n") == std::string::npos) return name;
  std::string cell(1, '"');
  for (const char c : name) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace

void sort_texts(TableColumn& column) {
  std::vector<std::string> texts = column.texts.value_or(std::vector<std::string>());
  std::vector<std::string>& sorted = column.texts.emplace(texts);
  std::ranges::sort(sorted);
  std::vector<double> places(texts.size());
  for (std::size_t at = 0; at < texts.size(); ++at)
    places[at] = static_cast<double>(std::ranges::lower_bound(sorted, texts[at]) - sorted.begin());
  change_values(column, [&](double number) { return places[static_cast<std::size_t>(number)]; });
}

void spell_numbers(TableColumn& column, std::int32_t rows) {
  if (column.rows) {
    std::vector<float> all(rows);
    for (std::size_t at = 0; at < column.values.size(); ++at)
      all[(*column.rows)[at]] = column.values[at];
    column = {std::move(all), {}};
  }
  std::map<double, std::size_t> numbers;
  std::vector<std::string>& texts = column.texts.emplace();
  change_values(column, [&](double value) {
    const auto [entry, is_new] = numbers.try_emplace(value, numbers.size());
    if (is_new)
      texts.push_back(column.precise.empty() ? fmt::format("{}", static_cast<float>(value))
                                             : fmt::format("{}", value));
    return static_cast<double>(entry->second);
  });
  sort_texts(column);
}

std::unique_ptr<TableFile> TableFile::open(const std::string& path, const Warn& warn,
                                           const TableOptions& options, Runtime* runtime) {
  ByteReader file(path, runtime);
  if (file.start().starts_with(npy_magic)) return std::make_unique<NpyTable>(file);
  return looks_like_libsvm(file.start()) ? open_libsvm(file) : open_delimited(file, warn, options);
}

void write_table(const std::string& path, const std::vector<std::string>& names, std::int32_t rows,
                 const std::function<void(std::int32_t, std::span<double>)>& fill) {
  if (!lower_case(path).ends_with(".csv"))
    return write_rows(path, rows, static_cast<std::int32_t>(names.size()), fill);
  std::vector<std::string> cells(names.size());
  std::ranges::transform(names, cells.begin(), header_cell);
  AtomicFile file(path);
  file.write(fmt::format("{}\n", fmt::join(cells, ",")));
  std::vector<double> values(names.size());
  for (std::int32_t row = 0; row < rows; ++row) {
    fill(row, values);
    file.write(fmt::format("{}\n", fmt::join(values, ",")));
  }
  file.commit();
}

}  // namespace convoy::io
