#include "numeric/delayed/delayed_elimination.hpp"

#include <set>

#include "available_memory.hpp"
#include "common/parts.hpp"
#include "dense/blas.hpp"
#include "numeric/conversions.hpp"

namespace convoy::solver {
namespace {

/// Large fronts are open side by side up to this many elements, or those of the largest.
constexpr double elements_at_once = 8e6;

template <class W>
class Eliminator {
 public:
  Eliminator(const DelayTree& tree, const CsrMatrix<W>& matrix, const Matching& scaling,
             ThresholdRule rule, bool keeps_values)
      : tree_(tree),
        tasks_(tree.tasks),
        matrix_(matrix),
        scaling_(scaling),
        rule_(rule),
        keeps_values_(keeps_values),
        fronts_(tree.fronts.size()),
        delayed_(tree.fronts.size()),
        waiting_(tasks_.subtrees()) {
    result_.fronts.resize(tree.fronts.size());
    result_.outer_rows.resize(tasks_.subtrees());
    result_.outer_cols.resize(tasks_.subtrees());
    for (Index subtree = 0; subtree < tasks_.subtrees(); ++subtree) {
      if (tasks_.above(subtree) != none) ++waiting_[tasks_.above(subtree)];
      if (waiting_[subtree] == 0) ready_.insert(subtree);
      room_ = std::max(room_, elements_of(subtree));
    }
    if (keeps_values) require_room_for_factors();
  }

  /// In rounds: each takes the next stage of all that is under way.
  DelayedElimination<W> run(Runtime& runtime) {
    std::vector<std::pair<const Progress*, int>> parts;
    for (start_ready(); !active_.empty(); start_ready()) {
      parts.clear();
      // A panel is chosen by one core, so those start first.
      for (const bool is_first : {true, false}) {
        for (const Progress& one : active_) {
          for (int part = is_first ? 0 : 1, end = parts_in(one); part < end; ++part) {
            parts.emplace_back(&one, part);
            if (is_first) break;
          }
        }
      }
      for_each_part(parts.size() > 1 ? &runtime : nullptr, "eliminate_with_delays",
                    static_cast<int>(parts.size()),
                    [&](int at) { do_part(*parts[at].first, parts[at].second); });
      for (Progress& one : active_) advance(one);
      std::erase_if(active_, [](const Progress& one) { return one.stage == Stage::done; });
    }
    result_.delayed = std::accumulate(delayed_.begin(), delayed_.end(), std::int64_t{0});
    return std::move(result_);
  }

 private:
  using T = ForTasks<W>;
  using Front = ThresholdFront<T>;

  enum class Stage : std::uint8_t { whole_subtree, assemble, choose, update, done };
  struct Progress {
    Index subtree;
    Index front;  // Its last.
    Stage stage;
  };

  /// The matrix's own analysis may have foreseen none of this fill, as for a triangular one.
  void require_room_for_factors() const {
    const FrontTree& plan = tree_.fronts;
    double entries = 0;
    double largest = 0;
    for (Index front = 0; front < plan.size(); ++front) {
      entries += front_entries(rule_.form, plan.pivots(front), plan.boundary_size(front));
      largest = std::max<double>(largest, plan.pivots(front) + plan.boundary_size(front));
    }
    const double bytes = (entries + largest * largest) * sizeof(T);
    if (bytes >= surely_available) require_available(bytes);
  }

  double elements_of(Index subtree) const {
    const Index front = tasks_.nodes_of(subtree).back();
    const double size = tree_.fronts.pivots(front) + tree_.fronts.boundary_size(front);
    return tree_.is_large(front) ? size * size : 0;
  }

  /// In the order of the subtrees, in which few Schur complements wait.
  void start_ready() {
    for (auto next = ready_.begin(); next != ready_.end();) {
      const double elements = elements_of(*next);
      if (elements > room_) {
        ++next;
        continue;
      }
      room_ -= elements;
      const Index front = tasks_.nodes_of(*next).back();
      if (elements > 0) open(front);
      active_.push_back({*next, front, elements > 0 ? Stage::assemble : Stage::whole_subtree});
      next = ready_.erase(next);
    }
  }

  int parts_in(const Progress& one) const {
    if (one.stage == Stage::whole_subtree) return 1;
    const Front& front = *fronts_[one.front];
    if (one.stage == Stage::assemble) return front.strips();
    return one.stage == Stage::choose ? 1 + front.boundary_strips() : front.summed_strips();
  }

