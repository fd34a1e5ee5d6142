#include <algorithm>
#include <numeric>

#include "codelets/kind_cases.hpp"
#include "convoy/tree.hpp"
#include "frontal/solve_kinds.hpp"

namespace convoy::testing {
namespace {

using namespace frontal;

/// Makes a triangle of random entries well conditioned.
double boost_for(int size) { return 4.0 + 2 * size; }

template <class T>
class Cases {
 public:
  Cases(Bench& bench, Form form) : bench_(bench), form_(form) {}

  /// Two fronts of `p` and `b`, under one of `p + b` pivots or under a merge front. That has a root
  /// above it, and all are one subtree.
  void add_small_fronts(int p, int b, bool has_merge_front, int systems) {
    const Fronts fronts{{p, b}, {p, b}, {has_merge_front ? 0 : p + b, b + 1}, {b + 1, 0}};
    const TaskTree tree(bench_.runtime(), std::vector{2, 2, 3, -1}, {[](int) { return Cost{}; }});
    std::vector<int> maps;
    for (int front = 0; front < 3; ++front) {
      const SmallFront parent = fronts[tree.parent(front)];
      std::ranges::copy(sample(fronts[front].boundary, parent.pivots + parent.boundary),
                        std::back_inserter(maps));
    }
    const std::vector<SmallRow> child_maps(maps.begin(), maps.end());
    std::vector<int> places;
    std::vector<T> values;
    std::vector<T> factors;
    std::vector<int> swaps;
    std::vector<int> entries;
    std::vector<T> pivots;
    for (const SmallFront front : fronts) {
      entries.push_back(add_entries(front, places, values));
      std::vector<T> own = bench_.numbers<T>(front.elements(form_), 1.0 / (p + b));
      for (int k = 0; k < front.pivots; ++k) {
        own[k * (front.pivots + front.boundary + 1)] = 2;
        swaps.push_back(static_cast<int>(bench_.random()() % (front.pivots - k)));
      }
      std::ranges::copy(own, std::back_inserter(factors));
      std::ranges::copy(d_values(front.pivots), std::back_inserter(pivots));
    }

    const auto layout = [&](auto columns) { return TreeLayout(tree, columns); };
    const TreeLayout by_pivots = layout([&](int at) { return fronts[at].pivots; });
    const TreeLayout by_boundary = layout([&](int at) { return fronts[at].boundary; });
    const TreeLayout by_children =
        layout([&](int at) { return std::array{0, 0, 2 * b, b + 1}[at]; });
    const TreeLayout by_entries = layout([&](int at) { return entries[at]; });
    const TreeLayout by_factors = layout([&](int at) { return fronts[at].elements(form_); });
    const auto views = [&]<class E>(const TreeLayout& by, const std::vector<E>& items) {
      const int cols = by.columns(0);
      return Shared<E>{by, bench_.piece<E>({std::ssize(items) / cols, cols}, items)};
    };
    const auto pass = [&](TreeOrder order, auto shape) { return TreePass(tree, order, {shape}); };
    if (form_ == Form::cholesky) swaps.clear();

    const Shared<T> made = views(by_factors, factors);
    ignore_upper(made.piece, fronts);
    submit_tree<FactorFront<T>>(
        pass(TreeOrder::children_first,
             [&](int at) { return Shape{fronts[at].boundary, fronts[at].boundary}; }),
        std::tuple((p + b + 1) * (b + 4), Rule{form_, 1e-3}), views(by_children, child_maps),
        views(by_entries, places), views(by_entries, values), made, views(by_pivots, swaps),
        views(by_pivots, pivots));

    const auto x = [&] {
      return views(by_pivots, bench_.numbers<T>(systems * by_pivots.columns(0), 1));
    };
    for (const bool is_transposed : {false, true}) {
      submit_sweep<ForwardFront<T>>(
          systems,
          pass(TreeOrder::children_first,
               [&](int at) { return Shape{systems, fronts[at].boundary}; }),
          std::tuple(Sweep{form_, Direction::forward, is_transposed}),
          views(by_children, child_maps), views(by_factors, factors), views(by_pivots, swaps), x());
      submit_sweep<BackwardFront<T>>(
          systems,
          pass(TreeOrder::parents_first,
               [&](int at) {
                 return Shape{systems, (at < 2 ? 0 : fronts[at].pivots) + fronts[at].boundary};
               }),
          std::tuple(Sweep{form_, Direction::backward, is_transposed}), views(by_boundary, maps),
          views(by_factors, factors), views(by_pivots, swaps), views(by_pivots, pivots), x());
      if (form_ != Form::lu) break;
    }
  }

