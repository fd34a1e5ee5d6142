#include "convoy/gbdt.hpp"

#include "arrays.hpp"

namespace convoy::python {
namespace {

using Dense = nb::ndarray<const float, nb::ndim<2>, nb::device::cpu>;

/// Features, and the arrays that they point into.
struct Table {
  Table(Dense values, const std::vector<bool>& are_categorical) : dense(std::move(values)) {
    if (dense.shape(0) > INT32_MAX) throw InputError("a table has under 2^31 rows");
    features.rows = static_cast<std::int32_t>(dense.shape(0));
    for (std::int64_t column = 0; std::cmp_less(column, dense.shape(1)); ++column)
      features.columns.push_back({dense.data() + column * dense.stride(1),
                                  dense.stride(0),
                                  {},
                                  are_categorical.at(column)});
  }

  /// A row for each feature.
  explicit Table(Csr<float> transposed) : sparse(std::move(transposed)) {
    const CsrView<float> view = view_of(sparse);
    if (!is_canonical(view))
      throw InputError("a sparse table's indices must be sorted and distinct");
    features.rows = view.cols;
    for (std::int32_t column = 0; column < view.rows; ++column) {
      const std::int64_t first = view.row_starts[column];
      features.columns.push_back(
          {view.values.data() + first, 1,
           view.columns.subspan(first, view.row_starts[column + 1] - first)});
    }
  }

  Dense dense;
  Csr<float> sparse;
  Features features;
};

/// A table, its targets, and its weights or none.
using Labelled = std::tuple<const Table*, Array<const double>, Array<const float>>;

Examples examples_of(const Labelled& set) {
  return {std::get<0>(set)->features, span_of(std::get<1>(set)), span_of(std::get<2>(set))};
}

auto train(const Labelled& training, const BoostOptions& options,
           const std::optional<Labelled>& validation) {
  std::tuple<BoostedModel, std::vector<double>> result;
  call([&](Runtime& runtime) {
    const Examples held_out = validation ? examples_of(*validation) : Examples();
    Booster booster(runtime, examples_of(training), options, validation ? &held_out : nullptr);
    while (booster.add_tree()) {
    }
    result = {booster.model(), booster.validation_losses()};
  });
  return result;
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
      .value("custom", Objective::custom);
  nb::class_<Table>(module, "Table")
      .def(nb::init<Dense, const std::vector<bool>&>())
      .def(nb::init<Csr<float>>());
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
      .def_rw("seed", &BoostOptions::seed);
  nb::class_<FeatureName>(module, "FeatureName")
      .def(nb::init<std::string, std::optional<std::vector<std::string>>>(), nb::arg(),
           nb::arg().none())
      .def_ro("name", &FeatureName::name)
      .def_ro("categories", &FeatureName::categories);
  nb::class_<BoostedModel>(module, "BoostedModel")
      .def_static("train", train, nb::arg(), nb::arg(), nb::arg().none())
      .def_static("load", &BoostedModel::load, without_gil)
      .def("save", &BoostedModel::save, without_gil)
      .def("save_for_xgboost", &BoostedModel::save_for_xgboost, without_gil)
      .def("predict", predict_rows)
      .def("importance", &BoostedModel::importance)
      .def_prop_ro("outputs", &BoostedModel::outputs)
      .def_prop_ro("trees", [](const BoostedModel& model) { return model.trees.size(); })
      .def_ro("objective", &BoostedModel::objective)
      .def_rw("features", &BoostedModel::features)
      .def_rw("targets", &BoostedModel::targets)
      .def_rw("classes", &BoostedModel::classes);
}

}  // namespace convoy::python