  void do_part(const Progress& one, int part) {
    if (one.stage == Stage::whole_subtree) return eliminate_subtree(one.subtree);
    if (one.stage == Stage::assemble) return assemble(one.front, part);
    Front& front = *fronts_[one.front];
    if (one.stage == Stage::update) return front.update_summed(part);
    part == 0 ? front.choose_panel() : front.update_boundary(part - 1);
  }

  void advance(Progress& one) {
    if (one.stage == Stage::assemble) finish_assembly(one.front);
    if (one.stage == Stage::assemble || one.stage == Stage::update) {
      one.stage = Stage::choose;
    } else if (one.stage == Stage::choose && fronts_[one.front]->accept_panel()) {
      one.stage = Stage::update;
    } else {
      if (one.stage == Stage::choose) close(one.front, one.subtree);
      one.stage = Stage::done;
      room_ += elements_of(one.subtree);
      const Index above = tasks_.above(one.subtree);
      if (above != none && --waiting_[above] == 0) ready_.insert(above);
    }
  }

  void eliminate_subtree(Index subtree) {
    for (const Index front : tasks_.nodes_of(subtree)) {
      open(front);
      for (int strip = 0; strip < fronts_[front]->strips(); ++strip) assemble(front, strip);
      finish_assembly(front);
      fronts_[front]->eliminate();
      close(front, subtree);
    }
  }

  /// The delayed unknowns come first, so that each child's rows keep their order.
  void open(Index front) {
    const FrontTree& plan = tree_.fronts;
    int delayed = 0;
    for (const Index child : tasks_.children(front)) delayed += delayed_[child];
    // No analysis has foreseen this size.
    const double size = delayed + plan.pivots(front) + plan.boundary_size(front);
    const double bytes = size * size * sizeof(T) * (rule_.form == Form::lu ? 2 : 1);
    if (bytes >= surely_available) require_available(bytes);
    const auto list = [&](const std::vector<Index>& at, auto of_child) {
      std::vector<Index> all;
      all.reserve(delayed + plan.pivots(front) + plan.boundary_size(front));
      for (const Index child : tasks_.children(front)) {
        const Front& below = *fronts_[child];
        const auto first = std::invoke(of_child, below).begin() + below.eliminated();
        all.insert(all.end(), first, first + below.delayed());
      }
      all.insert(all.end(), at.begin() + plan.first_pivot[front],
                 at.begin() + plan.first_pivot[front + 1]);
      for (const Index position : plan.boundary[front]) all.push_back(at[position]);
      return all;
    };
    const int summed = front == tree_.kept ? 0 : delayed + plan.pivots(front);
    fronts_[front] = std::make_unique<Front>(
        list(tree_.row_at, &Front::rows),
        rule_.form == Form::lu ? list(plan.vertex_at, &Front::cols) : std::vector<Index>{}, summed,
        summed + tree_.open_boundary(front), rule_);
  }

  int inherited(Index front) const {
    return fronts_[front]->size() - tree_.fronts.pivots(front) - tree_.fronts.boundary_size(front);
  }

  void assemble(Index front, int strip) {
    const Range cols = fronts_[front]->clear(strip);
    const View<T> target = fronts_[front]->values();
    const int shift = inherited(front);
    int place = 0;
    for (const Index child : tasks_.children(front)) {
      const Front& below = *fronts_[child];
      const std::span<const Index> map = tree_.maps[child];
      const int delayed = below.delayed();
      const int size = below.size() - below.eliminated();
      const View<T> source =
          below.values().part(below.eliminated(), below.eliminated(), size, size);
      const auto add_column = [&](int j, int col) {
        const int first = rule_.form == Form::lu ? 0 : j;
        const T* __restrict from = &source(0, j);
        T* __restrict to = &target(0, col);
        for (int i = first; i < delayed; ++i) to[place + i] += from[i];
#pragma GCC unroll 4
        for (int i = std::max(first, delayed); i < size; ++i)
          to[shift + map[i - delayed]] += from[i];
      };
      for (int col = std::max(place, cols.begin); col < std::min(place + delayed, cols.end); ++col)
        add_column(col - place, col);
      for (int at = strip == 0 ? 0 : place_in(map, cols.begin - shift);
           at < std::ssize(map) && shift + map[at] < cols.end; ++at)
        add_column(delayed + at, shift + map[at]);
      place += delayed;
    }
  }

