// Tells each operand's format, and decides what a file of bare numbers is.
#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "convoy/io/matrix_parts.hpp"
#include "edge_list.hpp"
#include "line_reader.hpp"
#include "npy_array.hpp"

namespace convoy::io {
namespace {

constexpr std::string_view zip_magic = "PK\x03\x04";

/// Without its banner, such a file would pass for a weighted edge list.
bool is_named_matrix_market(const ByteReader& file) {
  const std::string name = lower_case(file.path());
  return name.ends_with(".mtx") || name.ends_with(".mtx.gz");
}

bool is_bare_numbers(const ByteReader& file) {
  const std::string_view start = file.start();
  return !start.starts_with(npy_magic) && !start.starts_with(zip_magic) &&
         !looks_like_harwell_boeing(start) && !looks_like_matrix_market(start) &&
         !is_named_matrix_market(file) && !looks_like_smtx(start) && looks_like_number_rows(file);
}

MatrixStack stack_of(DenseMatrix<> matrix) {
  const auto dense = std::make_shared<DenseMatrix<>>(std::move(matrix));
  return {1, dense->rows, dense->cols, [dense](std::int64_t, std::int32_t row, std::int64_t col) {
            return dense->values[row + col * dense->rows];
          }};
}

/// Who reads: one process, on the cores of a runtime if it has one, or all of a runtime's ranks.
struct Readers {
  Runtime* runtime;
  Team team = {};
};

OperandPart part_of(StackFile file, const Team& team) {
  const auto take_rows = [take = std::move(file.take_rows), team,
                          rows = file.whole.rows](RowRange own) {
    return team.result_of([&] {
      if (own.begin < 0 || own.begin > own.end || own.end > rows)
        throw UsageError(fmt::format("rows {} up to {} are not among the matrix's {}", own.begin,
                                     own.end, rows));
      return take({own.begin, own.end});
    });
  };
  return {.matrix = {}, .stack = std::move(file.whole), .take_stack_rows = take_rows};
}

/// For one rank alone.
OperandPart part_of(const MatrixStack& whole, const Team& team) {
  const auto take_rows = [whole](Share own) {
    if (own.size() != whole.rows) throw UsageError("one rank alone must name all the rows");
    return whole;
  };
  return part_of(StackFile{whole, take_rows}, team);
}

OperandPart as_stack(Triplets matrix, const Readers& readers, const std::string& path) {
  if (matrix.is_complex)
    throw InputError(path + ": the entries are complex, and real ones are needed");
  if (readers.team.is_alone()) return part_of(stack_of(to_dense(matrix)), readers.team);
  const auto share = std::make_shared<const Triplets>(std::move(matrix));
  const auto take_rows = [share, runtime = readers.runtime](Share own) {
    const RowRange rows{static_cast<std::int32_t>(own.begin), static_cast<std::int32_t>(own.end)};
    return stack_of(take_dense_rows(*runtime, *share, rows));
  };
  const MatrixStack size{1, share->rows, share->cols};
  return part_of(StackFile{size, take_rows}, readers.team);
}

enum class Reading : std::uint8_t { stated, dense, dense_below_header, edges };

/// An operand, with the readings that its own content allows.
class Candidate {
 public:
  Candidate(const OperandFile& given, const Warn& warn, const GraphOptions& graph,
            const Readers& readers, const TextOptions& text)
      : given_(given),
        readers_(readers),
        values_(given.role == Role::stack ? Values::any : Values::finite) {
    ByteReader file(given.path, readers.runtime, text.encoding, readers.team);
    if (is_bare_numbers(file)) {
      rows_ = read_number_rows(file, warn, text);
      if (is_sparse()) edges_.emplace(rows_, graph.relabel);
      find_readings(graph, text.rows_are);
    } else if (graph.relabel && is_sparse()) {
      throw InputError(given.path +
                       ": only an edge list can be relabelled; this file states its size");
    } else if (given.role == Role::stack && file.start().starts_with(npy_magic)) {
      stated_ = part_of(read_npy_stack(file, false), readers.team);
    } else {
      Stored stored = read_stored(file, warn, values_, given.role == Role::system);
      const std::size_t count = stored.matrix.entries.size();
      stated_ = in_its_role(mirrored(std::move(stored), readers.team, given.path));
      if (given.role != Role::stack) stated_.run_ends.push_back(count);
    }
    readers.team.meet();
  }
  Candidate(const Candidate&) = delete;
  Candidate& operator=(const Candidate&) = delete;

