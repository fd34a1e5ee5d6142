#include "convoy/lda.hpp"

#include "arrays.hpp"

namespace convoy::python {
namespace {

using Counts = Csr<std::int32_t>;

TopicModel train(const Counts& documents, const TopicOptions& options) {
  TopicModel model;
  call([&](Runtime& runtime) { model = train_topics(runtime, view_of(documents), options); });
  return model;
}

nb::object infer(const TopicModel& model, const Counts& documents,
                 const InferenceOptions& options) {
  const std::size_t topics = model.topics();
  std::vector<double> all(topics * std::get<0>(documents));
  call([&](Runtime& runtime) {
    const DocumentTopics inferred = infer_topics(runtime, model, view_of(documents), options);
    for (int row = 0; row < inferred.counts.rows; ++row)
      inferred.proportions(row, std::span(all).subspan(row * topics, topics));
  });
  return to_numpy(std::move(all));
}

double perplexity_of(const TopicModel& model, const Counts& documents,
                     const InferenceOptions& options) {
  double value = 0;
  call([&](Runtime& runtime) { value = perplexity(runtime, model, view_of(documents), options); });
  return value;
}

nb::object topic_words(const TopicModel& model) {
  const std::size_t words = model.words();
  std::vector<double> all(words * model.topics());
  const Topics topics(model);
  for (int topic = 0; topic < model.topics(); ++topic)
    topics.probabilities(topic, std::span(all).subspan(topic * words, words));
  return to_numpy(std::move(all));
}

auto top_words(const TopicModel& model, int count) {
  const Topics topics(model);
  std::vector<std::vector<std::tuple<int, double>>> all(model.topics());
  for (int topic = 0; topic < model.topics(); ++topic) {
    for (const auto [id, probability] : topics.top_words(topic, count))
      all[topic].emplace_back(id, probability);
  }
  return all;
}

}  // namespace

void bind_lda(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::class_<TopicOptions>(module, "TopicOptions")
      .def(nb::init<int, int, std::optional<double>, double, bool, std::uint64_t, int>(), nb::arg(),
           nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(), nb::arg());
  nb::class_<InferenceOptions>(module, "InferenceOptions")
      .def(nb::init<int, std::uint64_t, bool>());
  nb::class_<TopicModel>(module, "TopicModel")
      .def_static("train", train)
      .def_static("load", &TopicModel::load, without_gil)
      .def("save", &TopicModel::save, without_gil)
      .def("infer", infer)
      .def("perplexity", perplexity_of)
      .def("topic_words", topic_words)
      .def("top_words", top_words, without_gil)
      .def_prop_ro("words", &TopicModel::words)
      .def_ro("alpha", &TopicModel::alpha)
      .def_ro("beta", &TopicModel::beta)
      .def_ro("coherence", &TopicModel::coherence)
      .def_rw("vocabulary", &TopicModel::vocabulary);
}

}  // namespace convoy::python