  /// Of `width`, with pivots from row `first` of `rows`. The large elements are in its last rows.
  void add_lu_panel(int rows, int width, int first) {
    const auto tall = [&] { return bench_.matrix<T>(rows, width, boost_for(width), rows - width); };
    bench_.submit<FactorPanel<T>>(tall(), swaps(width, width), d(width), Range{first, rows}, 1e-3);
    for (const int doubt : {0, 1}) {
      bench_.submit<RedoPanel<T>>(tall(), list({0, doubt}), matrix(rows, width),
                                  swaps(width, width), d(width), first, 1e-3);
    }
    const int below = rows - first - width;
    if (below == 0) return;
    std::vector<T> values = panel_values(rows, width, first);
    values.back() = 100;
    bench_.submit<SolveColumn<T>>(bench_.piece<T>({rows, width}, values),
                                  list(std::vector<int>(SolveColumn<T>::strips(below), 7)), first);
  }

  void add_symmetric_panel(int width) {
    std::vector<int> places;
    std::vector<T> values;
    add_entries({width, 0}, places, values);
    std::vector<T> diagonal(width * width);
    for (std::size_t at = 0; at < places.size(); ++at) diagonal[places[at]] = values[at];
    bench_.submit<FactorSymmetric<T>>(lower_of(bench_.piece<T>({width, width}, diagonal), width),
                                      swaps(width, width), d(width),
                                      dense::ldl_work_columns * width, Rule{form_, 1e-3});
  }

  void add_diagonal_solves(int rows, int width, int first, int systems, Direction direction) {
    for (const bool is_transposed : {false, true}) {
      submit_for<SolveDiagonal<T>>(systems, bench_, panel(rows, width, first), first,
                                   swaps(width, rows - first), matrix(systems, rows), first,
                                   Sweep{form_, direction, is_transposed});
    }
  }

  /// Over two panels, of `width` and of 5.
  void add_updates(int rows, int width, int cols) {
    const auto panels = [&](int least) {
      return std::vector{matrix(least + 5, width), matrix(least, 5)};
    };
    if (form_ == Form::lu) {
      bench_.submit<UpdateTile<T>>(panels(rows + 1), std::vector{matrix(width + 9, cols)},
                                   matrix(rows, cols), Update{1, width + 7, Op::plain});
      return;
    }
    bench_.submit<UpdateTile<T>>(panels(rows), panels(rows + 2), lower_of(matrix(rows, rows), rows),
                                 Update{0, 2, mirror(form_), Wanted::lower});
  }

  /// Such a panel, and a column of `cols`.
  void add_panel_kinds(int rows, int width, int first, int cols) {
    add_updates(rows, width, cols);
    bench_.submit<SolveTile<T>>(panel(rows, width, first), swaps(width, width), d(width),
                                matrix(rows, width), first, form_);
    if (form_ == Form::lu) {
      add_lu_panel(rows, width, first);
      if (first + width < rows)
        bench_.submit<UpdateColumn<T>>(panel(rows, width, first), matrix(rows, cols), first);
      // Half of these pivots are raised.
      bench_.submit<FactorPanel<T>>(bench_.piece<T>({2, 2}, {T{-0.25}, T{0}, T{1}, T{2}}),
                                    swaps(2, 2), d(2), Range{0, 2}, 0.5);
      bench_.submit<SolveRows<T>>(panel(rows, width, first), swaps(width, rows - first),
                                  matrix(rows, cols), first);
    } else {
      add_symmetric_panel(width);
    }
    if (has_d(form_))
      bench_.submit<WeighRows<T>>(matrix(rows, width), d(width), matrix(rows - first, width), first,
                                  form_);
    const int size = rows + cols;
    const Piece<int> shared = map(size / 2 + 1, size);
    const int entries = (rows * cols + 2) / 3;
    std::vector sources{matrix(size / 2 + 1, size / 2 + 1), matrix(size, cols)};
    std::vector row_maps{shared, map(size, size)};
    std::vector col_maps{shared, map(cols, cols + 1)};
    for (int more = 0; first == 5 && more < Assemble<T>::sources_at_once; ++more) {
      sources.push_back(matrix(2, 1));
      row_maps.push_back(list({more + 9, more + 110}));
      col_maps.push_back(list({more + 2}));
    }
    bench_.submit<Assemble<T>>(matrix(rows, cols), Corner{first, 1}, map(entries, rows * cols),
                               matrix(entries, 1), sources, row_maps, col_maps, form_);
  }

