// Sparse products on a GPU beside cuSPARSE: with operands and result on the device, and from host
// to host. Both sides take their device memory from a cache.
#include "bench/comparisons.hpp"
#include "bench/cusparse_peer.hpp"
#include "bench/product_peers.hpp"
#include "cli/stopwatch.hpp"
#include "command/describe_workers.hpp"
#include "convoy/device_product.hpp"

namespace convoy::bench {
namespace {

struct Times {
  double on_device = INFINITY;
  double refill = INFINITY;
  double host_to_host = INFINITY;
};

double fastest(const std::function<void()>& work) {
  return fastest_run([&] { return cli::seconds_of(work); });
}

void check(const CsrMatrix<double>& result, const Fingerprint& wanted, const char* whose) {
  if (!Fingerprint::of(result).matches(wanted))
    throw Error(fmt::format("{} product differs from Convoy's from the host", whose));
}

void time_on_device(Runtime& runtime, const ProductProblem& problem, const Fingerprint& wanted,
                    Times& times) {
  const int size = problem.a.rows;
  KeptCsr<std::int64_t> a;
  KeptCsr<std::int64_t> mask;
  KeptCsr<std::int64_t> c;
  a.upload(problem.a);
  const CsrView<double> factor(size, size, a.starts.used(), a.columns.used(), a.values.used());
  DeviceProductOptions options{.complement_mask = problem.complement_mask,
                               .semiring = problem.semiring};
  if (problem.mask) {
    mask.upload(*problem.mask);
    options.mask = {size, size, mask.starts.used(), mask.columns.used()};
  }
  const auto multiply = [&] {
    DeviceProduct<> product(runtime, factor, factor, c.starts.take(size + 1UL), options);
    product.fill(c.columns.take(product.entries()), c.values.take(product.entries()));
    return product;
  };
  times.on_device = fastest(multiply);
  check(c.download(size), wanted, "the device's");
  DeviceProduct<> product = multiply();
  check_status(cudaMemset(c.values.used().data(), 0xff, c.values.used().size_bytes()),
               "cudaMemset");
  check_status(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
  times.refill = fastest([&] { product.refill(factor.values, factor.values, c.values.used()); });
  check(c.download(size), wanted, "the refilled");
}

/// By the fastest of its algorithms that does not give up.
Times time_cusparse(const ProductProblem& problem, const Fingerprint& wanted) {
  CusparseSquare square;
  square.a.upload(problem.a);
  Times times;
  cusparseSpGEMMAlg_t best = CUSPARSE_SPGEMM_DEFAULT;
  std::string failure;
  for (const auto algorithm :
       {CUSPARSE_SPGEMM_DEFAULT, CUSPARSE_SPGEMM_ALG2, CUSPARSE_SPGEMM_ALG3}) {
    if (algorithm == CUSPARSE_SPGEMM_ALG3 && std::isfinite(times.on_device))
      break;  // It is ALG2 in chunks.
    try {
      const double seconds = fastest([&] { square.multiply(algorithm); });
      if (seconds < times.on_device)
        std::tie(times.on_device, best) = std::pair(seconds, algorithm);
    } catch (const Error& error) {
      failure = error.what();
    }
  }
  if (!std::isfinite(times.on_device)) throw Error(problem.name + ": " + failure);
  CsrMatrix<double> c;
  times.host_to_host = fastest_run([&] {
    c = {};
    return cli::seconds_of([&] {
      square.a.upload(problem.a);
      square.multiply(best);
      c = square.c.download(problem.a.cols);
    });
  });
  check(c, wanted, "cuSPARSE's");
  return times;
}

}  // namespace

void compare_products_on_gpu(const std::vector<std::string>& names, cli::Report& report) {
  Runtime runtime({.device = Device::cuda});
  report.line(fmt::format("Milliseconds, on {}", cli::describe_workers(runtime.machine())));
  Ratios ratios;
  for (const std::string& name : or_standard_products(names)) {
    const ProductProblem problem = product_named(name);
    Times own;
    std::unique_ptr<SparseProduct<>> product;
    own.host_to_host = fastest_run([&] {
      product.reset();
      return cli::seconds_of(
          [&] { product = std::make_unique<SparseProduct<>>(problem.multiply(runtime)); });
    });
    const Fingerprint wanted = Fingerprint::of(product->result());
    product.reset();
    add_row(problem, {{"convoy_from_host", 1e3 * own.host_to_host}}, report);
    if (problem.p) continue;
    time_on_device(runtime, problem, wanted, own);
    add_row(problem, {{"convoy", 1e3 * own.on_device}, {"refill", 1e3 * own.refill}}, report);
    if (!problem.is_plain()) continue;
    const Times theirs = time_cusparse(problem, wanted);
    add_row(
        problem,
        {{"cusparse", 1e3 * theirs.on_device}, {"cusparse_from_host", 1e3 * theirs.host_to_host}},
        report);
    ratios["against cuSPARSE, on the device"].push_back(theirs.on_device / own.on_device);
    ratios["against cuSPARSE, host to host"].push_back(theirs.host_to_host / own.host_to_host);
  }
  report.count(runtime);
  conclude(report, ratios);
}

}  // namespace convoy::bench
