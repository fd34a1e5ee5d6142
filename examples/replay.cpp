// A graph is planned once, and runs many times. What changes between runs is kept in a piece.
#include <convoy/runtime.hpp>
#include <cstdio>

struct Deposit {
  static constexpr const char* name = "deposit";
  static void cpu(convoy::Read<int> amount, convoy::ReadWrite<int> account) {
    account[0] += amount[0];
  }
};

int main() {
  convoy::Runtime runtime;
  const auto amount = runtime.collection<int>("amount", convoy::Layout(1));
  const auto accounts = runtime.collection<int>("accounts", convoy::Layout(10'000));

  const convoy::Graph day = runtime.record([&] {
    for (std::size_t i = 0; i < accounts.size(); ++i)
      runtime.submit<Deposit>(amount[0], accounts[i]);
  });
  for (int date = 1; date <= 100; ++date) {
    runtime.modify(amount[0], [&](convoy::View<int> today) { today[0] = date; });
    runtime.run(day);
  }

  const convoy::Statistics counts = runtime.statistics();
  std::printf("%lu tasks ran, and %lu were planned\n", counts.tasks, counts.planned_tasks);
  return runtime.gather(accounts) == std::vector(accounts.size(), 5050) ? 0 : 1;
}
