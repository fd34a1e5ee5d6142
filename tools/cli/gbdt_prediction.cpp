// What `convoy gbdt` tells from a finished model: predictions, SHAP values and importance.
#include <algorithm>
#include <numeric>

#include "cli/gbdt.hpp"
#include "cli/stopwatch.hpp"
#include "convoy/io/joint_file.hpp"
#include "convoy/io/table_parts.hpp"
#include "convoy/over_ranks.hpp"

namespace convoy::cli {
namespace {

/// Of an array of doubles. NumPy pads it to a multiple of 64 bytes.
std::string npy_header(std::int64_t rows, int outputs, std::size_t values) {
  const std::string fields = fmt::format(
      "{{'descr': '<f8', 'fortran_order': False, 'shape': ({}, {}, {}), }}", rows, outputs, values);
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + fmt::format("{:<117}\n", fields);
}

}  // namespace

BoostedModel load_together(Runtime& runtime, const std::string& path) {
  BoostedModel model;
  runtime.together([&] { model = BoostedModel::load(path); });
  return model;
}

Names output_names(const BoostedModel& model) {
  if (model.quantiles.empty()) return model.targets;
  Names names;
  for (const std::string& target : model.targets) {
    for (const double level : model.quantiles)
      names.push_back(fmt::format("{}_q{}", target, level));
  }
  return names;
}

void report_importance(const BoostedModel& model, std::size_t shown, Report& report) {
  const std::vector<double> shares = model.importance();
  std::vector<std::size_t> order(shares.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t at) { return shares[at]; });
  std::vector<std::string> names;
  std::vector<double> sorted;
  for (const std::size_t at : order) {
    if (names.size() < shown && shares[at] > 0)
      report.line(
          fmt::format("{:>9.1f}% of the gain: {}", 100 * shares[at], model.features[at].name));
    names.push_back(model.features[at].name);
    sorted.push_back(shares[at]);
  }
  report.set("importance/features", names);
  report.set("importance/shares", sorted);
}

void report_unseen(const Dataset& data, const BoostedModel& model, Report& report) {
  const FeatureTable& table = data.table;
  Names names;
  std::vector<std::int64_t> counts;
  for (std::size_t at = 0; at < table.unseen.size(); ++at) {
    if (table.unseen[at] == 0) continue;
    names.push_back(model.features[at].name);
    counts.push_back(table.unseen[at]);
    report.line(
        fmt::format("unseen     {} of {} rows have a '{}' that is new, and counts as missing",
                    counts.back(), data.whole_rows, names.back()));
  }
  report.set("unseen/features", names);
  report.set("unseen/rows", counts);
}

void report_memory(Runtime& runtime, double mib_before, Report& report) {
  const std::vector<double> most =
      reduce_over_ranks(runtime, std::vector{peak_mib(), peak_mib() - mib_before}, Reduction::max);
  report.set("peak_mib", most[0]);
  report.set("growth_mib", most[1]);
}

void run_gbdt_explain(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
  if (!arguments.output.ends_with(".npy"))
    throw InputError(arguments.output + ": SHAP values have three axes, so they need a .npy file");
  const Stopwatch reading;
  BoostedModel model;
  Dataset data;
  read_together(runtime, [&] {
    model = load_together(runtime, arguments.model);
    data = read_for_model(runtime, arguments.table, arguments, model, false, warnings_of(report));
  });
  report.set("seconds/read", reading.seconds());
  const Stopwatch clock;
  std::vector<double> values;
  runtime.together(
      [&] { values = CompiledForest(model).explain(data.table.features(), &runtime); });
  report.line(fmt::format("explain    {:.3f} s   {} rows", clock.seconds(), data.whole_rows));
  report_unseen(data, model, report);
  report.set("seconds/explain", clock.seconds());
  Names names;
  for (const FeatureName& feature : model.features) names.push_back(feature.name);
  report.set("features", names);
  io::JointFile file(&runtime, arguments.output);
  file.write_once(npy_header(data.whole_rows, model.outputs(), names.size() + 1));
  file.write_parts(std::string_view(reinterpret_cast<const char*>(values.data()),
                                    values.size() * sizeof(double)));
  file.commit();
}

void run_gbdt_predict(Runtime& runtime, const GbdtArguments& arguments, Report& report) {
  const double memory_before = peak_mib();
  const Stopwatch reading;
  BoostedModel model;
  Dataset data;
  read_together(runtime, [&] {
    model = load_together(runtime, arguments.model);
    runtime.together([&] {
      if (runtime.rank() == 0) io::check_dense_output(arguments.output);
    });
    if (!arguments.ids.empty() && !arguments.output.ends_with(".csv"))
      throw InputError("--id needs an output whose name ends in .csv");
    data = read_for_model(runtime, arguments.table, arguments, model, false, warnings_of(report));
  });
  report.set("seconds/read", reading.seconds());
  const Stopwatch clock;
  const std::vector<double> results = predict(runtime, model, data.examples().features);
  report.line(fmt::format("predict    {:.3f} s   {} rows", clock.seconds(), data.whole_rows));
  report_unseen(data, model, report);
  report.set("seconds/predict", clock.seconds());
  std::vector<std::string> names = model.classes.empty() ? output_names(model) : model.classes;
  while (std::ssize(names) < model.outputs())
    names.push_back(fmt::format("output{}", names.size() + 1));
  names.insert(names.begin(), data.id_names.begin(), data.id_names.end());
  const std::size_t outputs = model.outputs();
  io::write_table(
      runtime, arguments.output, names, data.table.rows,
      [&](std::int32_t row, std::span<double> values) {
        values[0] = 1 - results[row * outputs];  // It stays only for the first of two classes.
        std::copy_n(&results[row * outputs], outputs, values.last(outputs).begin());
      },
      data.ids);
  report_memory(runtime, memory_before, report);
}

}  // namespace convoy::cli
