// The commands of `convoy`, apart from the parsing of their arguments.
#pragma once

#include <cstdint>
#include <string>

#include "cli/report.hpp"
#include "convoy/gbdt.hpp"
#include "convoy/io/matrix_files.hpp"
#include "convoy/lda.hpp"
#include "convoy/sddmm.hpp"
#include "convoy/solver.hpp"

namespace convoy::cli {

struct SolveArguments {
  std::string matrix;
  std::string rhs;
  std::string output;
  std::string order;
  SolverOptions solver;
  Transpose transpose = Transpose::none;
  bool wants_determinant = false;
  bool wants_condition = false;
  int repeat = 1;
};

struct ProductArguments {
  std::string a;
  std::string b;
  std::string mask;
  std::string output;
  bool is_triple = false;
  bool transpose_a = false;
  bool transpose_b = false;
  io::GraphOptions graph;
  int repeat = 1;
};

struct SddmmArguments {
  std::string pattern;
  std::string a;
  std::string b;
  std::string output;
  io::GraphOptions graph;
  Planning planning = Planning::full;
  /// Those of Precision, and then double.
  enum class Format : std::uint8_t { fp32, tf32, fp16, bf16, fp64 } precision = Format::fp32;
  bool scale = false;
  double alpha = 1;
  double beta = 0;
  int repeat = 1;
};

struct LdaArguments {
  std::string corpus;
  std::string model;
  std::string output;
  std::string vocabulary;
  std::string heldout;
  TopicOptions options;
  InferenceOptions inference;
  io::TextRules rules;
  std::string stop_words = "english";
  std::int64_t fewest_documents = 1;
  double largest_share = 1;
  int checkpoint_every = 0;
  bool resumes = false;
  int top = 10;
};

struct GbdtArguments {
  std::string table;
  std::string model;
  std::string output;
  std::string validation;
  /// Lists of columns.
  std::string targets;
  std::string weights;
  std::string categorical;
  std::string ignored;
  std::optional<bool> has_header;
  std::optional<Objective> objective;
  BoostOptions options;
};

void demo(const CommonArguments& common);
void info(const CommonArguments& common);
void solve(const CommonArguments& common, const SolveArguments& arguments);
void multiply(const CommonArguments& common, const ProductArguments& arguments);
void sample(const CommonArguments& common, const SddmmArguments& arguments);
void lda_train(const CommonArguments& common, const LdaArguments& arguments);
void lda_topics(const CommonArguments& common, const LdaArguments& arguments);
void lda_infer(const CommonArguments& common, const LdaArguments& arguments);
void lda_export(const CommonArguments& common, const LdaArguments& arguments);
void gbdt_train(const CommonArguments& common, const GbdtArguments& arguments);
void gbdt_predict(const CommonArguments& common, const GbdtArguments& arguments);
void gbdt_importance(const CommonArguments& common, const GbdtArguments& arguments);
void gbdt_export(const CommonArguments& common, const GbdtArguments& arguments);
void bench_shares(const CommonArguments& common, const std::string& workload, int scale);
void bench_overhead(const CommonArguments& common, std::int64_t tasks);
void bench_ranks(const CommonArguments& common, int side);
void bench_exchange(const CommonArguments& common, int side);
void bench_stream(const CommonArguments& common, std::int64_t tasks);

}  // namespace convoy::cli
