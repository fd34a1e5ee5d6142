#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "chain.hpp"
#include "earlier_model.hpp"
#include "inlined_xxhash.hpp"
#include "model_file.hpp"

namespace convoy {
namespace {

using namespace lda;

/// The topics are too mixed before this to say anything of α.
constexpr int sweeps_before_learning = 20;

ChainOptions chain_options(DocumentsView documents, const TopicOptions& options) {
  if (options.topics < 1 || options.topics > max_topics)
    throw InputError(
        fmt::format("{} topics were asked for; there can be 1 to {}", options.topics, max_topics));
  const double alpha = options.alpha.value_or(std::min(0.1, 50.0 / options.topics));
  if (!is_sound_prior(alpha) || !is_sound_prior(options.beta))
    throw InputError(
        fmt::format("alpha is {} and beta {}; each must be from 1e-9 to 1e6", alpha, options.beta));
  if (options.sweeps < 0 || options.samples < 1)
    throw InputError(
        fmt::format("{} sweeps and {} samples were asked for", options.sweeps, options.samples));
  if (documents.cols < 1) throw InputError("the corpus has no words");
  return {std::vector(options.topics, alpha), options.beta, options.seed, options.sampler};
}

/// Collective. A sum of hashes, so that it does not depend on the ranks. `first_row` is the number
/// of this rank's first, and rows outside `own` are left out.
template <class Value>
std::uint64_t fingerprint(Runtime& runtime, CsrView<Value> matrix, std::int64_t first_row,
                          RowRange own) {
  std::uint64_t sum = 0;
  for (std::int32_t row = own.begin; row < own.end; ++row) {
    const std::int64_t start = matrix.row_starts[row];
    const std::int64_t length = matrix.row_starts[row + 1] - start;
    const std::uint64_t hash =
        XXH64(matrix.columns.data() + start, length * sizeof(std::int32_t), first_row + row);
    sum += XXH64(matrix.values.data() + start, length * sizeof(Value), hash);
  }
  const std::vector<std::uint64_t> all = join_over_ranks<std::uint64_t>(runtime, {&sum, 1});
  return std::reduce(all.begin(), all.end());
}

io::detail::Sections empty_checkpoint() { return {"Convoy topic checkpoint", file_version}; }

constexpr const char* topics_section = "topics";

io::detail::Sections read_checkpoint(const std::string& path) {
  io::detail::Sections file = empty_checkpoint();
  file.read(path, {counts_section, topics_section});
  return file;
}

/// Whether those words have as many tokens in the sum of so many samples as the corpus gives them.
bool has_same_words(const Counts& sum, RowRange words, std::int64_t samples,
                    const Offsets& tokens) {
  for (std::int32_t word = words.begin; word < words.end; ++word) {
    if (std::reduce(sum.values.begin() + sum.row_starts[word],
                    sum.values.begin() + sum.row_starts[word + 1]) != samples * tokens[word])
      return false;
  }
  return true;
}

TopicModel gathered(Runtime& runtime, DistributedTopicModel model) {
  return runtime.ranks() == 1 ? std::move(model.part) : model.gather(runtime);
}

/// The trainer's memory is free again before the coherence takes its own.
template <class... Earlier>
DistributedTopicModel run_to_end(Runtime& runtime, DocumentsView documents,
                                 const TopicOptions& options, const Earlier&... earlier) {
  DistributedTopicModel model = [&] {
    TopicTrainer trainer(runtime, documents, options, earlier...);
    while (trainer.sweeps_done() < options.sweeps) trainer.sweep();
    return trainer.distributed_model();
  }();
  model.part.coherence = topic_coherence(runtime, model, documents);
  return model;
}

}  // namespace

struct TopicTrainer::State {
  State(Runtime& its_runtime, DocumentsView its_documents, const TopicOptions& its_options,
        const ChainOptions& of_chain)
      : runtime(its_runtime),
        documents(its_documents),
        options(its_options),
        first_alpha(of_chain.alpha.front()),
        first_alphas(std::reduce(of_chain.alpha.begin(), of_chain.alpha.end())),
        chain(runtime, documents, of_chain) {
    if (chain.corpus_totals().tokens == 0) throw InputError("the corpus has no tokens");
    sum = no_counts();
    documents_of_length = documents_of_each_length(runtime, chain.corpus_totals());
  }