  void finish_assembly(Index index) {
    for (const Index child : tasks_.children(index)) fronts_[child].reset();
    const Front& front = *fronts_[index];
    const int shift = inherited(index);
    for (const auto [source, row, col] : tree_.entries[index]) {
      const int exponent = scaling_.row_exponents[front.rows()[shift + row]] +
                           scaling_.col_exponents[front.cols()[shift + col]];
      front.values()(shift + row, shift + col) +=
          for_tasks(times_power_of_two(matrix_.values[source], exponent));
    }
  }

  void close(Index index, Index subtree) {
    Front& front = *fronts_[index];
    delayed_[index] = front.delayed();
    result_.fronts[index] = front.take_factors();
    for (Panel<T>& panel : result_.fronts[index].panels) {
      if (keeps_values_) break;
      panel.lower_values.reset();
      panel.upper_values.reset();
    }
    const Index parent = tree_.fronts.parent[index];
    if (index == tree_.kept) keep(front);
    if (parent == none) return fronts_[index].reset();
    if (tasks_.subtree_of(parent) == subtree) return;
    const auto append = [&](std::vector<Index>& outer, const std::vector<Index>& all) {
      outer.insert(outer.end(), all.begin() + front.eliminated(), all.end());
    };
    append(result_.outer_rows[subtree], front.rows());
    if (rule_.form == Form::lu) append(result_.outer_cols[subtree], front.cols());
  }

  void keep(const Front& front) {
    const std::size_t size = front.size();
    result_.kept_front.resize(size * size);
    for (int j = 0; j < front.size(); ++j) {
      for (int i = rule_.form == Form::lu ? 0 : j; i < front.size(); ++i)
        result_.kept_front[i + j * size] = for_host(front.values()(i, j));
    }
    mirror_lower(result_.kept_front, size, rule_.form);
  }

  const DelayTree& tree_;
  const TaskTree& tasks_;
  const CsrMatrix<W>& matrix_;
  const Matching& scaling_;
  ThresholdRule rule_;
  bool keeps_values_;
  /// Each lives until its parent has taken it in.
  std::vector<std::unique_ptr<Front>> fronts_;
  std::vector<int> delayed_;
  std::vector<int> waiting_;  // By subtree: for how many below it.
  std::set<Index> ready_;
  std::vector<Progress> active_;
  double room_ = elements_at_once;
  DelayedElimination<W> result_;
};

}  // namespace

template <class W>
DelayedElimination<W> eliminate_with_delays(Runtime& runtime, const DelayTree& tree,
                                            const CsrMatrix<W>& matrix, const Matching& scaling,
                                            ThresholdRule rule, bool keeps_values) {
  const dense::blas::OneThread one_thread;
  return Eliminator<W>(tree, matrix, scaling, rule, keeps_values).run(runtime);
}

template <class W>
PivotOrder order_of(const DelayTree& tree, const DelayedElimination<W>& elimination, Form form) {
  PivotOrder order;
  const auto append = [&](const Index* rows, const Index* cols, Index count) {
    order.rows.insert(order.rows.end(), rows, rows + count);
    order.cols.insert(order.cols.end(), cols, cols + count);
  };
  for (Index front = 0; front < tree.fronts.size(); ++front) {
    const auto& [panels, d] = elimination.fronts[front];
    const auto first = static_cast<Index>(order.rows.size());
    for (const auto& panel : panels)
      append(panel.rows.data(), (form == Form::lu ? panel.cols : panel.rows).data(), panel.pivots);
    if (front == tree.kept) {
      const Index at = tree.fronts.first_pivot[front];
      append(&tree.row_at[at], &tree.fronts.vertex_at[at], tree.fronts.pivots(front));
    }
    order.counts.push_back(static_cast<Index>(order.rows.size()) - first);
    for (Index k = 0; has_d(form) && k < std::ssize(d) / 2; ++k) {
      if (!(d[2UL * k + 1] == ForTasks<W>{0})) order.seconds.push_back(first + k + 1);
    }
  }
  return order;
}

#define CONVOY_INSTANTIATE(W)                                                                 \
  template DelayedElimination<W> eliminate_with_delays(                                       \
      Runtime&, const DelayTree&, const CsrMatrix<W>&, const Matching&, ThresholdRule, bool); \
  template PivotOrder order_of(const DelayTree&, const DelayedElimination<W>&, Form)
CONVOY_FOR_EACH_WIDE(CONVOY_INSTANTIATE);

}  // namespace convoy::solver
