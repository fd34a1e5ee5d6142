// tree-plan ROWS FEATURES OUTPUTS DEPTH: submits boosted trees on a dense table that is not there,
// for `convoy simulate --shapes-only`. On GPUs a tree's tasks and messages follow from these four
// numbers alone, so they are those of a real table whose features each fill 255 bins.
#include <cstdio>
#include <string>

#include "recorded_grower.hpp"

namespace convoy::gbdt {
namespace {

constexpr int timed_trees = 2;

void plan_trees(std::int64_t rows, std::int32_t features, const BoostOptions& options) {
  Runtime runtime;
  const RowShares held = RowShares::in_strips(runtime, rows);
  const RowShares none = RowShares::in_strips(runtime, 0);
  const SetShares training{held, held};
  const SetShares validation{none, none};
  const GradientLayout layout({}, held, options);
  std::vector<Binning> binnings;
  binnings.reserve(features);
  for (std::int32_t id = 0; id < features; ++id)
    binnings.push_back({id, {}, {id, 0, 255, 255, 0, false, true}, 1});
  BinnedFeatures binned(std::move(binnings), training, validation, layout.full.width(), false);
  binned.make_room(runtime, held.count());
  Scores scores(training, validation, options, layout, {}, std::vector<float>(options.outputs));
  if (!RecordedGrower::suits(options, binned, held, scores))
    throw UsageError("such trees are not recorded: that needs GPUs, and room for a whole level");
  RecordedGrower grower(options, binned, features, held, held.total(), held.count(), scores);
  const auto grow = [&](const char* name, int trees) {
    const Phase phase = runtime.phase(name);
    for (int tree = 0; tree < trees; ++tree) scores.add_tree(grower.grow(0), 0);
    runtime.wait();
  };
  grow("first tree", 1);
  grow("two trees", timed_trees);
}

}  // namespace
}  // namespace convoy::gbdt

int main(int count, char** words) try {
  if (count != 5)
    throw convoy::UsageError("give the rows, the features, the outputs and the depth");
  convoy::gbdt::plan_trees(std::stoll(words[1]), std::stoi(words[2]),
                           {.outputs = std::stoi(words[3]), .depth = std::stoi(words[4])});
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "tree-plan: %s\n", error.what()));
  return 2;
}
