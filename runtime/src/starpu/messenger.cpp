#include "starpu/messenger.hpp"

#include <starpu_mpi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <new>
#include <optional>
#include <vector>

#include "mpi/collectives.hpp"
#include "starpu/gpus.hpp"
#include "starpu/landing.hpp"
#include "starpu/threads.hpp"

namespace convoy::detail {
namespace {

starpu_data_handle_t handle_for(void* memory, std::size_t bytes) {
  starpu_data_handle_t handle = nullptr;
  starpu_variable_data_register(&handle, STARPU_MAIN_RAM, reinterpret_cast<std::uintptr_t>(memory),
                                bytes);
  starpu_data_set_sequential_consistency_flag(handle, 0);
  return handle;
}

/// One message on its way. A bare one's mark has the next tag. It deletes itself.
class PendingMessage {
 public:
  PendingMessage(Job& job, Transfer transfer, starpu_mpi_tag_t tag, MPI_Comm communicator,
                 Failure& failure, Landing& landing)
      : job_(job),
        transfer_(transfer),
        tag_(tag),
        communicator_(communicator),
        failure_(failure),
        landing_(landing),
        bytes_(transfer.bytes_of(*job.batch->slabs.front().slab)) {}

  /// Memory for a message is past recovery: the other rank cannot be told.
  static void start(void* self) noexcept {
    auto& message = *static_cast<PendingMessage*>(self);
    try {
      message.start();
    } catch (const std::bad_alloc&) {
      std::fprintf(stderr, "convoy: out of memory for a message of %zu bytes %s rank %d\n",
                   message.bytes_, message.transfer_.sends ? "to" : "from", message.transfer_.peer);
      MPI_Abort(message.communicator_, EXIT_FAILURE);
    }
  }

 private:
  void start() {
    if (job_.traced != nullptr) job_.traced->start = now();
    Buffer& buffer = *job_.operands.front().buffer;
    const bool sends_zeros = transfer_.sends && failure_.stops_bodies();
    handle_ = buffer.handle();
    if (sends_zeros || handle_ == nullptr) {
      handle_ = handle_for(
          sends_zeros ? zeros_.emplace(bytes_).data() : buffer.host_address() + transfer_.offset,
          bytes_);
      owns_handle_ = true;
    }
    mark_ = sends_zeros ? std::byte{0} : std::byte{1};
    // The host reads the mark of a message that is not bare.
    if (!transfer_.sends && !owns_handle_)
      node_ = landing_.reserve(bytes_, transfer_.bare_bytes > 0);
    if (!node_) return post();
    starpu_data_acquire_on_node_cb(handle_, *node_, STARPU_W, post_where_allocated, this);
  }

  /// StarPU-MPI receives into a memory in which the handle has a buffer.
  static void post_where_allocated(void* self) {
    auto& message = *static_cast<PendingMessage*>(self);
    starpu_data_release_on_node(message.handle_, message.node_.value_or(STARPU_MAIN_RAM));
    message.post();
  }

  void post() {
    if (transfer_.bare_bytes > 0) {
      post_bare();
    } else if (transfer_.sends) {
      starpu_mpi_isend_detached(handle_, transfer_.peer, tag_, communicator_, end, this);
    } else {
      starpu_mpi_irecv_detached(handle_, transfer_.peer, tag_, communicator_, bring_to_host, this);
    }
  }

  void post_bare() {
    mark_handle_ = handle_for(&mark_, 1);
    const auto move = transfer_.sends ? starpu_mpi_isend_detached : starpu_mpi_irecv_detached;
    move(handle_, transfer_.peer, tag_, communicator_, end_part, this);
    move(mark_handle_, transfer_.peer, tag_ + 1, communicator_, end_part, this);
  }

  static void end_part(void* self) {
    auto& message = *static_cast<PendingMessage*>(self);
    if (--message.parts_left_ > 0) return;
    use_own_gpu();  // This is StarPU-MPI's thread.
    if (!message.transfer_.sends && message.mark_ == std::byte{0}) message.failure_.cancel();
    starpu_data_unregister_submit(message.mark_handle_);
    end(self);
  }

  static void bring_to_host(void* self) {
    use_own_gpu();  // This is StarPU-MPI's thread.
    starpu_data_acquire_cb(static_cast<PendingMessage*>(self)->handle_, STARPU_R, read_mark, self);
  }

