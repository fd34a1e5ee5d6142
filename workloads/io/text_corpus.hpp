#pragma once

#include "byte_reader.hpp"
#include "convoy/io/corpus_files.hpp"

namespace convoy::io {

/// The words are numbered in the order in which they first appear.
Corpus read_text_corpus(ByteReader& file, const TextRules& rules);

}  // namespace convoy::io
