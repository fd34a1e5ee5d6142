// Plain threads for the work that has no fixed graph. The runtime's workers sleep meanwhile.
#pragma once

#include <algorithm>
#include <future>
#include <vector>

namespace convoy::solver {

/// Calls `work(index)` on each of `count` threads, this one among them, and passes on what it
/// throws.
template <class Work>
void on_threads(int count, const Work& work) {
  std::vector<std::future<void>> others;
  others.reserve(count);
  for (int index = 1; index < count; ++index)
    others.push_back(std::async(std::launch::async, work, index));
  work(0);
  for (std::future<void>& other : others) other.get();
}

/// Calls `work(part)` for each of `parts`, on at most `threads`.
template <class Work>
void for_each_part(int parts, int threads, const Work& work) {
  threads = std::min(threads, parts);
  on_threads(threads, [&](int thread) {
    for (int part = thread; part < parts; part += threads) work(part);
  });
}

}  // namespace convoy::solver