  bool is_sparse() const { return given_.role == Role::sparse || given_.role == Role::system; }
  const std::string& path() const { return given_.path; }
  const std::optional<EdgeList>& edges() const { return edges_; }

  OperandSize size(Reading reading) const {
    if (reading == Reading::edges) return {edges_.value().size(), edges_.value().size(), true};
    if (reading != Reading::stated)
      return {rows_.whole_rows - header_rows(reading),
              static_cast<std::int64_t>(rows_.dense_width())};
    if (given_.role == Role::stack) return {stated_.stack.rows, stated_.stack.cols};
    return {stated_.matrix.rows, stated_.matrix.cols};
  }

  /// Blanks between numbers, of which the first two are whole, as edge lists usually come.
  bool looks_like_edges() const { return !rows_.is_table && edges_ && edges_->starts_with_ids(); }

  /// Few dense matrices of whole numbers are so long and narrow, with no two rows alike.
  bool is_surely_edges() const {
    return looks_like_edges() && edges_.value().flaw().empty() && rows_.whole_rows > 1000 &&
           rows_.columns.size() <= 4 && !edges_.value().repeats_an_edge();
  }

  /// For when no reading fits, so that the message is about what the file seems to be.
  Reading likeliest() const {
    if (looks_like_edges() && !is_told_dense_) return Reading::edges;
    if (readings.size() > 1 && readings.back() == Reading::edges) ask(true);
    return readings.front();
  }

  [[noreturn]] void ask(bool about_edges) const {
    if (!about_edges) {
      throw InputError(rows_.first_place +
                       ": this row could be a header or numbers; give --header or --no-header");
    }
    throw InputError(fmt::format(
        "{}: this could be a dense matrix of {} x {}, or an edge list; give --rows dense or {}",
        given_.path, rows_.whole_rows, rows_.columns.size(),
        edges_.value().needs_relabelling() ? "--relabel" : "--rows edges"));
  }

  void warn_of(Reading reading, const Warn& warn) const {
    if (!warn) return;
    if (reading != Reading::edges && rows_.dense_width() < rows_.columns.size())
      warn(given_.path + ": the words in its last column are left out");
    if (readings.size() == 1) return;
    if (reading == Reading::dense_below_header)
      warn(rows_.first_place + ": this row is taken as a header, since only then do the sizes fit");
    if (reading == Reading::edges && rows_.is_table)
      warn(given_.path + ": this is taken as an edge list, since only then do the sizes fit");
  }

  OperandPart take(Reading reading, const Numbering* numbering) {
    if (reading == Reading::stated) return std::move(stated_);
    if (reading == Reading::edges && !edges_.value().flaw().empty())
      throw InputError(edges_.value().flaw());
    if (reading != Reading::edges && given_.role == Role::stack && readers_.team.is_alone())
      return part_of(take_columns(reading), readers_.team);
    Triplets matrix = reading == Reading::edges ? edges_.value().matrix(numbering) : dense(reading);
    rows_ = {};
    return in_its_role(std::move(matrix));
  }

  std::vector<Reading> readings{Reading::stated};

 private:
  OperandPart in_its_role(Triplets matrix) const {
    if (given_.role == Role::stack) return as_stack(std::move(matrix), readers_, given_.path);
    return {std::move(matrix)};
  }

  static std::int64_t header_rows(Reading reading) {
    return reading == Reading::dense_below_header ? 1 : 0;
  }

  std::string dense_flaw() const {
    std::string flaw = rows_.too_wide;
    for (std::size_t column = 0; column < rows_.dense_width() && flaw.empty(); ++column)
      flaw = rows_.flaw_of(column, values_);
    return flaw;
  }

  void find_readings(const GraphOptions& graph, RowsAre told) {
    if (edges_ && told == RowsAre::unknown && edges_->starts_with_sizes()) {
      throw InputError(given_.path +
                       ": this could be Matrix Market without its banner; add the banner, or give "
                       "--rows edges or --rows dense");
    }
    if (told == RowsAre::unknown && graph.symmetrize) told = RowsAre::edges;
    is_told_dense_ = told == RowsAre::dense;
    const bool may_be_edges = edges_ && edges_->flaw().empty();
    const bool must_be_edges =
        edges_ && (graph.relabel || edges_->is_named() || rows_.whole_rows == 0 ||
                   (may_be_edges && told == RowsAre::edges));
    const std::string not_dense = must_be_edges ? "" : dense_flaw();
    readings.clear();
    if (!must_be_edges && not_dense.empty()) {
      readings.push_back(Reading::dense);
      if (rows_.may_have_header) readings.push_back(Reading::dense_below_header);
    }
    if (may_be_edges && (must_be_edges || !is_told_dense_)) readings.push_back(Reading::edges);
    if (readings.empty()) throw InputError(must_be_edges ? edges_->flaw() : not_dense);
  }

