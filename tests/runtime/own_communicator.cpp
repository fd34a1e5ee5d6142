// A program that runs MPI itself, splits its ranks in two, and gives each half a Runtime.
#include <mpi.h>

#include <convoy/runtime.hpp>
#include <cstdio>

namespace {

struct AddRank {
  static constexpr const char* name = "add_rank";
  static void cpu(convoy::Reduce<int> sum, convoy::Read<int> rank) { sum[0] += rank[0]; }
};

int sum_by_convoy(MPI_Comm half, int world_rank) {
  convoy::Runtime runtime({.communicator = MPI_Comm_c2f(half)});
  const auto ranks = runtime.wrap("ranks", std::span(&world_rank, 1),
                                  convoy::Layout(runtime.ranks()).in_blocks(runtime.ranks()));
  const auto sum = runtime.collection<int>("sum", convoy::Layout(1));
  for (std::size_t index = 0; index < ranks.size(); ++index)
    runtime.submit<AddRank>(sum[0], ranks[index]);
  return runtime.value(sum[0]);
}

}  // namespace

int main(int argc, char** argv) try {
  int level = 0;
  int rank = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  const int sum = sum_by_convoy(half, rank);
  int expected = 0;
  MPI_Allreduce(&rank, &expected, 1, MPI_INT, MPI_SUM, half);
  MPI_Finalize();
  return sum == expected ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
