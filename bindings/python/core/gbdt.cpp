#include <algorithm>
#include <any>

#include "arrays.hpp"
#include "convoy/gbdt_columns.hpp"
#include "convoy/io/labels.hpp"
#include "convoy/io/table_parts.hpp"
#include "convoy/over_ranks.hpp"
#include "dlpack.hpp"

namespace convoy::python {
namespace {

template <class T>
using Dense = nb::ndarray<const T, nb::ndim<2>, nb::device::cpu>;

using OnAnyDevice = nb::ndarray<const float, nb::ndim<2>>;

/// Values, texts, a type, and whether the texts were strings.
using Column = std::tuple<nb::ndarray<const double, nb::ndim<1>, nb::device::cpu>,
                          std::optional<std::vector<std::string>>, io::TableColumn::Type, bool>;

void point_at(FeatureColumn& column, const float* values) { column.values = values; }
void point_at(FeatureColumn& column, const double* values) { column.precise = values; }

/// Features, and the arrays that they point into.
struct Table {
  template <class T>
  explicit Table(const Dense<T>& values) : arrays(values) {
    take_columns(values);
  }

  /// Of a GPU's array, once the work that is queued on it is done.
  explicit Table(const OnAnyDevice& values) : arrays(values), is_on_gpu(true) {
    call([&](Runtime& runtime) {
      wait_for_producer(runtime, values.device_type(), values.device_id());
    });
    take_columns(values);
  }

  template <class Matrix>
  void take_columns(const Matrix& values) {
    if (values.shape(0) > INT32_MAX) throw InputError("a table has under 2^31 rows");
    features.rows = static_cast<std::int32_t>(values.shape(0));
    for (std::int64_t column = 0; std::cmp_less(column, values.shape(1)); ++column)
      point_at(features.columns.emplace_back(nullptr, values.stride(0)),
               values.data() + column * values.stride(1));
  }

  /// A row for each feature.
  template <class T>
  explicit Table(const Csr<T>& transposed) : arrays(transposed) {
    const CsrView<T> view = view_of(transposed);
    if (!is_canonical(view))
      throw InputError("a sparse table's indices must be sorted and distinct");
    features.rows = view.cols;
    for (std::int32_t column = 0; column < view.rows; ++column) {
      const std::int64_t first = view.row_starts[column];
      const auto rows = view.columns.subspan(first, view.row_starts[column + 1] - first);
      point_at(features.columns.emplace_back(nullptr, 1, rows), view.values.data() + first);
    }
  }

  explicit Table(FeatureTable table) : unseen(table.unseen) {
    const auto kept = std::make_shared<FeatureTable>(std::move(table));
    features = kept->features();
    arrays = kept;
  }