  OperandSize dense_size(Reading reading) const {
    if (rows_.may_be_one_column) {
      throw InputError(
          rows_.first_place +
          ": this comma could be a decimal mark; give --decimal comma or --decimal point");
    }
    const OperandSize shape = size(reading);
    if (shape.rows > max_rows) throw InputError(given_.path + ": it has too many rows");
    return shape;
  }

  /// As they lie, since a list of their entries would take twice their memory again.
  MatrixStack take_columns(Reading reading) {
    const OperandSize shape = dense_size(reading);
    const auto columns = std::make_shared<std::vector<NumberColumn>>(std::move(rows_.columns));
    rows_ = {};
    return {
        1, static_cast<std::int32_t>(shape.rows), static_cast<std::int32_t>(shape.cols),
        [columns, first = header_rows(reading)](std::int64_t, std::int32_t row, std::int32_t col) {
          return (*columns)[col].values[first + row];
        }};
  }

  Triplets dense(Reading reading) const {
    const OperandSize shape = dense_size(reading);
    Triplets matrix{
        static_cast<std::int32_t>(shape.rows), static_cast<std::int32_t>(shape.cols), {}};
    for (std::int64_t own = 0; std::cmp_less(own, rows_.rows()); ++own) {
      const std::int64_t row = rows_.first_row + own - header_rows(reading);
      for (std::int32_t col = 0; row >= 0 && col < matrix.cols; ++col) {
        const double value = rows_.columns[col].values[own];
        if (value != 0) add_entry(matrix, row, col, value);
      }
    }
    return matrix;
  }

