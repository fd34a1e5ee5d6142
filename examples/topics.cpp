// Finds two topics in documents that each use one half of the vocabulary.
#include <convoy/lda.hpp>
#include <cstdio>

int main() {
  convoy::Documents documents{.rows = 200, .cols = 10, .columns = {}, .values = {}};
  for (int document = 0; document < documents.rows; ++document) {
    for (int word = 0; word < 5; ++word) {
      documents.columns.push_back(document % 2 * 5 + word);
      documents.values.push_back(1 + (document + word) % 4);
    }
    documents.row_starts.push_back(std::ssize(documents.columns));
  }

  convoy::Runtime runtime;
  const convoy::TopicModel model = convoy::train_topics(runtime, documents, {.topics = 2});
  const auto top = convoy::Topics(model).top_words(0, 5);
  const convoy::DocumentTopics inferred = convoy::infer_topics(runtime, model, documents);

  std::vector<double> shares(2);
  inferred.proportions(top[0].id / 5, shares);
  std::printf("topic 0 starts with word %d, and is %.0f%% of such a document\n", top[0].id,
              100 * shares[0]);
  return top[0].id / 5 == top[4].id / 5 && shares[0] > 0.9 ? 0 : 1;
}