  static void read_mark(void* self) {
    const auto& message = *static_cast<PendingMessage*>(self);
    const auto* bytes =
        static_cast<std::byte*>(starpu_data_handle_to_pointer(message.handle_, STARPU_MAIN_RAM));
    if (bytes[message.bytes_ - 1] == std::byte{0}) message.failure_.cancel();
    starpu_data_release(message.handle_);
    end(self);
  }

  static void end(void* self) {
    use_own_gpu();
    const std::unique_ptr<PendingMessage> message(static_cast<PendingMessage*>(self));
    if (message->job_.traced != nullptr) message->job_.traced->end = now();
    if (message->node_) message->landing_.leave(*message->node_, message->bytes_);
    if (message->owns_handle_) starpu_data_unregister_submit(message->handle_);
    if (starpu_task_submit(message->job_.task) != 0) std::abort();
  }

  Job& job_;
  Transfer transfer_;
  starpu_mpi_tag_t tag_;
  MPI_Comm communicator_;
  Failure& failure_;
  Landing& landing_;
  std::size_t bytes_;
  std::optional<int> node_;
  starpu_data_handle_t handle_ = nullptr;
  bool owns_handle_ = false;
  std::optional<HostBlock> zeros_;
  std::byte mark_{};
  starpu_data_handle_t mark_handle_ = nullptr;
  std::atomic<int> parts_left_ = 2;
};

/// A counted message goes as its first int and then, with the next tag, as many more as that says.
/// It deletes itself.
class CountedMessage {
 public:
  CountedMessage(Job& job, Transfer transfer, starpu_mpi_tag_t tag, MPI_Comm communicator,
                 Failure& failure, std::atomic<std::uint64_t>& bytes_sent)
      : job_(job),
        transfer_(transfer),
        tag_(tag),
        communicator_(communicator),
        failure_(failure),
        bytes_sent_(bytes_sent) {}

  static void start(void* self) noexcept {
    auto& message = *static_cast<CountedMessage*>(self);
    if (message.job_.traced != nullptr) message.job_.traced->start = now();
    message.is_void_ = message.transfer_.sends && message.failure_.stops_bodies();
    message.slab_ = message.is_void_ ? nullptr : message.buffer().handle();
    if (message.slab_ == nullptr) return move_count(self);
    starpu_data_acquire_cb(message.slab_, message.transfer_.sends ? STARPU_R : STARPU_W, move_count,
                           self);
  }

 private:
  Buffer& buffer() const { return *job_.operands.front().buffer; }

  static void move_count(void* self) noexcept {
    auto& message = *static_cast<CountedMessage*>(self);
    if (message.slab_ != nullptr) {
      message.ints_ =
          static_cast<int*>(starpu_data_handle_to_pointer(message.slab_, STARPU_MAIN_RAM));
    } else if (!message.is_void_) {
      message.ints_ = reinterpret_cast<int*>(message.buffer().host_address());
    }
    message.move(0, 1, move_rest);
  }

  static void move_rest(void* self) {
    use_own_gpu();  // This is StarPU-MPI's thread.
    auto& message = *static_cast<CountedMessage*>(self);
    starpu_data_unregister_submit(std::exchange(message.part_, nullptr));
    const int count = message.ints_[0];
    if (count == 0 && !message.transfer_.sends) message.failure_.cancel();
    count > 1 ? message.move(1, count - 1, end) : end(self);
  }

  void move(int first, std::size_t count, void (*then)(void*)) {
    part_ = handle_for(ints_ + first, count * sizeof(int));
    if (transfer_.sends) bytes_sent_ += count * sizeof(int);
    (transfer_.sends ? starpu_mpi_isend_detached : starpu_mpi_irecv_detached)(
        part_, transfer_.peer, tag_ + first, communicator_, then, this);
  }

  static void end(void* self) {
    const std::unique_ptr<CountedMessage> message(static_cast<CountedMessage*>(self));
    if (TraceNode* traced = message->job_.traced) {
      traced->end = now();
      traced->message_bytes = std::max(message->ints_[0], 1) * sizeof(int);
    }
    if (message->part_ != nullptr) starpu_data_unregister_submit(message->part_);
    if (message->slab_ != nullptr) starpu_data_release(message->slab_);
    if (starpu_task_submit(message->job_.task) != 0) std::abort();
  }