  const OperandFile& given_;
  Readers readers_;
  Values values_;
  OperandPart stated_;
  NumberRows rows_;
  std::optional<EdgeList> edges_;
  bool is_told_dense_ = false;
};

using Candidates = std::deque<Candidate>;
using Readings = std::vector<Reading>;
using Fit = std::function<bool(std::span<const OperandSize>)>;

/// Every choice of a reading for each operand with which their sizes fit.
std::vector<Readings> fitting_readings(const Candidates& candidates, const Fit& fit) {
  std::vector<Readings> choices(1);
  for (const Candidate& candidate : candidates) {
    for (const Readings& earlier : std::exchange(choices, {})) {
      for (const Reading reading : candidate.readings)
        choices.emplace_back(earlier).push_back(reading);
    }
  }
  std::erase_if(choices, [&](const Readings& choice) {
    std::vector<OperandSize> sizes;
    for (const Candidate& candidate : candidates)
      sizes.push_back(candidate.size(choice[sizes.size()]));
    return !fit(sizes);
  });
  return choices;
}

Readings settle(const Candidates& candidates, const Fit& fit, const Warn& warn) {
  std::vector<Readings> choices = fitting_readings(candidates, fit);
  if (choices.empty()) {
    Readings likeliest;
    for (const Candidate& candidate : candidates) likeliest.push_back(candidate.likeliest());
    return likeliest;
  }
  for (std::size_t at = 0; at < candidates.size(); ++at) {
    const auto differs = [&](const Readings& choice) { return choice[at] != choices[0][at]; };
    const auto has_edges = [&](const Readings& choice) { return choice[at] == Reading::edges; };
    if (std::ranges::none_of(choices, differs)) continue;
    const bool about_edges = std::ranges::any_of(choices, has_edges);
    if (!about_edges || !candidates[at].is_surely_edges()) candidates[at].ask(about_edges);
    std::erase_if(choices, std::not_fn(has_edges));
  }
  for (std::size_t at = 0; at < candidates.size(); ++at)
    candidates[at].warn_of(choices[0][at], warn);
  return choices[0];
}

std::vector<OperandPart> take_all(Candidates& candidates, const Readings& readings,
                                  const GraphOptions& graph, const Team& team) {
  std::optional<Numbering> numbering;
  if (graph.relabel) {
    std::vector<std::int64_t> ids;
    for (const Candidate& candidate : candidates) {
      if (const auto& edges = candidate.edges()) edges->add_ids_to(ids);
    }
    numbering.emplace(team, std::move(ids));
  }
  std::vector<OperandPart> parts;
  for (Candidate& candidate : candidates) {
    OperandPart& part = parts.emplace_back(
        candidate.take(readings[parts.size()], numbering ? &*numbering : nullptr));
    if (graph.symmetrize && candidate.is_sparse()) {
      part.run_ends.push_back(part.matrix.entries.size());
      symmetrize(part.matrix, team, candidate.path());
    }
    part.entries = team.sum(std::ssize(part.matrix.entries));
  }
  return parts;
}

std::vector<OperandPart> read_all(const std::vector<OperandFile>& files, const Fit& fit,
                                  const Warn& warn, const GraphOptions& graph,
                                  const Readers& readers, const TextOptions& text) {
  Candidates candidates;
  for (const OperandFile& file : files) candidates.emplace_back(file, warn, graph, readers, text);
  return take_all(candidates, settle(candidates, fit, warn), graph, readers.team);
}

Triplets read_one(const std::string& path, const Warn& warn, const GraphOptions& graph,
                  const Readers& readers, const TextOptions& text) {
  const OperandFile file{path};
  Candidates alone;
  const Candidate& candidate = alone.emplace_back(file, warn, graph, readers, text);
  // With no operation to fit, what looks like an edge list is one unless it is square.
  const auto fit = [&](std::span<const OperandSize> sizes) {
    return sizes[0].rows == sizes[0].cols || !candidate.looks_like_edges();
  };
  return std::move(take_all(alone, settle(alone, fit, warn), graph, readers.team)[0].matrix);
}

}  // namespace

Stored read_stored(ByteReader& file, const Warn& warn, Values values, bool wants_right_hand_sides) {
  const std::string_view start = file.start();
  if (start.starts_with(npy_magic)) return {read_npy(file)};
  if (start.starts_with(zip_magic)) return {read_npz(file)};
  if (looks_like_harwell_boeing(start))
    return read_harwell_boeing(file, warn, wants_right_hand_sides);
  if (!looks_like_matrix_market(start) && !is_named_matrix_market(file) && looks_like_smtx(start))
    return {read_smtx(file)};
  return read_matrix_market(file, warn, values);
}

std::vector<Operand> read_operands(const std::vector<OperandFile>& files, const Fit& fit,
                                   const Warn& warn, const GraphOptions& graph, Runtime* runtime,
                                   const TextOptions& text) {
  std::vector<Operand> operands;
  for (OperandPart& whole : read_all(files, fit, warn, graph, {runtime}, text))
    operands.push_back({std::move(whole.matrix), std::move(whole.stack)});
  return operands;
}

std::vector<OperandPart> read_operand_parts(Runtime& runtime, const std::vector<OperandFile>& files,
                                            const Fit& fit, const Warn& warn,
                                            const GraphOptions& graph, const TextOptions& text) {
  const Team team(&runtime);
  return team.result_of([&] { return read_all(files, fit, warn, graph, {&runtime, team}, text); });
}

Triplets read_matrix(const std::string& path, const Warn& warn, const GraphOptions& options,
                     Runtime* runtime, const TextOptions& text) {
  return read_one(path, warn, options, {runtime}, text);
}

template <class T>
CsrMatrix<T> read_row_block(Runtime& runtime, const std::string& path, const Warn& warn,
                            const GraphOptions& graph, const TextOptions& text) {
  const Team team(&runtime);
  return team.result_of([&] {
    Triplets share = read_one(path, warn, graph, {&runtime, team}, text);
    const RowRange own = even_share(share.rows, team.rank(), team.size());
    return take_csr_rows<T>(runtime, std::move(share), own);
  });
}

template CsrMatrix<double> read_row_block(Runtime&, const std::string&, const Warn&,
                                          const GraphOptions&, const TextOptions&);
template CsrMatrix<std::complex<double>> read_row_block(Runtime&, const std::string&, const Warn&,
                                                        const GraphOptions&, const TextOptions&);

MatrixStack read_matrix_stack(const std::string& path, const Warn& warn) {
  return read_operands({{path, Role::stack}}, [](auto) { return true; }, warn)[0].stack;
}

}  // namespace convoy::io
