#include "mpi/world.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "convoy/error.hpp"
#include "mpi/collectives.hpp"
#include "mpi/launcher.hpp"
#include "mpi/mpi_lifetime.hpp"

namespace convoy::detail {
namespace {

std::vector<int> starts_of(const std::vector<int>& counts) {
  std::vector<int> starts(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's type
void fold_meetings(void* from, void* into, int* count, MPI_Datatype*) {
  for (int at = 0; at < *count; ++at)
    static_cast<World::Meeting*>(into)[at].fold(static_cast<const World::Meeting*>(from)[at]);
}

}  // namespace

World::World(std::optional<int> communicator, bool is_alone) {
  if (is_alone && communicator) throw UsageError("a runtime that is alone takes no communicator");
  if (is_alone) return;
  int initialised = 0;
  int finalized = 0;
  MPI_Initialized(&initialised);
  MPI_Finalized(&finalized);
  if (communicator && (initialised == 0 || finalized != 0)) {
    throw UsageError("a communicator was given, but MPI is not initialised, or is finalized");
  }
  const int launched = launched_ranks();
  if (finalized != 0 || (initialised == 0 && launched == 1)) return;
  if (initialised == 0) start_mpi();
  if (!communicator) check_no_rank_exits();

  MPI_Comm ranks = communicator ? MPI_Comm_f2c(*communicator) : MPI_COMM_WORLD;
  if (ranks == MPI_COMM_NULL) throw UsageError("the communicator is MPI_COMM_NULL");
  MPI_Comm_rank(ranks, &rank_);
  MPI_Comm_size(ranks, &size_);
  if (!communicator && size_ == 1 && launched > 1) {
    throw UsageError(
        "the launcher started " + std::to_string(launched) +
        " ranks, but MPI sees one; use the launcher of the MPI that Convoy was built with");
  }
  if (size_ == 1) return;
  int level = 0;
  MPI_Query_thread(&level);
  if (level < MPI_THREAD_MULTIPLE)
    throw UsageError("Convoy needs MPI initialised with MPI_THREAD_MULTIPLE");
  control_ = duplicate(ranks);
  data_ = duplicate(ranks);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(sizeof(Meeting) / sizeof(std::int64_t), MPI_INT64_T, &type);
  MPI_Type_commit(&type);
  meeting_type_ = MPI_Type_c2f(type);
  MPI_Op fold = MPI_OP_NULL;
  MPI_Op_create(fold_meetings, 1, &fold);
  meeting_fold_ = MPI_Op_c2f(fold);
}

World::~World() {
  if (size_ == 1) return;
  for (const int handle : {control_, data_}) {
    MPI_Comm communicator = MPI_Comm_f2c(handle);
    MPI_Comm_free(&communicator);
  }
  MPI_Datatype type = MPI_Type_f2c(meeting_type_);
  MPI_Type_free(&type);
  MPI_Op fold = MPI_Op_f2c(meeting_fold_);
  MPI_Op_free(&fold);
}

void World::minimum(std::span<std::int64_t> values) const { minimum_over(control_, values); }

World::Meeting World::meet(Meeting own) const {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &own, 1, MPI_Type_f2c(meeting_type_), MPI_Op_f2c(meeting_fold_),
                 MPI_Comm_f2c(control_), &request);
  wait_gently(request);
  return own;
}

/// Bruck's rounds, since MPI_Ialltoall may send a message to every rank. A value that has d ranks
/// to go moves once for each bit of d.
void World::transpose(std::span<std::int64_t> values) const {
  constexpr int tag = 1;
  MPI_Comm ranks = MPI_Comm_f2c(control_);
  std::vector<std::int64_t> by_distance(size_);
  std::ranges::rotate_copy(values, values.begin() + rank_, by_distance.begin());
  for (int step = 1; step < size_; step *= 2) {
    std::vector<std::int64_t> out;
    for (int distance = step; distance < size_; distance = (distance + 1) | step)
      out.push_back(by_distance[distance]);
    const auto count = static_cast<int>(out.size());
    std::vector<std::int64_t> in(count);
    MPI_Request receive = MPI_REQUEST_NULL;
    MPI_Request send = MPI_REQUEST_NULL;
    MPI_Irecv(in.data(), count, MPI_INT64_T, (rank_ + size_ - step) % size_, tag, ranks, &receive);
    MPI_Isend(out.data(), count, MPI_INT64_T, (rank_ + step) % size_, tag, ranks, &send);
    wait_gently(receive);
    wait_gently(send);
    auto next = in.begin();
    for (int distance = step; distance < size_; distance = (distance + 1) | step)
      by_distance[distance] = *next++;
  }
  for (int distance = 0; distance < size_; ++distance)
    values[(rank_ + size_ - distance) % size_] = by_distance[distance];
}

std::string World::broadcast(std::string text, int root) const {
  auto length = static_cast<int>(text.size());
  MPI_Bcast(&length, 1, MPI_INT, root, MPI_Comm_f2c(control_));
  text.resize(length);
  MPI_Bcast(text.data(), length, MPI_CHAR, root, MPI_Comm_f2c(control_));
  return text;
}

std::vector<std::string> World::gather(std::string text) const {
  MPI_Comm ranks = MPI_Comm_f2c(control_);
  if (rank_ != 0) {
    MPI_Send(text.data(), static_cast<int>(text.size()), MPI_CHAR, 0, 0, ranks);
    return {};
  }
  std::vector<std::string> all;
  all.push_back(std::move(text));
  for (int rank = 1; rank < size_; ++rank) {
    MPI_Status status;
    int length = 0;
    MPI_Probe(rank, 0, ranks, &status);
    MPI_Get_count(&status, MPI_CHAR, &length);
    MPI_Recv(all.emplace_back(length, ' ').data(), length, MPI_CHAR, rank, 0, ranks,
             MPI_STATUS_IGNORE);
  }
  return all;
}

/// Rank 0 reads its clock between two readings here, which bounds the lead from both sides.
std::int64_t World::clock_lead(std::int64_t (*clock)()) const {
  constexpr int turns = 16;
  MPI_Comm ranks = MPI_Comm_f2c(control_);
  std::int64_t theirs = 0;
  if (rank_ == 0) {
    for (int turn = 0; turn < turns * (size_ - 1); ++turn) {
      MPI_Recv(nullptr, 0, MPI_CHAR, 1 + turn / turns, 0, ranks, MPI_STATUS_IGNORE);
      theirs = clock();
      MPI_Send(&theirs, 1, MPI_INT64_T, 1 + turn / turns, 0, ranks);
    }
    return 0;
  }
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;
  for (int turn = 0; turn < turns; ++turn) {
    const std::int64_t before = clock();
    MPI_Sendrecv(nullptr, 0, MPI_CHAR, 0, 0, &theirs, 1, MPI_INT64_T, 0, 0, ranks,
                 MPI_STATUS_IGNORE);
    least = std::max(least, before - theirs);
    most = std::min(most, clock() - theirs);
  }
  return least <= 0 && most >= 0 ? 0 : std::midpoint(least, most);
}

std::vector<std::vector<std::uint64_t>> World::exchange(
    const std::vector<std::vector<std::uint64_t>>& lists) const {
  std::vector<std::uint64_t> out;
  std::vector<int> out_counts;
  for (const auto& list : lists) {
    out.insert(out.end(), list.begin(), list.end());
    out_counts.push_back(static_cast<int>(list.size()));
  }
  std::vector<int> in_counts(size_);
  MPI_Alltoall(out_counts.data(), 1, MPI_INT, in_counts.data(), 1, MPI_INT, MPI_Comm_f2c(control_));
  const std::vector<int> in_starts = starts_of(in_counts);
  std::vector<std::uint64_t> in(in_starts.back());
  MPI_Alltoallv(out.data(), out_counts.data(), starts_of(out_counts).data(), MPI_UINT64_T,
                in.data(), in_counts.data(), in_starts.data(), MPI_UINT64_T,
                MPI_Comm_f2c(control_));
  std::vector<std::vector<std::uint64_t>> received(size_);
  for (int rank = 0; rank < size_; ++rank) {
    received[rank].assign(in.begin() + in_starts[rank], in.begin() + in_starts[rank + 1]);
  }
  return received;
}

World::Share World::share_on_host(const std::string& key, unsigned order) const {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_Comm_f2c(control_), MPI_COMM_TYPE_SHARED, static_cast<int>(order),
                      MPI_INFO_NULL, &host);
  int place = 0;
  int count = 0;
  MPI_Comm_rank(host, &place);
  MPI_Comm_size(host, &count);
  const std::uint64_t own = std::hash<std::string>()(key);
  std::vector<std::uint64_t> keys(count);
  MPI_Allgather(&own, 1, MPI_UINT64_T, keys.data(), 1, MPI_UINT64_T, host);
  MPI_Comm_free(&host);
  return {static_cast<int>(std::count(keys.begin(), keys.begin() + place, own)),
          static_cast<int>(std::ranges::count(keys, own))};
}

std::string World::join_on_host(const std::string& text) const {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_Comm_f2c(control_), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int count = 0;
  MPI_Comm_size(host, &count);
  const auto length = static_cast<int>(text.size());
  std::vector<int> lengths(count);
  MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, host);
  const std::vector<int> starts = starts_of(lengths);
  std::string all(starts.back(), ' ');
  MPI_Allgatherv(text.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR,
                 host);
  MPI_Comm_free(&host);
  return all;
}

}  // namespace convoy::detail
