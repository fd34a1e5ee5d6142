#include <variant>

#include "calls.hpp"
#include "convoy/spgemm.hpp"
#include "matrix.hpp"

using namespace convoy;
using namespace convoy::c;

struct convoy_product {
  std::shared_ptr<Runtime> runtime;
  std::variant<SparseProduct<double>, SparseProduct<float>> typed;
};

namespace {

template <class T>
constexpr int value_type = std::is_same_v<T, double> ? CONVOY_DOUBLE : CONVOY_FLOAT;

/// Ranks have different operands, so all must hear that one's are wrong.
template <class T>
class Operands {
 public:
  Operands(Runtime& runtime, const convoy_matrix* a, const convoy_matrix* b) {
    runtime.together([&] {
      a_ = std::make_shared<Imported<T>>(a, value_type<T>);
      b_ = a == b ? a_ : std::make_shared<Imported<T>>(b, value_type<T>);
      for (const convoy_format& format : {a->format, b->format}) {
        if (runtime.ranks() > 1 &&
            (format.layout != CONVOY_CSR || format.storage != CONVOY_GENERAL))
          throw UsageError("on several ranks, a product takes blocks of rows, in general CSR");
      }
    });
  }
  CsrView<T> a() const { return a_->view(); }
  CsrView<T> b() const { return b_->view(); }

 private:
  std::shared_ptr<Imported<T>> a_;
  std::shared_ptr<Imported<T>> b_;
};

int create(convoy_runtime* runtime, const convoy_matrix* a, const convoy_matrix* b, bool is_triple,
           convoy_product** product) {
  return status_of([&] {
    required(product, "the place for the product") = nullptr;
    Runtime& on = *required(runtime, "the runtime").shared;
    const auto multiply = [&]<class T>(const Operands<T>& operands) {
      *product = new convoy_product{
          runtime->shared, is_triple ? SparseProduct<T>::triple(on, operands.a(), operands.b())
                                     : SparseProduct<T>(on, operands.a(), operands.b())};
    };
    constant(required(a, "the matrix").format.value_type, 2, "a product's value type") ==
            CONVOY_DOUBLE
        ? multiply(Operands<double>(on, a, b))
        : multiply(Operands<float>(on, a, b));
  });
}

}  // namespace

int convoy_product_create(convoy_runtime* runtime, const convoy_matrix* a, const convoy_matrix* b,
                          convoy_product** product) {
  return create(runtime, a, b, false, product);
}

int convoy_product_create_triple(convoy_runtime* runtime, const convoy_matrix* a,
                                 const convoy_matrix* p, convoy_product** product) {
  return create(runtime, a, p, true, product);
}

int convoy_product_refill(convoy_product* product, const convoy_matrix* a, const convoy_matrix* b) {
  return status_of([&] {
    std::visit(
        [&]<class T>(SparseProduct<T>& typed) {
          const Operands<T> operands(*product->runtime, a, b);
          typed.refill(operands.a(), operands.b());
        },
        required(product, "the product").typed);
  });
}

int convoy_product_size(const convoy_product* product, int64_t* rows, int64_t* cols,
                        int64_t* entries) {
  return status_of([&] {
    std::visit(
        [&](const auto& typed) {
          required(rows, "the place for the rows") = typed.result().rows;
          required(cols, "the place for the columns") = typed.result().cols;
          required(entries, "the place for the entries") = std::ssize(typed.result().values);
        },
        required(product, "the product").typed);
  });
}

int convoy_product_get(const convoy_product* product, const convoy_format* format, void* starts,
                       void* indices, void* values) {
  return status_of([&] {
    std::visit(
        [&]<class T>(const SparseProduct<T>& typed) {
          if (required(format, "the format").value_type != value_type<T>)
            throw UsageError("the format's value type is not the operands'");
          export_matrix(typed.result(), *format, starts, indices, values);
        },
        required(product, "the product").typed);
  });
}

void convoy_product_destroy(convoy_product* product) { delete product; }
