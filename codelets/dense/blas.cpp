#include "dense/blas.hpp"

#include <cblas.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <new>
#include <shared_mutex>
#include <vector>

// Null unless the BLAS in use brings them.
extern "C" {
[[gnu::weak]] int omp_get_max_threads();
[[gnu::weak]] void omp_set_num_threads(int);
[[gnu::weak]] void* blas_memory_alloc(int);
[[gnu::weak]] void blas_memory_free(void*);
}

namespace convoy::dense::blas {
namespace {

/// CBLAS takes a complex factor by address.
template <class T>
auto as_factor(const T& value) {
  if constexpr (is_complex<T>) {
    return &value;
  } else {
    return value;
  }
}

bool is_memory_limited() {
  rlimit space{};
  rlimit data{};
  getrlimit(RLIMIT_AS, &space);
  getrlimit(RLIMIT_DATA, &data);
  return space.rlim_cur != RLIM_INFINITY || data.rlim_cur != RLIM_INFINITY;
}

/// OpenBLAS maps a buffer for each call in progress, keeps it, and tries for ever if it cannot.
/// Under a limit, each thread therefore has one made before its first call, or throws.
class Buffer {
 public:
  /// Calls hold it shared.
  static inline std::shared_mutex pool;

  Buffer() {
    const std::scoped_lock lock(pool);
    std::vector<void*> held;
    held.reserve(threads + 1);
    while (held.size() <= threads && (held.size() < made || has_room()))
      held.push_back(blas_memory_alloc(0));
    for (void* buffer : held) blas_memory_free(buffer);
    made = std::max(made, held.size());
    if (made <= threads) throw std::bad_alloc();
    ++threads;
  }
  ~Buffer() {
    const std::scoped_lock lock(pool);
    --threads;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

 private:
  static bool has_room() {
    constexpr std::size_t bytes = std::size_t{136} << 20U;  // A buffer is 128 MiB at most.
    void* room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return room != MAP_FAILED && munmap(room, bytes) == 0;
  }

  static inline std::size_t threads = 0;
  static inline std::size_t made = 0;
};

/// Lives for one call.
class Call {
 public:
  Call() {
    thread_local const bool is_limited = blas_memory_alloc != nullptr && is_memory_limited();
    if (is_limited) {
      thread_local const Buffer own;
      lock_ = std::shared_lock(Buffer::pool);
    }
    // An OpenBLAS built with OpenMP asks the calling thread, and ignores its own setting.
    if (omp_get_max_threads != nullptr) threads_before_ = omp_get_max_threads();
    if (threads_before_ > 1) omp_set_num_threads(1);
  }
  ~Call() {
    if (threads_before_ > 1) omp_set_num_threads(threads_before_);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

 private:
  std::shared_lock<std::shared_mutex> lock_;
  int threads_before_ = 1;
};

}  // namespace

template <class T>
void subtract_product(In<T> a, Oriented<T> b, View<T> c) {
  constexpr CBLAS_TRANSPOSE ops[] = {CblasNoTrans, CblasTrans, CblasConjTrans};
  static constexpr T one{1};
  static constexpr T minus_one{-1};
  const Call call;
  pick<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(
      CblasColMajor, CblasNoTrans, ops[static_cast<int>(b.op)], c.rows(), c.cols(), a.cols(),
      as_factor(minus_one), a.data(), a.stride(), b.stored.data(), b.stored.stride(),
      as_factor(one), c.data(), c.stride());
}

template <class T>
void subtract_square(In<T> a, View<T> c) {
  const Call call;
  pick<T>(cblas_ssyrk, cblas_dsyrk, cblas_cherk, cblas_zherk)(
      CblasColMajor, CblasLower, CblasNoTrans, c.rows(), a.cols(), -1, a.data(), a.stride(), 1,
      c.data(), c.stride());
}

#define CONVOY_INSTANTIATE(T)                                  \
  template void subtract_product(In<T>, Oriented<T>, View<T>); \
  template void subtract_square(In<T>, View<T>)
CONVOY_FOR_EACH_SCALAR(CONVOY_INSTANTIATE);

bool has_avx512() {
  static const bool has = std::ranges::any_of(
      std::array{"SkylakeX", "Cooperlake", "SapphireRapids"},
      [](const char* core) { return strcasecmp(core, openblas_get_corename()) == 0; });
  return has;
}

OneThread::OneThread() : threads_before_(openblas_get_num_threads()) {
  openblas_set_num_threads(1);
}

OneThread::~OneThread() { openblas_set_num_threads(threads_before_); }

}  // namespace convoy::dense::blas
