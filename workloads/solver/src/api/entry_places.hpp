// Matrices that are not given entry for entry as they were analyzed: a part of the pattern, one
// triangle, or rows with entries out of order or repeated.
#pragma once

#include "api/input.hpp"
#include "api/triangles.hpp"

namespace convoy::solver {

/// Where the entries of a given pattern lie in the analyzed one. Programs give the same pattern
/// again and again, so this is kept between calls.
class EntryPlaces {
 public:
  /// The columns of both are in range. Where they are blocks of rows from `first_row`,
  /// `true_column` translates those of `analyzed`. Throws InputError for an entry that has no
  /// place.
  EntryPlaces(Pattern analyzed, Pattern given, Mirroring mirroring, Index first_row = 0,
              const std::function<Index(Index)>& true_column = nullptr);

  bool is_for(Pattern given) const {
    return std::ranges::equal(given.row_starts, row_starts_) &&
           std::ranges::equal(given.columns, columns_);
  }
  bool is_triangle() const { return mirroring_ != Mirroring::nothing; }

  /// The analyzed pattern's values, with zeros where none is given.
  template <class T>
  std::vector<Wide<T>> spread(std::span<const T> given) const {
    std::vector<Wide<T>> values(entries_);
    for (std::size_t at = 0; at < given.size(); ++at) values[places_[at]] += given[at];
    for (const auto [from, to] : images_) values[to] = mirror_image(values[from], mirroring_);
    return values;
  }

 private:
  struct Image {
    std::uint32_t from;
    std::uint32_t to;
  };

  std::vector<std::int64_t> row_starts_;
  std::vector<Index> columns_;
  std::size_t entries_;
  Mirroring mirroring_;
  std::vector<std::uint32_t> places_;
  std::vector<Image> images_;
};

/// For a whole matrix whose rows need not be sorted.
Mirroring mirroring_of(const SolverOptions& options, Pattern given);

}  // namespace convoy::solver