  Job& job_;
  Transfer transfer_;
  starpu_mpi_tag_t tag_;
  MPI_Comm communicator_;
  Failure& failure_;
  std::atomic<std::uint64_t>& bytes_sent_;
  bool is_void_ = false;
  int zero_ = 0;
  int* ints_ = &zero_;
  starpu_data_handle_t slab_ = nullptr;
  starpu_data_handle_t part_ = nullptr;
};

/// Messages that their caller waits for.
class AwaitedMessages {
 public:
  void add(HostMessage message, starpu_mpi_tag_t tag, MPI_Comm communicator) {
    handles_.push_back(handle_for(message.memory.data(), message.memory.size()));
    (message.sends ? starpu_mpi_isend_detached : starpu_mpi_irecv_detached)(
        handles_.back(), message.peer, tag, communicator, note_end, this);
  }

  void wait() {
    std::unique_lock lock(mutex_);
    has_ended_.wait(lock, [this] { return ended_ == handles_.size(); });
    for (starpu_data_handle_t handle : handles_) starpu_data_unregister(handle);
  }

 private:
  static void note_end(void* self) {
    auto& messages = *static_cast<AwaitedMessages*>(self);
    const std::scoped_lock lock(messages.mutex_);
    ++messages.ended_;
    messages.has_ended_.notify_one();
  }

  std::vector<starpu_data_handle_t> handles_;
  std::mutex mutex_;
  std::condition_variable has_ended_;
  std::size_t ended_ = 0;
};

class MpiMessenger final : public Messenger {
 public:
  MpiMessenger(const World& world, Failure& failure)
      : communicator_(MPI_Comm_f2c(world.data_communicator())),
        failure_(failure),
        counts_(world.size()),
        host_counts_(world.size()) {
    // The progress thread inherits this rank's cores; StarPU would pin it on top of a worker.
    setenv("STARPU_MPI_NOBIND", "1", 0);
    const RoomForThreads room(1);
    if (starpu_mpi_init_comm(nullptr, nullptr, 0, communicator_) != 0)
      throw Error("StarPU-MPI did not start");
    end_job_on_errors(communicator_);  // StarPU-MPI has just told MPI to return them.
  }

  ~MpiMessenger() override { starpu_mpi_shutdown_comm(communicator_); }

  starpu_task* prepare(Job& job, Transfer transfer) override {
    starpu_mpi_tag_t& next_tag = counts_[transfer.peer][transfer.sends ? 1 : 0];
    const starpu_mpi_tag_t tag = std::exchange(next_tag, next_tag + 2);
    starpu_task* trigger = starpu_task_create();
    trigger->name = transfer.sends ? "send" : "receive";
    if (transfer.is_counted) {
      trigger->callback_func = CountedMessage::start;
      trigger->callback_arg =
          new CountedMessage(job, transfer, tag, communicator_, failure_, counted_bytes_);
    } else {
      trigger->callback_func = PendingMessage::start;
      trigger->callback_arg =
          new PendingMessage(job, transfer, tag, communicator_, failure_, landing_);
    }
    return trigger;
  }

  void carry(std::span<const HostMessage> messages) override {
    constexpr std::size_t max_part_bytes = std::size_t{1} << 30U;  // MPI counts in ints.
    constexpr starpu_mpi_tag_t first_tag = starpu_mpi_tag_t{1} << 62U;
    AwaitedMessages parts;
    for (auto [peer, sends, rest] : messages) {
      while (!rest.empty()) {
        const std::size_t bytes = std::min(rest.size(), max_part_bytes);
        parts.add({peer, sends, rest.first(bytes)}, first_tag + host_counts_[peer][sends ? 1 : 0]++,
                  communicator_);
        rest = rest.subspan(bytes);
      }
    }
    parts.wait();
  }

  std::uint64_t counted_bytes() const override { return counted_bytes_; }

 private:
  MPI_Comm communicator_;
  Failure& failure_;
  Landing landing_;
  std::vector<std::array<starpu_mpi_tag_t, 2>> counts_;
  std::vector<std::array<starpu_mpi_tag_t, 2>> host_counts_;
  std::atomic<std::uint64_t> counted_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Messenger> make_messenger(const World& world, Failure& failure) {
  return std::make_unique<MpiMessenger>(world, failure);
}

}  // namespace convoy::detail
