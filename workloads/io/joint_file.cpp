#include "convoy/io/joint_file.hpp"

#include <algorithm>

#include "atomic_file.hpp"
#include "convoy/error.hpp"
#include "shared_draft.hpp"
#include "team.hpp"

namespace convoy::io {

class JointFile::Writer {
 public:
  using Produce = std::function<void(std::int64_t, const Write&)>;
  static constexpr std::int64_t chunk_bytes = 1 << 20;

  Writer(Runtime* runtime, const std::string& path) : team(runtime) {
    team.run([&] {
      if (team.is_first()) file.emplace(path);
      if (team.is_alone()) return;
      draft_ = SharedDraft::open(team.first(file ? file->draft_address() : ""), path);
      if (!team.all(draft_ != nullptr)) draft_.reset();
    });
  }

  void write_large(std::int64_t stripes, const Produce& produce) {
    if (draft_) return write_side_by_side(stripes, produce);
    for (std::int64_t stripe = 0; stripe < stripes; ++stripe)
      write_in_turns([&](const Write& write) { produce(stripe, write); });
  }

  void commit() {
    if (draft_) {
      draft_->finish();
      team.meet();
      if (file) file->take_shared_draft(draft_->position());
      draft_.reset();
    }
    if (file) file->commit();
  }

  /// For stripes that are small together.
  void write_at_once(Share stripes, const Produce& produce) {
    std::string own;
    std::vector<std::int64_t> lengths;
    for (std::int64_t stripe = stripes.begin; stripe < stripes.end; ++stripe) {
      const std::int64_t before = std::ssize(own);
      produce(stripe, [&](std::string_view bytes) { own += bytes; });
      lengths.push_back(std::ssize(own) - before);
    }
    const std::vector<char> all = team.join<char>(own, 0);
    lengths = team.join<std::int64_t>(lengths, 0);
    if (!file) return;
    std::vector<std::string_view> pieces;
    for (const char* next = all.data(); const std::int64_t length : lengths)
      next += pieces.emplace_back(next, length).size();
    for (std::int64_t stripe = 0; stripe < stripes.size(); ++stripe) {
      for (int rank = 0; rank < team.size(); ++rank) write(pieces[rank * stripes.size() + stripe]);
    }
  }

  void write(std::string_view bytes) {
    if (file && !bytes.empty()) draft_ ? draft_->write(bytes) : file->write(bytes);
  }

  Team team;
  std::optional<AtomicFile> file;  // On the first rank.

 private:
  /// A part's place follows from the lengths of those before it, so all are measured first.
  void write_side_by_side(std::int64_t stripes, const Produce& produce) {
    std::vector<std::int64_t> lengths(stripes);
    std::string kept;  // All the parts, if they are small.
    std::int64_t own = 0;
    for (std::int64_t stripe = 0; stripe < stripes; ++stripe) {
      produce(stripe, [&](std::string_view bytes) {
        lengths[stripe] += std::ssize(bytes);
        own += std::ssize(bytes);
        if (own <= chunk_bytes) kept += bytes;
      });
    }
    const std::vector<std::int64_t> before = team.sums_before(lengths);
    const std::vector<std::int64_t> totals = team.sums(lengths);
    std::int64_t start = team.max(file ? draft_->position() : 0);
    std::string_view rest = kept;
    for (std::int64_t stripe = 0; stripe < stripes; start += totals[stripe++]) {
      draft_->move_to(start + before[stripe]);
      if (own <= chunk_bytes) {
        draft_->write(rest.substr(0, lengths[stripe]));
        rest.remove_prefix(lengths[stripe]);
        continue;
      }
      produce(stripe, [&](std::string_view bytes) { draft_->write(bytes); });
      if (draft_->position() != start + before[stripe] + lengths[stripe])
        throw UsageError("a rank's part of a file came out differently the second time");
    }
    draft_->move_to(start);
  }

  void write_in_turns(const std::function<void(const Write&)>& produce) {
    if (file) produce([&](std::string_view bytes) { file->write(bytes); });
    for (int turn = 1; turn < team.size(); ++turn) {
      if (turn == team.rank()) {
        send(produce);
      } else {
        while (pass({})) {
        }
      }
    }
  }

  void send(const std::function<void(const Write&)>& produce) {
    std::string chunk;
    produce([&](std::string_view bytes) {
      while (!bytes.empty()) {
        const std::string_view fitting = bytes.substr(0, chunk_bytes - chunk.size());
        chunk += fitting;
        bytes.remove_prefix(fitting.size());
        if (std::ssize(chunk) == chunk_bytes && pass(chunk)) chunk.clear();
      }
    });
    pass(chunk);
  }

  /// Returns whether the turn goes on: it ends with a chunk that is not full.
  bool pass(std::string_view chunk) {
    const bool is_full = team.any(std::ssize(chunk) == chunk_bytes);
    const std::vector<char> arrived = team.join<char>(chunk, 0);
    write({arrived.data(), arrived.size()});
    return is_full;
  }

  std::unique_ptr<SharedDraft> draft_;  // On all ranks, or on none.
};

JointFile::JointFile(Runtime* runtime, const std::string& path)
    : writer_(std::make_unique<Writer>(runtime, path)) {}

JointFile::~JointFile() = default;

void JointFile::write_once(std::string_view bytes) {
  writer_->team.run([&] { writer_->write(bytes); });
}

void JointFile::write_parts(std::string_view own) {
  const Team& team = writer_->team;
  team.run([&] {
    write_stripes(1, team.sum(std::ssize(own)), [&](std::int64_t, const Write& write) {
      if (!own.empty()) write(own);
    });
  });
}

void JointFile::write_parts(const std::function<void(const Write&)>& produce) {
  writer_->team.run(
      [&] { writer_->write_large(1, [&](std::int64_t, const Write& write) { produce(write); }); });
}

void JointFile::write_stripes(std::int64_t count, std::int64_t stripe_bytes,
                              const std::function<void(std::int64_t, const Write&)>& produce) {
  const Team& team = writer_->team;
  team.run([&] {
    // Rank 0 keeps a length and a view for each rank's piece.
    const std::int64_t at_once = Writer::chunk_bytes / (team.max(stripe_bytes) + 24L * team.size());
    if (team.is_alone() || at_once == 0) return writer_->write_large(count, produce);
    for (std::int64_t first = 0; first < count; first += at_once)
      writer_->write_at_once({first, std::min(first + at_once, count)}, produce);
  });
}

void JointFile::commit() {
  writer_->team.run([&] { writer_->commit(); });
}

}  // namespace convoy::io