  /// The samples lie within the last quarter of the sweeps, and the last sweep is one.
  bool is_sampled(int sweep) const {
    const int samples = std::clamp(options.sweeps / 4, 1, options.samples);
    const int spacing = std::clamp(options.sweeps / (4 * samples), 1, 10);
    const int left = options.sweeps - sweep;
    return left >= 0 && left % spacing == 0 && left / spacing < samples;
  }

  Counts no_counts() const {
    return {documents.cols, options.topics, Offsets(documents.cols + 1UL), {}, {}};
  }

  /// One step of Minka's fixed point.
  void learn_alpha() {
    std::vector<double> alpha = chain.sum_documents(Statistic::digamma);
    const double all = std::accumulate(chain.alpha().begin(), chain.alpha().end(), 0.0);
    double of_lengths = 0;
    double digammas = 0;
    std::int64_t reached = 0;
    for (const auto& [length, count] : documents_of_length) {
      for (; reached < length; ++reached) digammas += 1 / (all + static_cast<double>(reached));
      of_lengths += static_cast<double>(count) * digammas;
    }
    const double wanted = std::accumulate(alpha.begin(), alpha.end(), 0.0) / of_lengths;
    const double factor = std::min(1.0, largest_learnt_alphas / wanted) / of_lengths;
    for (double& value : alpha) value = std::max(value * factor, 1e-5);
    chain.set_alpha(std::move(alpha));
  }

  /// What a checkpoint must agree on.
  std::map<std::string, std::string> identity() const {
    const CorpusTotals& totals = chain.corpus_totals();
    std::string corpus =
        fmt::format("{} tokens, hash {:x}", totals.tokens,
                    fingerprint(runtime, documents, totals.first_document, {0, documents.rows}));
    if (earlier)
      corpus += fmt::format(
          " after a model of hash {:x}",
          fingerprint<std::int64_t>(runtime, earlier->counts, 0, chain.word_counts().kept_words()));
    return {{"corpus", corpus},
            {"number of topics", fmt::format("{}", options.topics)},
            {"first alpha", fmt::format("{}", first_alpha)},
            {"first beta", fmt::format("{}", options.beta)},
            {"learning of alpha", options.learns_alpha ? "on" : "off"},
            {"seed", fmt::format("{}", options.seed)}};
  }