  std::any arrays;
  Features features;
  std::vector<std::int64_t> unseen;
  bool is_on_gpu = false;
};

std::vector<std::string> feature_names(const BoostedModel& model) {
  std::vector<std::string> names;
  names.reserve(model.features.size());
  for (const FeatureName& feature : model.features) names.push_back(feature.name);
  return names;
}

/// With a runtime, each rank gives its own rows.
std::unique_ptr<io::TableFile> table_of(const std::vector<Column>& given, const BoostedModel& model,
                                        Runtime* runtime = nullptr) {
  std::vector<io::TableColumn> columns;
  for (const auto& [values, texts, type, is_typed_text] : given) {
    io::TableColumn& column = columns.emplace_back();
    column = {{}, std::vector<double>(values.size()), {}, texts, type, is_typed_text};
    for (std::size_t row = 0; row < values.size(); ++row) column.precise[row] = values(row);
  }
  const io::TableOptions options{.missing_marks = model.missing_marks};
  if (runtime == nullptr)
    return io::TableFile::of_columns("X", feature_names(model), std::move(columns), options);
  return io::TablePart::of_columns(*runtime, "X", feature_names(model), std::move(columns),
                                   options);
}

FeatureTable learnt(const std::vector<Column>& columns, BoostedModel& model, Runtime* runtime) {
  const auto table = table_of(columns, model, runtime);
  std::vector<io::ColumnRequest> requests(columns.size());
  for (int at = 0; at < std::ssize(requests); ++at) requests[at] = request_new_feature(at, false);
  return learn_features(table->rows, table->read(requests), model, runtime);
}

Table learn(const std::vector<Column>& columns, BoostedModel& model) {
  return Table(learnt(columns, model, nullptr));
}

Table learn_own_rows(const std::vector<Column>& columns, BoostedModel& model) {
  FeatureTable table;
  call([&](Runtime& runtime) { table = learnt(columns, model, &runtime); });
  return Table(std::move(table));
}

nb::bytes joined_bytes(const nb::bytes& own) {
  const std::span given(own.c_str(), own.size());
  std::vector<char> all;
  call([&](Runtime& runtime) { all = join_over_ranks(runtime, given); });
  return nb::bytes(all.data(), all.size());
}

Table match(const std::vector<Column>& columns, const BoostedModel& model) {
  const auto table = table_of(columns, model);
  std::vector<io::ColumnRequest> requests(columns.size());
  for (int at = 0; at < std::ssize(requests); ++at)
    requests[at] = request_feature(at, model.features[at]);
  return Table(match_features(table->rows, table->read(requests), model));
}

bool takes_plain_numbers(const BoostedModel& model) {
  return (!model.missing_marks || model.missing_marks->empty()) &&
         std::ranges::none_of(model.features, [](const FeatureName& feature) {
           return feature.categories || feature.kind == FeatureName::Kind::time;
         });
}

auto find_labels(const std::vector<std::string>& labels, const std::vector<std::string>& wanted) {
  const io::LabelIndex index(labels);
  std::vector<std::optional<std::int32_t>> places;
  places.reserve(wanted.size());
  for (const std::string& text : wanted) places.push_back(index.find(text));
  return places;
}

/// A table, its targets, and its weights or none.
using Labelled = std::tuple<const Table*, Array<const double>, Array<const float>>;

Examples examples_of(const Labelled& set, bool are_own_rows) {
  return {std::get<0>(set)->features, span_of(std::get<1>(set)), span_of(std::get<2>(set)),
          are_own_rows};
}

/// A Booster that Python drives, round by round.
class Training : Held {
 public:
  /// `named` describes the features and targets. `start` has any trees to go on from.
  Training(BoostedModel named, const Labelled& training, BoostOptions options,
           const std::optional<Labelled>& validation, bool are_own_rows,
           std::optional<BoostedModel> start)
      : outputs(options.outputs * std::max(static_cast<int>(options.quantiles.size()), 1)),
        named_(std::move(named)),
        rounds_(options.rounds) {
    named_.trees.clear();
    if (options.objective == Objective::custom) {
      options.loss = [this](auto, std::span<float> gradients, std::span<float> hessians) {
        if (gradients_.size() != gradients.size() || hessians_.size() != hessians.size())
          throw InputError("the objective must return a gradient and a Hessian for each score");
        std::ranges::copy(gradients_, gradients.begin());
        std::ranges::copy(hessians_, hessians.begin());
      };
      if (start) start->objective = Objective::custom;
    }
    call([&](Runtime& runtime) {
      const Examples examples = examples_of(training, are_own_rows);
      Examples held_out = validation ? examples_of(*validation, are_own_rows) : Examples();
      // No rows show no kinds.
      if (held_out.features.rows == 0) held_out.features.columns = examples.features.columns;
      hold(std::make_shared<Booster>(runtime, examples, options, validation ? &held_out : nullptr,
                                     start ? &*start : nullptr));
    });
  }

  template <class Use>
  auto with_booster(Use use) {
    std::invoke_result_t<Use, Booster&> result{};
    call([&](Runtime&) { result = std::invoke(use, as<Booster>()); });
    return result;
  }

  bool has_rounds_left() { return with_booster(&Booster::rounds_done) < rounds_; }

  void take_derivatives(const Array<const float>& gradients, const Array<const float>& hessians) {
    gradients_.assign(gradients.data(), gradients.data() + gradients.size());
    hessians_.assign(hessians.data(), hessians.data() + hessians.size());
  }

  nb::object predictions(bool of_validation) {
    return to_numpy(with_booster(of_validation ? &Booster::validation_predictions
                                               : &Booster::training_predictions));
  }

  void save_checkpoint(const std::string& path) {
    call([&](Runtime& runtime) {
      const BoostedModel so_far = with_names(as<Booster>().checkpoint());
      runtime.together([&] {
        if (runtime.rank() == 0) so_far.save(path);
      });
    });
  }

