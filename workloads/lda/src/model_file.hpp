// What models and checkpoints have in common.
#pragma once

#include "convoy/io/detail/sections.hpp"
#include "convoy/lda.hpp"
#include "convoy/row_blocks.hpp"
#include "lda/tables.hpp"

namespace convoy::lda {

/// Of models and of checkpoints.
inline constexpr std::uint32_t file_version = 3;

inline constexpr int max_topics = 65535;
/// The sum of a model's counts, which leaves a cell room for its topic.
inline constexpr std::int64_t max_counted_tokens = std::int64_t{1} << 46U;

/// The one section that may be too large for a rank.
inline constexpr const char* counts_section = "counts";

/// Puts all but the counts, whose rows have these starts.
void put_model(io::detail::Sections& file, const TopicModel& model,
               std::span<const std::int64_t> row_starts);
/// Some or all of the counts, as their section has them.
std::vector<WordCell> cells_of(const TopicModel& model);
/// With the counts of only those words that `choose(row_starts)` names.
TopicModel get_model(const io::detail::Sections& file,
                     const std::function<RowRange(std::span<const std::int64_t>)>& choose);

/// The member of the model, and the section of its file, that is unsound; or nothing.
const char* fault_of(const TopicModel& model);
/// Throws InputError if there is one.
void check_model(const TopicModel& model);

inline bool is_sound_prior(double prior) { return prior >= 1e-9 && prior <= 1e6; }

}  // namespace convoy::lda
