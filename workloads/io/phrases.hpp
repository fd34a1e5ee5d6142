// Words that stand side by side so often that they count as one: prime minister, House of Lords.
#pragma once

#include "team.hpp"
#include "tokeniser.hpp"

namespace convoy::io {

/// Some documents' words in their order. On several ranks the vocabulary is that of all.
struct OrderedText {
  static constexpr Token end_of_document = ~Token{3};

  std::vector<Token> tokens;
  std::vector<std::string> vocabulary;

  void renumber(const std::vector<std::int32_t>& ids);
};

// All of the team call these.

/// Whether it has the words, and the punctuation or stop words, by which to tell phrases.
bool is_varied_prose(const Team& team, const OrderedText& text);
/// Pairs of words, and pairs of such pairs or words, in rising order.
std::vector<std::string> find_phrases(const Team& team, OrderedText text);
/// Makes each phrase one token. The vocabulary keeps what is then used, with the phrases last.
void join_phrases(const Team& team, const std::vector<std::string>& phrases, OrderedText& text);

}  // namespace convoy::io
