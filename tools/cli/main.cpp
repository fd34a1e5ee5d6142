#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "cli/commands.hpp"

namespace convoy::cli {
namespace {

enum ExitStatus : std::uint8_t { done = 0, failed = 1, bad_input = 2, no_answer = 3 };

/// An option whose value is one of `choices`, stored as that choice's place in the list.
template <class Enum, class Target>
void add_choice(CLI::App& command, const char* flag, Target& target,
                const std::vector<std::string>& choices, const char* help) {
  command
      .add_option_function<std::string>(
          flag,
          [&target, choices](const std::string& choice) {
            target = static_cast<Enum>(std::ranges::find(choices, choice) - choices.begin());
          },
          help)
      ->check(CLI::IsMember(choices));
}

CLI::App& add_command(CLI::App& parent, const char* name, const char* help,
                      const std::string& example, CommonArguments& common) {
  CLI::App& command = *parent.add_subcommand(name, help);
  command.footer("Example: " + example);
  add_choice<Device>(command, "--device", common.runtime.device, {"auto", "cpu", "cuda"},
                     "Where tasks run; cuda is an error where there is no GPU");
  command.add_flag_callback(
      "--no-fuse", [&] { common.runtime.fuse = false; }, "One StarPU task for each task");
  command.add_flag("--json", common.json, "Print one JSON object and nothing else");
  return command;
}

/// One whose first argument is a model.
template <class Arguments>
CLI::App& add_model_command(CLI::App& parent, const char* name, const char* help,
                            const char* example, CommonArguments& common, Arguments& arguments,
                            void (*run)(const CommonArguments&, const Arguments&)) {
  CLI::App& command = add_command(parent, name, help, example, common);
  command.add_option("MODEL", arguments.model, "From train")->required();
  return *command.callback([&, run] { run(common, arguments); });
}

void add_repeat(CLI::App& command, int& repeat, const char* what) {
  command.add_option("--repeat", repeat, std::string(what) + " N times, and report the fastest")
      ->check(CLI::Range(1, 1'000'000));
}

void add_graph_options(CLI::App& command, io::GraphOptions& options) {
  command.add_flag("--symmetrize", options.symmetrize,
                   "Add the reverse of each edge that has none");
  command.add_flag("--relabel", options.relabel, "Number an edge list's ids from 0, without gaps");
}

void add_solve(CLI::App& app, CommonArguments& common, SolveArguments& arguments) {
  CLI::App& command = add_command(app, "solve", "Solve A·x = b for a sparse matrix",
                                  "convoy solve A.mtx --rhs b.mtx -o x.npy", common);
  command
      .add_option("A", arguments.matrix,
                  "Matrix Market, Harwell-Boeing, Rutherford-Boeing or .npz; gzipped or not")
      ->required();
  command.add_option("--rhs", arguments.rhs,
                     "A column for each right-hand side, as .mtx or .npy; A·1 by default");
  command.add_option("-o,--output", arguments.output,
                     "Where the solution goes: .mtx, .npy or .csv");
  add_choice<Method>(command, "--method", arguments.solver.method,
                     {"auto", "lu", "cholesky", "ldlt"}, "The factorization");
  add_choice<Ordering>(command, "--ordering", arguments.solver.ordering,
                       {"auto", "amd", "dissection", "metis"}, "How the unknowns are ordered");
  command
      .add_option("--order", arguments.order,
                  "Your own order: a vector, .mtx or .npy, of the unknowns from 0 or from 1")
      ->excludes("--ordering");
  command.add_flag("--single", arguments.solver.single_precision_factors,
                   "Factorize in single precision, and refine to double");
  auto* const transpose = command.add_flag_callback(
      "--transpose", [&] { arguments.transpose = Transpose::transposed; }, "Solve Aᵀ·x = b");
  command
      .add_flag_callback(
          "--adjoint", [&] { arguments.transpose = Transpose::adjoint; }, "Solve Aᴴ·x = b")
      ->excludes(transpose);
  command.add_flag("--determinant", arguments.wants_determinant,
                   "Report the determinant's sign and logarithm");
  command.add_flag("--condition", arguments.wants_condition,
                   "Estimate the condition number in the 1-norm");
  add_repeat(command, arguments.repeat, "Factorize and solve");
  command.callback([&] { solve(common, arguments); });
}

void add_product(CLI::App& app, CommonArguments& common, ProductArguments& arguments,
                 bool is_triple) {
  CLI::App& command = is_triple ? add_command(app, "rap", "The multigrid product C = Pᵀ·A·P",
                                              "convoy rap A.mtx P.mtx -o C.npz", common)
                                : add_command(app, "spgemm", "Multiply sparse matrices: C = A·B",
                                              "convoy spgemm A.mtx B.mtx -o C.npz", common);
  command
      .add_option("A", arguments.a,
                  "Matrix Market, Harwell-Boeing, Rutherford-Boeing or .npz; gzipped or not")
      ->required();
  command.add_option(is_triple ? "P" : "B", arguments.b, "Likewise")->required();
  command.add_option("-o,--output", arguments.output, "Where the product goes: .mtx or .npz");
  if (!is_triple) {
    command.add_flag("--transpose-a", arguments.transpose_a, "Take Aᵀ for A");
    command.add_flag("--transpose-b", arguments.transpose_b, "Take Bᵀ for B");
    command.add_option("--mask", arguments.mask, "Keep only the entries that this matrix has");
  }
  add_graph_options(command, arguments.graph);
  add_repeat(command, arguments.repeat, "Multiply and refill");
  command.callback([&, is_triple] {
    arguments.is_triple = is_triple;
    multiply(common, arguments);
  });
}

void add_sddmm(CLI::App& app, CommonArguments& common, SddmmArguments& arguments) {
  CLI::App& command =
      add_command(app, "sddmm", "The sampled product P[i,j] = A[i,:]·B[j,:] over S's entries",
                  "convoy sddmm S.mtx A.npy B.npy -o P.mtx", common);
  command.add_option("S", arguments.pattern, "M x N: Matrix Market, .npz, .smtx or an edge list")
      ->required();
  command.add_option("A", arguments.a, "M x K, or heads x M x K: .npy or Matrix Market")
      ->required();
  command.add_option("B", arguments.b, "N x K, likewise")->required();
  command.add_option("-o,--output", arguments.output,
                     "A matrix as .mtx or .npz, or a value for each entry as .npy or .csv");
  add_choice<SddmmArguments::Format>(command, "--precision", arguments.precision,
                                     {"fp32", "tf32", "fp16", "bf16", "fp64"},
                                     "The middle three use a GPU's tensor cores");
  add_choice<Planning>(command, "--plan", arguments.planning, {"none", "columns", "full"},
                       "How hard to look for dense tiles; full by default");
  command.add_flag("--scale", arguments.scale, "Multiply by S's values");
  command.add_option("--alpha", arguments.alpha, "Multiply by this");
  command.add_option("--beta", arguments.beta, "Add this times S");
  add_graph_options(command, arguments.graph);
  add_repeat(command, arguments.repeat, "Compute");
  command.callback([&] { sample(common, arguments); });
}

void add_lda_train(CLI::App& lda, CommonArguments& common, LdaArguments& arguments) {
  CLI::App& command =
      add_command(lda, "train", "Train a topic model",
                  "convoy lda train news.txt --topics 100 --iterations 500 -o news.lda", common);
  TopicOptions& options = arguments.options;
  command
      .add_option("CORPUS", arguments.corpus,
                  "UCI bag-of-words, LDA-C, a document-term matrix, or text with a document a line")
      ->required();
  command.add_option("-o,--output", arguments.output, "Where the model goes")->required();
  command.add_option("--topics", options.topics, "Up to 65535")->required();
  command.add_option("--iterations", options.sweeps, "Sweeps over the corpus")
      ->capture_default_str()
      ->check(CLI::Range(0, INT_MAX));
  command.add_option("--vocab", arguments.vocabulary, "A word on each line, for the corpus's ids");
  command.add_option("--alpha", options.alpha,
                     "For each topic; 0.1, or 50 / topics if that is less");
  command.add_flag("--learn-alpha", options.learns_alpha, "Learn an alpha for each topic");
  command.add_option("--beta", options.beta, "For each word")->capture_default_str();
  command.add_option("--seed", options.seed, "One seed gives one model")->capture_default_str();
  command.add_option("--samples", options.samples, "Average the model over so many late sweeps")
      ->capture_default_str();
  add_choice<Sampler>(command, "--sampler", options.sampler, {"auto", "sparse", "dense"},
                      "It changes only the speed on cores");
  command.add_option("--heldout", arguments.heldout, "Report the perplexity of these documents");
  command
      .add_option("--checkpoint-every", arguments.checkpoint_every,
                  "Write OUTPUT.checkpoint every N sweeps")
      ->check(CLI::Range(1, INT_MAX));
  command.add_flag("--resume", arguments.resumes, "Go on from OUTPUT.checkpoint");
  command.add_option("--stop-words", arguments.stop_words, "For text: english, none, or a file")
      ->capture_default_str();
  command.add_flag("--keep-case", arguments.rules.keeps_case, "For text: do not fold case");
  command.add_option("--min-length", arguments.rules.shortest_word, "For text: drop shorter words")
      ->capture_default_str();
  command.add_option("--min-documents", arguments.fewest_documents,
                     "Drop the words of fewer documents");
  command
      .add_option("--max-share", arguments.largest_share,
                  "Drop the words of a larger share of the documents")
      ->check(CLI::Range(0.0, 1.0));
  command.callback([&] { lda_train(common, arguments); });
}

void add_lda(CLI::App& app, CommonArguments& common, LdaArguments& arguments) {
  CLI::App& lda = *app.add_subcommand("lda", "Topic models")->require_subcommand(1);
  lda.footer("Example: convoy lda train news.txt --topics 100 -o news.lda");
  add_lda_train(lda, common, arguments);
  add_model_command(lda, "topics", "Show each topic's top words",
                    "convoy lda topics news.lda --top 5", common, arguments, lda_topics)
      .add_option("--top", arguments.top, "Words for each topic")
      ->capture_default_str()
      ->check(CLI::Range(1, INT_MAX));
  CLI::App& infer = add_model_command(lda, "infer", "Find new documents' topics",
                                      "convoy lda infer news.lda today.txt -o theta.csv", common,
                                      arguments, lda_infer);
  infer.add_option("CORPUS", arguments.corpus, "In any format that train reads")->required();
  infer.add_option("-o,--output", arguments.output, "Documents x topics: .npy, .csv or .mtx")
      ->required();
  infer.add_option("--vocab", arguments.vocabulary,
                   "For the corpus's ids, if they are not the model's");
  infer.add_option("--iterations", arguments.inference.sweeps, "Sweeps")->capture_default_str();
  infer.add_option("--seed", arguments.inference.seed, "One seed gives one result");
  CLI::App& out = add_model_command(lda, "export", "Write a model's probabilities",
                                    "convoy lda export news.lda --topic-word phi.npy", common,
                                    arguments, lda_export);
  out.add_option("--topic-word", arguments.output, "Topics x words: .npy, .csv or .mtx");
  out.add_option("--vocab", arguments.vocabulary, "Where the words go, one on each line");
}

void add_header_flags(CLI::App& command, GbdtArguments& arguments) {
  auto* const header = command.add_flag_callback(
      "--header", [&] { arguments.has_header = true; }, "The first row names the columns");
  command.add_flag_callback(
             "--no-header", [&] { arguments.has_header = false; }, "It does not")
      ->excludes(header);
}

void add_gbdt_train(CLI::App& gbdt, CommonArguments& common, GbdtArguments& arguments) {
  CLI::App& command = add_command(gbdt, "train", "Train boosted trees",
                                  "convoy gbdt train arm.csv --targets 22-28 -o arm.json", common);
  BoostOptions& options = arguments.options;
  command.add_option("TABLE", arguments.table, "CSV, TSV, LIBSVM or .npy")->required();
  command.add_option("-o,--output", arguments.output, "Where the model goes")->required();
  command.add_option("--targets", arguments.targets,
                     "Names, numbers from 1 and ranges, with commas; the last column by default");
  command.add_option("--weights", arguments.weights, "The column of the rows' weights");
  command.add_option("--categorical", arguments.categorical,
                     "Columns of categories, besides those of text");
  command.add_option("--ignore", arguments.ignored, "Columns to leave out");
  add_header_flags(command, arguments);
  add_choice<Objective>(command, "--objective", arguments.objective,
                        {"squared", "softmax", "logistic"},
                        "By default it follows from the targets");
  command.add_option("--valid", arguments.validation, "A table whose loss is followed");
  command.add_option("--continue", arguments.model,
                     "Add trees to this model, with its columns and objective");
  const auto add = [&](const char* flag, auto& value, const char* help) {
    command.add_option(flag, value, help)->capture_default_str();
  };
  add("--rounds", options.rounds, "Trees");
  add("--early-stopping", options.patience, "Stop after N rounds without a better validation loss");
  add("--depth", options.depth, "Up to 16");
  add("--learning-rate", options.learning_rate, "The share of each tree's step that is taken");
  add("--bins", options.bins, "For each feature; up to 256");
  add("--lambda", options.lambda, "The L2 penalty on leaves");
  add("--l1", options.l1, "The L1 penalty");
  add("--min-gain", options.least_gain, "That a split must have");
  add("--min-child-weight", options.least_child_weight,
      "The Hessians of a leaf's rows, averaged over outputs");
  add("--row-share", options.row_share, "That each tree is grown on");
  add("--column-share", options.column_share, "Likewise");
  add("--sketch", options.sketch, "Choose splits from N mixtures of the outputs; 0 for all");
  add("--seed", options.seed, "One seed gives one model");
  add("--histogram-mib", options.histogram_mib, "Memory for the histograms that are kept");
  add_choice<HistogramMethod>(command, "--histogram", options.histogram_method,
                              {"auto", "global", "shared", "sorted"},
                              "A GPU's method; it changes only the speed");
  command.callback([&] { gbdt_train(common, arguments); });
}

void add_gbdt(CLI::App& app, CommonArguments& common, GbdtArguments& arguments) {
  CLI::App& gbdt =
      *app.add_subcommand("gbdt", "Boosted trees for many outputs")->require_subcommand(1);
  gbdt.footer("Example: convoy gbdt train arm.csv --targets 22-28 -o arm.json");
  add_gbdt_train(gbdt, common, arguments);
  CLI::App& predict = add_model_command(gbdt, "predict", "Predict a table's targets",
                                        "convoy gbdt predict arm.json new.csv -o out.csv", common,
                                        arguments, gbdt_predict);
  predict.add_option("TABLE", arguments.table, "With the model's features")->required();
  predict.add_option("-o,--output", arguments.output, ".csv, .npy or .mtx")->required();
  add_header_flags(predict, arguments);
  add_model_command(gbdt, "importance", "Show each feature's share of the gain",
                    "convoy gbdt importance arm.json", common, arguments, gbdt_importance);
  add_model_command(gbdt, "export", "Write a model for XGBoost",
                    "convoy gbdt export arm.json --xgboost out.json", common, arguments,
                    gbdt_export)
      .add_option("--xgboost,-o", arguments.output, "Where it goes")
      ->required();
}

int run(int argc, char** argv) {
  CLI::App app("Convoy: small tasks, fused into batches for cores and GPUs", "convoy");
  app.set_version_flag("--version", CONVOY_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Example: convoy solve A.mtx");
  CommonArguments common;
  SolveArguments solve_arguments;
  ProductArguments product_arguments;
  SddmmArguments sddmm_arguments;
  LdaArguments lda_arguments;
  GbdtArguments gbdt_arguments;
  std::string workload;
  int scale = 100;
  std::int64_t overhead_tasks = 1 << 20;
  int ranks_side = 50;
  std::int64_t stream_tasks = 100'000'000;

  add_command(app, "demo", "Run each workload on generated data, fused and unfused", "convoy demo",
              common)
      .callback([&] { demo(common); });
  add_command(app, "info", "Show the workers and the tuning variables in force",
              "STARPU_NCPU=4 convoy info", common)
      .callback([&] { info(common); });
  add_solve(app, common, solve_arguments);
  for (const bool is_triple : {false, true}) add_product(app, common, product_arguments, is_triple);
  add_sddmm(app, common, sddmm_arguments);
  add_lda(app, common, lda_arguments);
  add_gbdt(app, common, gbdt_arguments);
  CLI::App& bench = *app.add_subcommand("bench", "Measure the runtime")->require_subcommand(1);
  add_command(bench, "overhead", "The cost of a task, beside plain StarPU and oneTBB",
              "convoy bench overhead --json", common)
      .callback([&] { bench_overhead(common, overhead_tasks); })
      ->add_option("--tasks", overhead_tasks, "Tasks in each graph")
      ->check(CLI::Range(1'000, 100'000'000));
  add_command(bench, "stream", "Memory while tasks stream through",
              "convoy bench stream --tasks 1000000", common)
      .callback([&] { bench_stream(common, stream_tasks); })
      ->add_option("--tasks", stream_tasks, "Tasks to submit")
      ->check(CLI::Range(1'000LL, 1'000'000'000'000LL));
  add_command(bench, "ranks", "Each rank's share of a 3-D solve", "mpirun -np 4 convoy bench ranks",
              common)
      .callback([&] { bench_ranks(common, ranks_side); })
      ->add_option("--side", ranks_side, "The grid's side")
      ->check(CLI::Range(2, 1000));

  add_command(bench, "exchange", "The bytes, time and memory of sparse products on ranks",
              "mpirun -np 4 convoy bench exchange", common)
      .callback([&] { bench_exchange(common, ranks_side); })
      ->add_option("--side", ranks_side, "The grid's side")
      ->check(CLI::Range(2, 1000));

  CLI::App& shares =
      add_command(bench, "shares", "Each rank's time, memory and bytes in a workload",
                  "mpirun -np 4 convoy bench shares sddmm", common);
  shares.add_option("WORKLOAD", workload)
      ->required()
      ->check(CLI::IsMember({"sddmm", "lda", "gbdt"}));
  shares.add_option("--percent", scale, "Of the standard size")->check(CLI::Range(1, 10'000));
  shares.callback([&] { bench_shares(common, workload, scale); });

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(std::string(error.what()) + " (see convoy --help)");
  }
  if (app.get_subcommands().empty())
    throw UsageError(
        "name a command: demo, info, solve, spgemm, rap, sddmm, lda, gbdt or bench (see convoy "
        "--help)");
  return done;
}

int complain(const char* message, ExitStatus status) {
  std::fprintf(stderr, "convoy: %s\n", message);
  return status;
}

}  // namespace
}  // namespace convoy::cli

int main(int argc, char** argv) {
  using namespace convoy;
  // StarPU's notes on calibration would bury an error's one line. STARPU_SILENT=0 shows them.
  setenv("STARPU_SILENT", "1", 0);
  try {
    return cli::run(argc, argv);
  } catch (const RankError& error) {  // The rank that it came from says why.
    if (error.was<InputError>() || error.was<UsageError>()) return cli::bad_input;
    return error.was<SingularError>() ? cli::no_answer : cli::failed;
  } catch (const InputError& error) {
    return cli::complain(error.what(), cli::bad_input);
  } catch (const UsageError& error) {
    return cli::complain(error.what(), cli::bad_input);
  } catch (const SingularError& error) {
    return cli::complain(error.what(), cli::no_answer);
  } catch (const std::bad_alloc&) {
    return cli::complain("out of memory", cli::failed);
  } catch (const std::exception& error) {
    return cli::complain(error.what(), cli::failed);
  }
}
