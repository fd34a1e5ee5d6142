#include "convoy/lda.hpp"

#include "arrays.hpp"
#include "available_memory.hpp"
#include "convoy/io/corpus_parts.hpp"
#include "convoy/lda_browsing.hpp"

namespace convoy::python {
namespace {

using Counts = Csr<std::int32_t>;
using Texts = std::vector<std::string>;

std::vector<double> dense(std::size_t rows, std::size_t cols) {
  if (const double bytes = 8 * static_cast<double>(rows * cols); bytes >= surely_available)
    require_available(bytes);
  return std::vector<double>(rows * cols);
}

/// It remembers its ranks, since it may outlive their runtime.
struct ModelPart {
  DistributedTopicModel model;
  int rank = 0;
  int ranks = 1;
};

TopicModel& part_of(TopicModel& model) { return model; }
TopicModel& part_of(ModelPart& own) { return own.model.part; }

const TopicModel& operand_of(const Runtime&, const TopicModel& model) {
  return model;  // NOLINT(bugprone-return-const-ref-from-parameter): Python owns it
}
const DistributedTopicModel& operand_of(const Runtime& runtime, const ModelPart& own) {
  if (runtime.rank() == own.rank && runtime.ranks() == own.ranks) return own.model;
  throw UsageError("this is one rank's part of a topic model, and its communicator is not in use");
}

TopicModel train(const Counts& documents, const TopicOptions& options) {
  TopicModel model;
  call([&](Runtime& runtime) { model = train_topics(runtime, view_of(documents), options); });
  return model;
}

ModelPart make_part(const std::function<DistributedTopicModel(Runtime&)>& make) {
  ModelPart own;
  call([&](Runtime& runtime) { own = {make(runtime), runtime.rank(), runtime.ranks()}; });
  return own;
}

ModelPart train_part(const Counts& documents, const TopicOptions& options) {
  return make_part([&](Runtime& runtime) {
    return train_distributed_topics(runtime, view_of(documents), options);
  });
}

TopicModel continued(const TopicModel& earlier, const Counts& documents,
                     const TopicOptions& options) {
  TopicModel model;
  call([&](Runtime& runtime) {
    model = continue_topics(runtime, earlier, view_of(documents), options);
  });
  return model;
}

ModelPart continued_part(const ModelPart& earlier, const Counts& documents,
                         const TopicOptions& options) {
  return make_part([&](Runtime& runtime) {
    return continue_topics(runtime, operand_of(runtime, earlier), view_of(documents), options);
  });
}

std::vector<std::tuple<int, double, double>> search(const Counts& documents,
                                                    const TopicOptions& options,
                                                    std::vector<int> topic_counts) {
  std::vector<std::tuple<int, double, double>> scores;
  call([&](Runtime& runtime) {
    for (const auto [topics, perplexity, coherence] :
         search_topics(runtime, view_of(documents), options, {topic_counts}))
      scores.emplace_back(topics, perplexity, coherence);
  });
  return scores;
}

ModelPart load_part(const std::string& path) {
  return make_part([&](Runtime& runtime) { return DistributedTopicModel::load(runtime, path); });
}

void save_part(const ModelPart& own, const std::string& path) {
  call([&](Runtime& runtime) { operand_of(runtime, own).save(runtime, path); });
}

template <class Model>
nb::object infer(const Model& model, const Counts& documents, const InferenceOptions& options) {
  std::vector<double> all;
  call([&](Runtime& runtime) {
    const DocumentTopics inferred =
        infer_topics(runtime, operand_of(runtime, model), view_of(documents), options);
    const std::size_t topics = inferred.alpha.size();
    runtime.together([&] { all = dense(inferred.counts.rows, topics); });
    for (int row = 0; row < inferred.counts.rows; ++row)
      inferred.proportions(row, std::span(all).subspan(row * topics, topics));
  });
  return to_numpy(std::move(all));
}

template <class Model>
double perplexity_of(const Model& model, const Counts& documents, const InferenceOptions& options) {
  double value = 0;
  call([&](Runtime& runtime) {
    value = perplexity(runtime, operand_of(runtime, model), view_of(documents), options);
  });
  return value;
}

nb::object topic_words(const TopicModel& model) {
  const std::size_t words = model.words();
  std::vector<double> all = dense(model.topics(), words);
  const Topics topics(model);
  for (int topic = 0; topic < model.topics(); ++topic)
    topics.probabilities(topic, std::span(all).subspan(topic * words, words));
  return to_numpy(std::move(all));
}

TopicModel gather(const ModelPart& own) {
  TopicModel whole;
  call([&](Runtime& runtime) { whole = operand_of(runtime, own).gather(runtime); });
  return whole;
}

nb::object gathered_topic_words(const ModelPart& own) { return topic_words(gather(own)); }

using WordList = std::vector<std::tuple<int, double>>;

WordList list_of(const std::vector<Topics::Word>& words) {
  WordList list;
  list.reserve(words.size());
  for (const auto [id, probability] : words) list.emplace_back(id, probability);
  return list;
}

std::vector<WordList> top_words_of_whole(const TopicModel& model, int count, double relevance) {
  const Topics topics(model);
  std::vector<WordList> all(model.topics());
  for (int topic = 0; topic < model.topics(); ++topic)
    all[topic] = list_of(topics.top_words(topic, count, relevance));
  return all;
}

std::vector<WordList> top_words_of_parts(const ModelPart& own, int count, double relevance) {
  if (relevance != 1) return top_words_of_whole(gather(own), count, relevance);
  std::vector<WordList> all;
  call([&](Runtime& runtime) {
    for (const auto& words : top_words(runtime, operand_of(runtime, own), count))
      all.push_back(list_of(words));
  });
  return all;
}

template <class Model>
void set_vocabulary(Model& model, const std::vector<std::string>& words) {
  part_of(model).vocabulary = words;
  part_of(model).rules = {.shortest_word = 1, .listed_words = words};
}

nb::tuple arrays_of(Documents documents) {
  auto& [rows, cols, starts, columns, values] = documents;
  return nb::make_tuple(rows, cols, to_numpy(std::move(starts)), to_numpy(std::move(columns)),
                        to_numpy(std::move(values)));
}

/// The documents in the model's numbering, and how many tokens it does not know.
nb::tuple matched(const TopicModel& model, io::Corpus corpus) {
  std::int64_t unknown = io::match_vocabulary(corpus, model.vocabulary, model.words());
  unknown += io::drop_words(corpus.counts, model.cut_words);
  return nb::make_tuple(arrays_of(std::move(corpus.counts)), unknown);
}

io::Corpus count_and_cut(const Texts& texts, const io::CorpusOptions& options,
                         std::int64_t min_documents, double max_share) {
  io::Corpus corpus;
  call([&](Runtime& runtime) {
    corpus = io::count_words(runtime, texts, options);
    io::cut_vocabulary(runtime, corpus, min_documents, max_share);
  });
  return corpus;
}

io::Corpus count_texts(const Texts& texts, Texts stop_words, int phrases,
                       std::int64_t min_documents, double max_share) {
  return count_and_cut(texts,
                       {.rules = {.stop_words = std::move(stop_words)},
                        .phrases = static_cast<io::FindPhrases>(phrases)},
                       min_documents, max_share);
}

/// Pairs of a name and a text, and the warnings. File names need not be UTF-8, so they are bytes.
nb::tuple read_texts(const nb::bytes& folder, const std::string& encoding) {
  const std::string path(folder.c_str(), folder.size());
  std::vector<io::NamedText> files;
  Texts messages;
  call([&](Runtime& runtime) {
    files = io::read_texts_part(
        runtime, path, [&](const std::string& message) { messages.push_back(message); }, encoding);
  });
  const auto bytes_of = [](const std::string& text) { return nb::bytes(text.data(), text.size()); };
  nb::list pairs;
  for (io::NamedText& file : files)
    pairs.append(nb::make_tuple(bytes_of(file.name), std::exchange(file.text, {})));
  nb::list warnings;
  for (const std::string& message : messages) warnings.append(bytes_of(message));
  return nb::make_tuple(pairs, warnings);
}

template <class Model>
void take_words(Model& model, const io::Corpus& corpus) {
  part_of(model).vocabulary = corpus.vocabulary;
  part_of(model).rules = corpus.rules;
}

template <class Model>
Model with_words_of(Model model, const Texts& texts, std::int64_t min_documents, double max_share) {
  TopicModel& part = part_of(model);
  part.add_words(count_and_cut(texts, {.rules = part.rules}, min_documents, max_share).vocabulary);
  return model;
}

template <class Model>
BestDocuments find_best(const Model& model, const Counts& documents,
                        const InferenceOptions& options, int count, const Texts& names,
                        const Texts& excerpts) {
  BestDocuments best;
  call([&](Runtime& runtime) {
    const DocumentTopics inferred =
        infer_topics(runtime, operand_of(runtime, model), view_of(documents), options);
    best = best_documents(runtime, inferred, count, names, excerpts);
  });
  return best;
}

void save_page(const TopicModel& model, const BestDocuments& best, const std::string& title,
               const std::string& path) {
  io::write_text(path, topic_page(model, best, title));
}

template <class Model>
nb::tuple match_texts(Model& model, const std::vector<std::string>& texts) {
  return matched(part_of(model), io::count_words(texts, part_of(model).rules));
}

template <class Model>
nb::tuple match_counts(Model& model, const Counts& documents, std::vector<std::string> words) {
  if (std::ssize(words) != std::get<1>(documents))
    throw UsageError("the documents need a name for each column");
  return matched(part_of(model),
                 {view_of(documents).copy(), std::move(words), part_of(model).rules});
}

/// What a whole model and a part have alike.
template <class Model>
nb::class_<Model> bind_model(nb::module_& module, const char* name) {
  nb::class_<Model> bound(module, name);
  bound.def("match_texts", match_texts<Model>)
      .def("match_counts", match_counts<Model>)
      .def("take_words", take_words<Model>)
      .def("with_words_of", with_words_of<Model>)
      .def("best_documents", find_best<Model>)
      .def("infer", infer<Model>)
      .def("perplexity", perplexity_of<Model>)
      .def_prop_ro("words", [](Model& model) { return part_of(model).words(); })
      .def_prop_ro("alpha", [](Model& model) { return part_of(model).alpha; })
      .def_prop_ro("beta", [](Model& model) { return part_of(model).beta; })
      .def_prop_ro("coherence", [](Model& model) { return part_of(model).coherence; })
      .def_prop_rw(
          "inference", [](Model& model) { return part_of(model).inference; },
          [](Model& model, const InferenceOptions& options) { part_of(model).inference = options; })
      .def_prop_rw(
          "vocabulary", [](Model& model) { return part_of(model).vocabulary; },
          set_vocabulary<Model>);
  return bound;
}

}  // namespace

void bind_lda(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<TopicOptions>(module, "TopicOptions")
      .def(nb::init<int, int, std::optional<double>, double, bool, std::uint64_t, int>(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  nb::class_<InferenceOptions>(module, "InferenceOptions")
      .def(nb::init<int, std::uint64_t, bool>())
      .def_ro("sweeps", &InferenceOptions::sweeps)
      .def_ro("seed", &InferenceOptions::seed)
      .def_ro("uses_expectations", &InferenceOptions::uses_expectations);
  nb::class_<io::Corpus>(module, "Corpus")
      .def_static("of_texts", count_texts)
      .def_prop_ro("counts", [](const io::Corpus& corpus) { return arrays_of(corpus.counts); });
  nb::class_<BestDocument>(module, "BestDocument")
      .def_ro("index", &BestDocument::index)
      .def_ro("share", &BestDocument::share);
  module.def("english_stop_words", io::english_stop_words);
  module.def("read_texts", read_texts);
  module.def("search_topics", search);
  bind_model<TopicModel>(module, "TopicModel")
      .def("continued", continued)
      .def("save_page", save_page, without_gil)
      .def_static("train", train)
      .def_static("load", &TopicModel::load, without_gil)
      .def("save", &TopicModel::save, without_gil)
      .def("topic_words", topic_words)
      .def("top_words", top_words_of_whole, without_gil);
  bind_model<ModelPart>(module, "TopicModelPart")
      .def_static("train", train_part)
      .def("continued", continued_part)
      .def("gather", gather)
      .def_static("load", load_part)
      .def("save", save_part)
      .def("topic_words", gathered_topic_words)
      .def("top_words", top_words_of_parts);
}

}  // namespace convoy::python
