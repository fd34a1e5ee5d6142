#include "convoy/runtime.hpp"

#include <new>
#include <stdexcept>
#include <string>

#include "batch/cpu_runner.hpp"
#include "graph/end_run.hpp"
#include "pipeline/engine.hpp"
#include "pipeline/transfer_kinds.hpp"

namespace convoy {
namespace detail {

CollectionHandle::CollectionHandle(std::weak_ptr<Engine> engine, PieceId first, std::size_t size)
    : engine_(std::move(engine)), first_(first), size_(size) {}

CollectionHandle::CollectionHandle(CollectionHandle&& other) noexcept
    : engine_(std::move(other.engine_)),
      first_(other.first_),
      size_(std::exchange(other.size_, 0)) {}

CollectionHandle& CollectionHandle::operator=(CollectionHandle&& other) noexcept {
  CollectionHandle taken(std::move(other));
  std::swap(engine_, taken.engine_);
  std::swap(first_, taken.first_);
  std::swap(size_, taken.size_);
  return *this;
}

CollectionHandle::~CollectionHandle() {
  if (const auto engine = engine_.lock()) engine->remove_collection(first_);
}

void CollectionHandle::throw_out_of_range(std::size_t index) const {
  throw UsageError("piece " + std::to_string(static_cast<std::ptrdiff_t>(index)) +
                   " was asked of a collection of " + std::to_string(size_));
}

}  // namespace detail

Phase::Phase(const std::shared_ptr<detail::Engine>& engine, std::string_view name)
    : engine_(engine), number_(engine->begin_phase(name)) {}

Phase::~Phase() {
  if (const auto engine = engine_.lock()) engine->phases().end(number_);
}

std::uint64_t Graph::tasks() const { return recording_ ? recording_->tasks : 0; }
std::uint64_t Graph::batches() const { return recording_ ? recording_->batches.size() : 0; }
double Graph::parallelism() const { return recording_ ? recording_->parallelism : 0; }

Runtime::Runtime(const Options& options) : engine_(std::make_shared<detail::Engine>(options)) {}

Runtime::~Runtime() {
  // A task that calls exit() ends a global Runtime, which would wait for that task.
  // After CUDA's end, StarPU would abort.
  [[maybe_unused]] static const void* volatile spared = nullptr;  // Leak checkers see it.
  if (detail::inside_task || engine_->is_halted())
    spared = new (std::nothrow) std::shared_ptr(std::move(engine_));
}

detail::CollectionHandle Runtime::add_collection(std::string_view name, const Layout& layout,
                                                 std::size_t element_bytes,
                                                 std::optional<std::span<std::byte>> memory) {
  return {engine_, engine_->add_collection(name, layout, element_bytes, memory), layout.size()};
}

bool Runtime::is_on_gpu(const void* address) const {
  return engine_->gpu_node_of(address).has_value();
}

detail::PieceId Runtime::add_temporary(Shape shape, std::size_t element_bytes,
                                       std::optional<int> owner) {
  return engine_->add_temporary(shape, element_bytes, owner);
}

void Runtime::discard(detail::PieceId temporary) { engine_->discard(temporary); }
int Runtime::owner(detail::PieceId piece) const { return engine_->store().owner(piece); }

Shape Runtime::shape(detail::PieceId piece) const {
  const detail::Operand& where = engine_->store().at(piece).where;
  return {where.rows, where.cols};
}

void Runtime::check_rank(int root) const {
  engine_->store().check_owner(root, "the gathered or scattered elements");
}

void Runtime::copy(detail::PieceId from, detail::PieceId to, std::uint32_t element_bytes) {
  const auto text = [](Shape size) {
    return std::to_string(size.rows) + " x " + std::to_string(size.cols);
  };
  if (shape(from).rows != shape(to).rows || shape(from).cols != shape(to).cols) {
    throw UsageError("cannot copy a piece of " + text(shape(from)) + " to one of " +
                     text(shape(to)));
  }
  if (from.row == to.row) return;
  engine_->submit(detail::untyped_task<detail::CopyPiece>(element_bytes, Piece<std::byte>(from),
                                                          Piece<std::byte>(to), element_bytes)
                      .call());
}

void Runtime::end_run(detail::PieceId piece, std::uint32_t element_bytes) {
  engine_->submit(
      detail::untyped_task<detail::EndRun>(element_bytes, Piece<std::byte>(piece)).call());
}

void Runtime::run_locally(std::span<const detail::PieceId> needs,
                          const std::function<void()>& part) {
  engine_->locally(needs, part);
}

void Runtime::together(const std::function<void()>& work) { engine_->together(work); }

void Runtime::parallel(const char* name, int count, const std::function<void(int)>& work) {
  engine_->parallel(name, count, work);
}

void Runtime::submit(const detail::KindInfo& kind, const std::byte* values,
                     std::span<const detail::Argument> arguments, Priority priority) {
  engine_->submit({&kind, values, arguments, priority});
}

void Runtime::flush() { engine_->flush(); }
void Runtime::wait() { engine_->wait(); }
void Runtime::cancel() noexcept { engine_->cancel(); }

void Runtime::access(detail::PieceId piece, bool writes,
                     const std::function<void(void*, int, int)>& use) {
  engine_->access(piece, writes, use);
}

void Runtime::access(const detail::CollectionHandle& pieces, bool writes,
                     const std::function<void(std::size_t, void*, int, int)>& use) {
  engine_->access_all(pieces.first(), pieces.size(), writes, use);
}

Graph Runtime::record(const std::function<void()>& submit_tasks) {
  Graph graph;
  graph.recording_ = engine_->record(submit_tasks);
  return graph;
}

void Runtime::run(const Graph& graph) { engine_->run(graph.recording_); }

void Runtime::lend(const std::vector<AnyPiece>& pieces, const Borrower& borrow) {
  engine_->lend(pieces, borrow);
}

Progress Runtime::progress() const { return engine_->progress(); }

int Runtime::rank() const { return engine_->world().rank(); }
int Runtime::ranks() const { return engine_->world().size(); }
const Machine& Runtime::machine() const { return engine_->machine(); }
Statistics Runtime::statistics() const { return engine_->statistics(); }
std::vector<Setting> Runtime::settings() const { return engine_->settings().describe(); }

}  // namespace convoy