  /// With the library's choice of rounds, or with so many.
  BoostedModel model(std::optional<int> rounds) {
    return with_booster([&](Booster& booster) {
      BoostedModel trained = rounds ? booster.checkpoint() : booster.model();
      if (rounds) trained.trees.resize(trained.trees.size() - booster.rounds_done() + *rounds);
      trained.progress.reset();
      return with_names(std::move(trained));
    });
  }

  int outputs;

 private:
  /// With a loss of the caller's own, a classifier's scores are still log-odds.
  BoostedModel with_names(BoostedModel trained) const {
    BoostedModel model = named_;
    model.base = std::move(trained.base);
    model.trees = std::move(trained.trees);
    model.quantiles = std::move(trained.quantiles);
    model.progress = std::move(trained.progress);
    return model;
  }

  BoostedModel named_;
  int rounds_;
  std::vector<float> gradients_;
  std::vector<float> hessians_;
};

/// Without `shares_cores` it runs on this thread and needs no runtime.
template <auto Method>
nb::object on_cores(const CompiledForest& forest, const Table& table, bool shares_cores) {
  if (table.is_on_gpu) throw InputError("X must be in main memory for this");
  std::vector<double> results;
  if (shares_cores) {
    call([&](Runtime& runtime) { results = (forest.*Method)(table.features, &runtime); });
  } else {
    const nb::gil_scoped_release released;
    results = (forest.*Method)(table.features, nullptr);
  }
  return to_numpy(std::move(results));
}

void bind_training(nb::module_& module) {
  nb::class_<Training>(module, "Training")
      .def(nb::init<BoostedModel, const Labelled&, BoostOptions, const std::optional<Labelled>&,
                    bool, std::optional<BoostedModel>>(),
           nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg().none())
      .def_ro("outputs", &Training::outputs)
      .def("add_tree", [](Training& own) { return own.with_booster(&Booster::add_tree); })
      .def("rounds_done", [](Training& own) { return own.with_booster(&Booster::rounds_done); })
      .def("has_rounds_left", &Training::has_rounds_left)
      .def("take_derivatives", &Training::take_derivatives)
      .def("predictions", &Training::predictions)
      .def("validation_losses",
           [](Training& own) {
             return own.with_booster([](Booster& booster) { return booster.validation_losses(); });
           })
      .def("last_validation_loss",
           [](Training& own) {
             return own.with_booster(
                 [](Booster& booster) { return booster.validation_losses().back(); });
           })
      .def("save_checkpoint", &Training::save_checkpoint)
      .def("model", &Training::model, nb::arg().none());
  nb::class_<CompiledForest>(module, "CompiledForest")
      .def(nb::init<const BoostedModel&>())
      .def("predict", on_cores<&CompiledForest::predict>)
      .def("explain", on_cores<&CompiledForest::explain>);
}

nb::object predict_rows(const BoostedModel& model, const Table& table) {
  std::vector<double> results;
  call([&](Runtime& runtime) { results = predict(runtime, model, table.features); });
  return to_numpy(std::move(results));
}

}  // namespace

void bind_gbdt(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> without_gil;
  nb::enum_<Objective>(module, "Objective")
      .value("squared", Objective::squared)
      .value("softmax", Objective::softmax)
      .value("logistic", Objective::logistic)
      .value("custom", Objective::custom)
      .value("absolute", Objective::absolute)
      .value("huber", Objective::huber)
      .value("quantile", Objective::quantile)
      .value("poisson", Objective::poisson);
  nb::enum_<BoostedModel::Naming>(module, "Naming")
      .value("unstated", BoostedModel::Naming::unstated)
      .value("header", BoostedModel::Naming::header)
      .value("position", BoostedModel::Naming::position)
      .value("libsvm", BoostedModel::Naming::libsvm);
  nb::enum_<BoostedModel::LabelKind>(module, "LabelKind")
      .value("unstated", BoostedModel::LabelKind::unstated)
      .value("text", BoostedModel::LabelKind::text)
      .value("number", BoostedModel::LabelKind::number)
      .value("truth", BoostedModel::LabelKind::truth);
  nb::enum_<io::TableColumn::Type>(module, "ColumnType")
      .value("numbers", io::TableColumn::Type::numbers)
      .value("times", io::TableColumn::Type::times)
      .value("truths", io::TableColumn::Type::truths)
      .value("words", io::TableColumn::Type::words)
      .value("categories", io::TableColumn::Type::categories);
  module.def("find_labels", find_labels).def("join_over_ranks", joined_bytes);
  module.def("running_ranks", running_ranks);
  nb::class_<Table>(module, "Table")
      .def(nb::init<const Dense<float>&>(), nb::arg().noconvert())
      .def(nb::init<const Dense<double>&>(), nb::arg().noconvert())
      .def(nb::init<const Csr<float>&>(), nb::arg().noconvert())
      .def(nb::init<const Csr<double>&>(), nb::arg().noconvert())
      .def_static(
          "on_gpu", [](const OnAnyDevice& values) { return Table(values); }, nb::arg().noconvert())
      .def_ro("is_on_gpu", &Table::is_on_gpu)
      .def_static("learn", learn)
      .def_static("learn_own_rows", learn_own_rows)
      .def_static("match", match)
      .def_prop_ro("rows", [](const Table& table) { return table.features.rows; })
      .def_ro("unseen", &Table::unseen);
  nb::class_<BoostOptions>(module, "BoostOptions")
      .def(nb::init<>())
      .def_rw("objective", &BoostOptions::objective)
      .def_rw("outputs", &BoostOptions::outputs)
      .def_rw("rounds", &BoostOptions::rounds)
      .def_rw("depth", &BoostOptions::depth)
      .def_rw("learning_rate", &BoostOptions::learning_rate)
      .def_rw("bins", &BoostOptions::bins)
      .def_rw("l2", &BoostOptions::lambda)
      .def_rw("l1", &BoostOptions::l1)
      .def_rw("least_gain", &BoostOptions::least_gain)
      .def_rw("least_child_weight", &BoostOptions::least_child_weight)
      .def_rw("row_share", &BoostOptions::row_share)
      .def_rw("column_share", &BoostOptions::column_share)
      .def_rw("sketch", &BoostOptions::sketch)
      .def_rw("patience", &BoostOptions::patience)
      .def_rw("balances_targets", &BoostOptions::balances_targets)
      .def_rw("quantiles", &BoostOptions::quantiles)
      .def_rw("huber_delta", &BoostOptions::huber_delta)
      .def_rw("monotone", &BoostOptions::monotone)
      .def_rw("seed", &BoostOptions::seed);
  nb::class_<BoostedModel>(module, "BoostedModel")
      .def(nb::init<>())
      .def("finished",
           [](BoostedModel model) {
             model.progress.reset();
             return model;
           })
      .def_prop_ro("is_checkpoint",
                   [](const BoostedModel& model) { return model.progress.has_value(); })
      .def_static("load", &BoostedModel::load, without_gil)
      .def("save", &BoostedModel::save, without_gil)
      .def("save_for_xgboost", &BoostedModel::save_for_xgboost, without_gil)
      .def("save_for_treelite", &BoostedModel::save_for_treelite, without_gil)
      .def("predict", predict_rows)
      .def("importance", &BoostedModel::importance)
      .def_prop_ro("outputs", &BoostedModel::outputs)
      .def_prop_ro("trees", [](const BoostedModel& model) { return model.trees.size(); })
      .def_rw("objective", &BoostedModel::objective)
      .def_ro("quantiles", &BoostedModel::quantiles)
      .def("name_features",
           [](BoostedModel& model, const std::vector<std::string>& names) {
             for (const std::string& name : names) model.features.push_back({name});
           })
      .def_prop_ro("feature_names", feature_names)
      .def_prop_ro("are_categorical",
                   [](const BoostedModel& model) {
                     std::vector<bool> all;
                     all.reserve(model.features.size());
                     for (const FeatureName& feature : model.features)
                       all.push_back(feature.categories.has_value());
                     return all;
                   })
      .def_prop_ro("takes_plain_numbers", takes_plain_numbers)
      .def_rw("naming", &BoostedModel::naming)
      .def_rw("label_kind", &BoostedModel::label_kind)
      .def_rw("targets", &BoostedModel::targets)
      .def_rw("classes", &BoostedModel::classes);
  bind_training(module);
}

}  // namespace convoy::python
