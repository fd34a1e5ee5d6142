// Sweeps of a generated corpus, of which each rank makes its own share. It looks at no result, so
// it can be simulated with shapes only.
#include "bench/benchmarks.hpp"
#include "convoy/lda.hpp"
#include "problems/corpora.hpp"

namespace convoy::cli {

void bench_topic_sweeps(Runtime& runtime, int documents, int words, int topics, Report& report) {
  constexpr int length_in_nytimes = 332;
  const Documents own =
      problems::zipf_documents({documents, words, length_in_nytimes, 1000},
                               even_share(documents, runtime.rank(), runtime.ranks()));
  TopicTrainer trainer(runtime, own, {.topics = topics});
  trainer.sweep();  // It also brings the tokens to the GPUs.
  const double seconds = seconds_of([&] {
    const Phase phase = runtime.phase("second sweep");
    trainer.sweep();
  });
  report.line(fmt::format("{} tokens on {} ranks: {:.4f} s a sweep", trainer.tokens(),
                          runtime.ranks(), seconds));
  report.set("seconds/sweep", seconds);
}

}  // namespace convoy::cli
