// The data of the page on which topics are browsed. page/topics.js shows them.
#include <fmt/core.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "convoy/lda_browsing.hpp"
#include "topics_page.hpp"

namespace convoy {
namespace {

using Json = nlohmann::json;

constexpr int shown_words = 20;
/// The page's slider goes in tenths.
constexpr int relevance_steps = 10;

/// Six digits are shorter to write.
double rounded(double value) { return std::strtod(fmt::format("{:.6g}", value).c_str(), nullptr); }

/// Those that any setting of the slider shows: [spelling, probability, share of all tokens].
Json words_of(const TopicModel& model, const Topics& topics, int topic) {
  std::map<std::int32_t, double> shown;
  for (int step = 0; step <= relevance_steps; ++step) {
    for (const auto [id, probability] :
         topics.top_words(topic, shown_words, 1.0 * step / relevance_steps))
      shown[id] = probability;
  }
  Json words = Json::array();
  for (const auto& [id, probability] : shown)
    words.push_back(
        Json::array({model.spelling(id), rounded(probability), rounded(topics.word_share(id))}));
  return words;
}

Json documents_of(const std::vector<BestDocument>& best) {
  Json documents = Json::array();
  for (const BestDocument& document : best) {
    Json main_topics = Json::array();
    for (const auto [topic, share] : document.main_topics)
      main_topics.push_back(Json::array({topic, rounded(share)}));
    documents.push_back({{"number", document.index + 1},
                         {"name", document.name},
                         {"excerpt", document.excerpt},
                         {"share", rounded(document.share)},
                         {"topics", std::move(main_topics)}});
  }
  return documents;
}

}  // namespace

std::string topic_page(const TopicModel& model, const BestDocuments& documents,
                       const std::string& title) {
  const Topics topics(model);
  if (!documents.empty() && std::ssize(documents) != model.topics())
    throw UsageError(fmt::format("there are documents for {} topics, and the model has {}",
                                 documents.size(), model.topics()));
  Json data{{"title", title},
            {"words", model.words()},
            {"shownWords", shown_words},
            {"relevance", readable_relevance},
            {"hasDocuments", !documents.empty()}};
  for (int topic = 0; topic < model.topics(); ++topic) {
    data["topics"].push_back(
        {{"share", rounded(topics.share(topic))},
         {"coherence", model.coherence.empty() ? Json() : Json(rounded(model.coherence[topic]))},
         {"words", words_of(model, topics, topic)},
         {"documents", documents.empty() ? Json::array() : documents_of(documents[topic])}});
  }
  std::string page(page_opening);
  // With no '<' left, no word can end the script that holds the data.
  for (const char letter : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (letter == '<') {
      page += "\\u003c";
    } else {
      page += letter;
    }
  }
  return page.append(page_ending);
}

}  // namespace convoy