  Runtime& runtime;
  DocumentsView documents;
  TopicOptions options;
  double first_alpha;
  double first_alphas;  // Their sum.
  Chain chain;
  std::map<std::int64_t, std::int64_t> documents_of_length;
  Counts sum;                         // Of the words that this rank keeps.
  std::vector<std::int32_t> sampled;  // The sweeps in the sum.
  std::optional<TopicModel> earlier;  // With the words that this rank keeps.
  std::unique_ptr<Documents> known;   // The documents, if that model's cut words had to go.
  Offsets earlier_totals;             // Of one sample.
};

TopicTrainer::TopicTrainer(Runtime& runtime, DocumentsView documents, const TopicOptions& options) {
  const Phase phase = runtime.phase("lay out tokens");
  ChainOptions of_chain;
  runtime.together([&] { of_chain = chain_options(documents, options); });
  state_ = std::make_unique<State>(runtime, documents, options, of_chain);
}

TopicTrainer::TopicTrainer(Runtime& runtime, DocumentsView documents, const TopicOptions& options,
                           const DistributedTopicModel& earlier) {
  const Phase phase = runtime.phase("lay out tokens");
  const TopicModel& part = earlier.part;
  TopicOptions own = options;
  ChainOptions of_chain;
  DistributedTopicModel one_sample;
  runtime.together([&] {
    check_model(part);
    own.topics = part.topics();
    own.alpha = part.alpha.front();
    own.beta = part.beta;
    of_chain = chain_options(documents, own);
    of_chain.alpha = part.alpha;
    one_sample.part = {part.alpha, part.beta, with_samples(part.counts, part.samples, 1)};
  });
  const ModelRows rows(runtime, one_sample);
  rows.check(documents);
  of_chain.earlier = &rows;
  auto known = std::make_unique<Documents>();
  if (!part.cut_words.empty()) {
    *known = documents.copy();
    io::drop_words(*known, part.cut_words);
    documents = *known;
  }
  state_ = std::make_unique<State>(runtime, documents, own, of_chain);
  state_->known = std::move(known);
  state_->earlier = with_rows(runtime, earlier, state_->chain.word_counts().kept_words());
  state_->earlier_totals = rows.topic_totals();
}

TopicTrainer::~TopicTrainer() = default;
TopicTrainer::TopicTrainer(TopicTrainer&&) noexcept = default;
TopicTrainer& TopicTrainer::operator=(TopicTrainer&&) noexcept = default;

int TopicTrainer::sweeps_done() const { return state_->chain.sweeps_done(); }
std::int64_t TopicTrainer::tokens() const { return state_->chain.corpus_totals().tokens; }
std::vector<std::uint16_t> TopicTrainer::assignments() { return state_->chain.assignments(); }

void TopicTrainer::sweep() {
  const Phase phase = state_->runtime.phase("sweep");
  submit_sweep();
  state_->runtime.wait();
}

void TopicTrainer::submit_sweep() {
  state_->chain.submit_sweep();
  if (state_->options.learns_alpha && sweeps_done() >= sweeps_before_learning)
    state_->learn_alpha();
  if (!state_->is_sampled(sweeps_done())) return;
  state_->chain.word_counts().add_to(state_->sum);
  state_->sampled.push_back(sweeps_done());
}

double TopicTrainer::log_likelihood() {
  Chain& chain = state_->chain;
  const auto total = [](const std::vector<double>& terms) {
    return std::accumulate(terms.begin(), terms.end(), 0.0);
  };
  const auto rising = [](double prior, std::int64_t count) {
    return static_cast<double>(statistic_of(Statistic::log_gamma, prior, count)) * statistic_unit;
  };
  double sum = total(chain.sum_documents(Statistic::log_gamma));
  sum += total(chain.sum_words());
  const double alphas = total(chain.alpha());
  for (const auto& [length, count] : state_->documents_of_length)
    sum -= static_cast<double>(count) * rising(alphas, length);
  for (const std::int64_t count : chain.totals())
    sum -= rising(state_->options.beta * state_->documents.cols, count);
  for (const std::int64_t count : state_->earlier_totals)
    sum += rising(state_->options.beta * state_->documents.cols, count);
  return sum / static_cast<double>(tokens());
}

DistributedTopicModel TopicTrainer::distributed_model() {
  DistributedTopicModel model;
  state_->runtime.together([&] {
    model.part = {state_->chain.alpha(), state_->options.beta, state_->sum,
                  std::max(static_cast<int>(state_->sampled.size()), 1)};
  });
  if (state_->sampled.empty()) state_->chain.word_counts().add_to(model.part.counts);
  if (state_->earlier) state_->runtime.together([&] { add_earlier(*state_->earlier, model.part); });
  return model;
}

TopicModel TopicTrainer::model() { return gathered(state_->runtime, distributed_model()); }

void TopicTrainer::save_checkpoint(const std::string& path, const io::TextRules& rules) {
  Runtime& runtime = state_->runtime;
  const std::vector<Topic> topics = assignments();
  const auto identity = state_->identity();
  DistributedTopicModel so_far;
  runtime.together([&] {
    so_far.part = {state_->chain.alpha(), state_->options.beta, state_->sum};
    so_far.part.rules = rules;
  });
  const ModelRows rows(runtime, so_far);
  io::detail::Sections file = empty_checkpoint();
  std::vector<WordCell> cells;
  runtime.together([&] {
    cells = cells_of(so_far.part);
    if (runtime.rank() != 0) return;
    for (const auto& [name, value] : identity) file.put_strings(name, {value});
    put_model(file, so_far.part, rows.row_starts());
    file.put<std::int32_t>("sampled sweeps", state_->sampled);
    file.put_value<std::int32_t>("sweeps done", sweeps_done());
  });
  file.put_part<WordCell>(counts_section, cells);
  file.put_part<Topic>(topics_section, topics);
  file.write(runtime, path);
}

io::TextRules TopicTrainer::rules_of(const std::string& checkpoint) {
  return get_model(read_checkpoint(checkpoint), [](auto) { return RowRange{0, 0}; }).rules;
}

void TopicTrainer::resume(const std::string& path) {
  State& state = *state_;
  const auto identity = state.identity();
  const std::int64_t own_tokens = state.chain.corpus_totals().own_tokens;
  const std::int64_t first = offsets_over_ranks(state.runtime, own_tokens)[state.runtime.rank()];
  const RowRange kept = state.chain.word_counts().kept_words();
  TopicModel so_far;
  std::vector<Topic> topics;
  std::vector<std::int32_t> sampled;
  int done = 0;
  state.runtime.together([&] {
    const io::detail::Sections file = read_checkpoint(path);
    for (const auto& [name, value] : identity) {
      const std::vector<std::string> theirs = file.get_strings(name);
      file.require(theirs.size() == 1, name);
      // Version 1 has another hash, after the comma.
      const auto compared = [&](const std::string& text) {
        return file.version() == 1 ? text.substr(0, text.find(',')) : text;
      };
      if (compared(theirs[0]) != compared(value))
        throw InputError(fmt::format("{}: the checkpoint's {} is {}, and this run's is {}", path,
                                     name, theirs[0], value));
    }
    const std::string other_words =
        path + ": the checkpoint's corpus has other words than this run's";
    so_far = get_model(file, [&](std::span<const std::int64_t> starts) {
      if (std::ssize(starts) != state.documents.cols + 1LL) throw InputError(other_words);
      return kept;
    });
    sampled = file.get<std::int32_t>("sampled sweeps");
    if (!has_same_words(so_far.counts, kept, std::ssize(sampled), state.chain.word_tokens()))
      throw InputError(other_words);
    file.require(so_far.topics() == state.options.topics &&
                     std::reduce(so_far.alpha.begin(), so_far.alpha.end()) <=
                         2 * std::max(largest_learnt_alphas, state.first_alphas),
                 "alpha");
    file.require(file.count<Topic>(topics_section) == tokens(), topics_section);
    topics = file.get_part<Topic>(topics_section, first, first + own_tokens);
    file.require(topics.empty() || std::ranges::max(topics) < so_far.topics(), topics_section);
    done = file.get_value<std::int32_t>("sweeps done");
    file.require(done >= 0, "sweeps done");
    if (done > state.options.sweeps)
      throw InputError(fmt::format("{}: the checkpoint is at sweep {}, past the {} asked for", path,
                                   done, state.options.sweeps));
  });
  state.chain.set_alpha(so_far.alpha);
  state.chain.set_assignments(topics, done);
  // With another number of sweeps, the samples so far are not this run's.
  const bool are_kept =
      std::ranges::all_of(sampled, [&](int sweep) { return state.is_sampled(sweep); });
  state.sampled = are_kept ? sampled : std::vector<std::int32_t>();
  state.sum = are_kept ? std::move(so_far.counts) : state.no_counts();
}

DistributedTopicModel train_distributed_topics(Runtime& runtime, DocumentsView documents,
                                               const TopicOptions& options) {
  return run_to_end(runtime, documents, options);
}

DistributedTopicModel continue_topics(Runtime& runtime, const DistributedTopicModel& earlier,
                                      DocumentsView documents, const TopicOptions& options) {
  return run_to_end(runtime, documents, options, earlier);
}

TopicModel continue_topics(Runtime& runtime, const TopicModel& earlier, DocumentsView documents,
                           const TopicOptions& options) {
  DistributedTopicModel on_first;
  runtime.together([&] {
    check_model(earlier);
    on_first.part = earlier;
    if (runtime.rank() != 0)
      on_first.part.counts = {
          earlier.words(), earlier.topics(), Offsets(earlier.words() + 1UL), {}, {}};
  });
  return gathered(runtime, run_to_end(runtime, documents, options, on_first));
}

TopicModel train_topics(Runtime& runtime, DocumentsView documents, const TopicOptions& options) {
  return gathered(runtime, train_distributed_topics(runtime, documents, options));
}

}  // namespace convoy
