#pragma once

#include "convoy/io/corpus_files.hpp"
#include "team.hpp"

namespace convoy::io {

/// Makes `words` those of all ranks, in the order of their first use. Returns each own word's id.
std::vector<std::int32_t> share_words(const Team& team, std::vector<std::string>& words);

/// Each rank has numbered the words of its own texts. They get the numbers, and each document the
/// order, that one process would have given them.
void share_vocabulary(const Team& team, Corpus& part);

}  // namespace convoy::io