  void add_vector_kinds(int rows, int width, int first, int systems) {
    const std::vector sources{matrix(systems, rows / 2), matrix(systems, rows)};
    const std::vector maps{map(rows / 2, rows), map(rows, rows)};
    bench_.submit<AddUpdates<T>>(matrix(systems, width), sources, maps);
    bench_.submit<StartUpdate<T>>(matrix(systems, width), first, sources, maps);
    bench_.submit<GatherBoundary<T>>(matrix(systems, rows), map(rows, rows + 10),
                                     parent(systems, rows));
    bench_.submit<TurnBack<T>>(d(width), matrix(systems, rows), first, form_);
    const Range own{first, first + width};
    const Range others{0, first};
    for (const Direction direction : {Direction::forward, Direction::backward}) {
      add_diagonal_solves(rows, width, first, systems, direction);
      const bool is_forward = direction == Direction::forward;
      submit_for<UpdateUnknowns<T>>(systems, bench_, matrix(rows, width), matrix(systems, rows),
                                    is_forward ? Product{own, others, Op::transposed, others}
                                               : Product{others, others, Op::plain, own});
      const std::vector in_a_row{matrix(first, width), matrix(first, 3)};
      if (is_forward) {
        submit_for<UpdateVector<T>>(systems, bench_, std::vector{matrix(systems, width + 5)},
                                    in_a_row, matrix(systems, first),
                                    Coupling{Op::transposed, 1, 2, 0});
      } else {
        submit_for<UpdateVector<T>>(
            systems, bench_, std::vector{matrix(systems, first), matrix(systems, 7)},
            std::vector{in_a_row[0], in_a_row[1], matrix(7, width), matrix(7, 3)},
            matrix(systems, width + 5), Coupling{Op::plain, 2, 0, 1});
      }
    }
  }

 private:
  using Fronts = std::vector<SmallFront>;

  /// The piece of a tree's one subtree.
  template <class E>
  struct Shared {
    TreeLayout layout;
    Piece<E> piece;

    auto views() const {
      return layout.views([this](int) { return piece; });
    }
  };

  template <class Kind, class Rest, class... Es>
  void submit_tree(const TreePass& pass, Rest rest, const Shared<Es>&... shared) {
    bench_.submit_by(Kind::name, [=] {
      std::apply([&](auto... values) { for_tree<Kind>(pass, shared.views()..., values...); }, rest);
    });
  }

  template <class Kind, class... Arguments>
  void submit_sweep(int systems, const Arguments&... arguments) {
    if (systems == 1) return submit_tree<OfOne<Kind>>(arguments...);
    submit_tree<Kind>(arguments...);
  }

  Piece<T> matrix(int rows, int cols) { return bench_.matrix<T>(rows, cols); }
  Piece<int> list(const std::vector<int>& items) {
    return bench_.piece<int>({std::ssize(items)}, items);
  }
  Piece<int> map(int count, int limit) { return list(sample(count, limit)); }

  std::vector<int> sample(int count, int limit) {
    std::vector<int> all(limit);
    std::iota(all.begin(), all.end(), 0);
    std::vector<int> chosen;
    std::ranges::sample(all, std::back_inserter(chosen), count, bench_.random());
    return chosen;
  }

  /// Its triangles are well conditioned, with ones on the diagonal or without.
  std::vector<T> panel_values(int rows, int width, int first) {
    std::vector<T> values = bench_.numbers<T>(rows * width, 1.0 / width);
    for (int j = 0; j < width; ++j) values[first + j + j * rows] += 2;
    return values;
  }
  Piece<T> panel(int rows, int width, int first) {
    return bench_.piece<T>({rows, width}, panel_values(rows, width, first));
  }

  Piece<int> swaps(int count, int rows) {
    std::vector<int> distances(form_ == Form::cholesky ? 0 : count);
    for (int k = 0; k < std::ssize(distances); ++k)
      distances[k] = static_cast<int>(bench_.random()() % (rows - k));
    return list(distances);
  }

