// Reading a corpus on several ranks, each its own documents.
//
// All ranks make each call. Results and messages are those of corpus_files.hpp; as in
// `Runtime::together`, one rank throws an error and the others a RankError. Rank 0 is warned.
#pragma once

#include "convoy/io/corpus_files.hpp"

namespace convoy::io {

/// `counts` has a run of the documents, which may be empty; the ranks' runs are in order, and of
/// about equal size. All else, `unlisted_tokens` too, is about the whole corpus.
/// `cut_by_rules`, `drop_words` and `match_vocabulary` work on a part, and count its own tokens.
Corpus read_corpus_part(Runtime& runtime, const std::string& path, const Warn& warn,
                        const CorpusOptions& options = {});

struct NamedText {
  std::string name;  // Of its file, within the folder.
  std::string text;  // In UTF-8.
};

/// The files that `read_corpus_part` would count on this rank.
std::vector<NamedText> read_texts_part(Runtime& runtime, const std::string& folder,
                                       const Warn& warn, const std::string& encoding = {});

/// A document for each of this rank's texts, with the words and phrases of all the ranks.
Corpus count_words(Runtime& runtime, std::span<const std::string> own_texts,
                   const CorpusOptions& options);

/// Counts the documents of all the ranks.
void cut_vocabulary(Runtime& runtime, Corpus& part, std::int64_t fewest_documents,
                    double largest_share);

}  // namespace convoy::io
