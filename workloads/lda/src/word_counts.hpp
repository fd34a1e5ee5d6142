// The word-topic counts of this rank's column of the grid, in a piece for each group of words.
#pragma once

#include "column_counts.hpp"

namespace convoy::lda {

class WordCounts {
 public:
  /// Collective. They are counted from the tokens, and added to the `given` model's if there is
  /// one; a fixed plan has that model's alone. `tokens` has each word's in the whole corpus.
  WordCounts(Runtime& runtime, const WordPlan& plan, const TokenLayout& layout,
             const Offsets& tokens, int topics, const ModelRows* given);

  /// Of the rows that the samplers read.
  const Offsets& bounds() const { return sampled().bounds; }
  Piece<WordCell> operator[](int group) const { return sampled().pieces[group]; }
  /// The two terms of those. The given model has rows only for the words that have tokens.
  Piece<WordCell> counted(int group) const { return counted_.pieces[group]; }
  Piece<WordCell> given(int group) const { return given_.pieces[group]; }
  bool adds_to_model() const { return adds_to_model_; }
  /// All ranks of a column have the same counts. Each speaks for some of its groups.
  bool speaks_for(int group) const { return group % plan_.grid().rows == plan_.grid().row; }

  /// Collective. The two steps from the slices of all the column's ranks to some words' counts.
  void share(Frequency frequency, std::span<const Piece<Topic>> slices) const;
  void submit_counting(Frequency frequency, std::span<const Piece<Topic>> slices) const;

  /// The words whose rows this rank keeps of a trained model.
  RowRange kept_words() const;
  /// Collective. Adds the tokens' counts of those words to `sum`, which has a row for every word.
  void add_to(Counts& sum) const;

 private:
  using RowVisitor = std::function<void(std::int32_t id, std::span<const WordCell>)>;

  struct Rows {
    Offsets bounds{0};
    ByRank<std::int32_t> slots;   // Where each word's row starts, unless the rows are given.
    std::vector<WordCell> cells;  // Of given rows.
    Collection<std::int32_t> slot_pieces;
    Collection<WordCell> pieces;
  };

  const Rows& sampled() const {
    return plan_.is_fixed() ? given_ : adds_to_model_ ? sum_ : counted_;
  }
  void make_room(Rows& rows, const Offsets& cells);
  void fetch(const Offsets& tokens, const ModelRows& model);
  void for_each_spoken_row(const RowVisitor& visit) const;
  std::vector<WordCell> send_to_keepers() const;

  Runtime& runtime_;
  const WordPlan& plan_;
  int topics_;
  bool adds_to_model_;
  Offsets group_tokens_;
  Offsets first_kept_;  // For each rank.
  Rows counted_;
  Rows given_;
  Rows sum_;
  Collection<std::int32_t> word_bounds_;
  std::optional<ColumnCounts> column_;
};

}  // namespace convoy::lda