  /// For LDLᵀ, a 2 x 2 pivot and a single one in turn.
  std::vector<T> d_values(int count) {
    const int rows = has_d(form_) ? 2 : 1;
    std::vector<T> values = bench_.numbers<T>(rows * count, 1);
    for (int k = 0; k < count; ++k) {
      values[rows * k] = dense::real_part(values[rows * k]) + 3;
      if (rows == 2 && (k % 3 != 0 || k + 1 == count)) values[2 * k + 1] = 0;
    }
    return values;
  }
  Piece<T> d(int count) { return bench_.piece<T>({has_d(form_) ? 2 : 1, count}, d_values(count)); }

  std::vector<Piece<T>> parent(int systems, int size) {
    return {matrix(systems, 3), matrix(systems, size), matrix(systems, 7)};
  }

  /// Large entries off the diagonal force swaps and 2 x 2 pivots, and leave no close choice.
  /// Returns their number.
  int add_entries(SmallFront front, std::vector<int>& places, std::vector<T>& values) {
    const int p = front.pivots;
    const int size = p + front.boundary;
    const std::size_t before = places.size();
    for (int at = 0; at < front.elements(form_); ++at) {
      const int row = at % size;
      const int col = at / size;
      const bool is_paired = form_ != Form::cholesky && col % 4 % 2 == 0 && col / 4 * 4 + 2 < p;
      const bool is_pivot = col < p && row == (is_paired ? col ^ 2 : col);
      if ((form_ != Form::lu && row < col) || (!is_pivot && bench_.random()() % 3 != 0)) continue;
      places.push_back(at);
      values.push_back(bench_.numbers<T>(1, 1)[0] +
                       T(static_cast<dense::Real<T>>(is_pivot ? 4 * boost_for(size) : 0)));
    }
    return static_cast<int>(places.size() - before);
  }

  Piece<T> lower_of(Piece<T> square, int side) {
    if (form_ != Form::lu)
      bench_.ignore(square.id(), [side](int at) { return at % side < at / side; });
    return square;
  }

  void ignore_upper(Piece<T> factors, const Fronts& fronts) {
    if (form_ == Form::lu) return;
    bench_.ignore(factors.id(), [fronts, form = form_](int at) {
      auto front = fronts.begin();
      for (; at >= front->elements(form); ++front) at -= front->elements(form);
      const int rows = front->pivots + front->boundary;
      return at % rows < at / rows;
    });
  }

  Bench& bench_;
  Form form_;
};

// Sizes lie on both sides of a step of 16, a warp, and tiles of 64 and 128.
template <class T>
void add_cases(Bench& bench, bool all_sizes) {
  for (const Form form : {Form::lu, Form::cholesky, Form::ldlt, Form::ldlh}) {
    if (form == Form::ldlt && !dense::is_complex<T>) continue;
    Cases<T> cases(bench, form);
    cases.add_small_fronts(5, 13, false, 1);
    if (form == Form::lu) cases.add_small_fronts(3, 2, false, 2);
    cases.add_panel_kinds(71, 37, 33, 33);
    if (form == Form::lu || form == Form::ldlh) {
      cases.add_vector_kinds(71, 37, 34, 1);
      cases.add_vector_kinds(51, 17, 34, 2);
    }
    if (!all_sizes) continue;
    cases.add_small_fronts(1, 1, false, 3);
    cases.add_small_fronts(17, 65, true, 8);
    cases.add_small_fronts(9, 38, false, 1);
    cases.add_panel_kinds(1, 1, 0, 1);
    cases.add_panel_kinds(150, 70, 5, form == Form::lu ? 131 : 32);
    cases.add_vector_kinds(140, 33, 70, form == Form::lu ? 65 : 3);
  }
  // Sums so long that warps share them, and more unknowns than one block moves.
  if (all_sizes) Cases<T>(bench, Form::lu).add_vector_kinds(2100, 5, 2050, 1);
}

}  // namespace

void add_frontal_cases(Bench& bench) {
  add_cases<double>(bench, true);
  add_cases<float>(bench, false);
  add_cases<dense::Complex<float>>(bench, false);
  add_cases<dense::Complex<double>>(bench, false);
}

void add_large_frontal_cases(Bench& bench) {
  Cases<double>(bench, Form::lu).add_lu_panel(560, 96, 3);
  Cases<dense::Complex<float>>(bench, Form::lu).add_lu_panel(300, 20, 1);
  for (const Form form : {Form::cholesky, Form::ldlh})
    Cases<double>(bench, form).add_symmetric_panel(275);
  for (const Direction direction : {Direction::forward, Direction::backward})
    Cases<double>(bench, Form::lu).add_diagonal_solves(301, 300, 1, 1, direction);
}

}  // namespace convoy::testing
