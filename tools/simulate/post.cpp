#include "simulate/post.hpp"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <new>

#include "convoy/error.hpp"

namespace convoy::simulation {
namespace {

/// A letter has pages of its own, which go back to the system once it is read.
std::uint64_t whole_pages(std::uint64_t bytes) {
  static const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  return (bytes + page - 1) / page * page;
}

struct Envelope {
  std::uint64_t earlier;  // The place of the letter before it in its mailbox, or zero.
  Address address;
  std::uint64_t bytes;
  Contents contents;
};

[[noreturn]] void fail() {
  throw Error(std::string("the simulated ranks cannot exchange data: ") + std::strerror(errno));
}

template <class Call, class Byte>
void transfer_all(Call call, int descriptor, std::span<Byte> bytes, std::uint64_t place) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t count = call(descriptor, bytes.data() + done, bytes.size() - done,
                               static_cast<off_t>(place + done));
    if (count <= 0 && errno != EINTR) fail();
    done += std::max<ssize_t>(count, 0);
  }
}

void wait_for(sem_t& semaphore) {
  while (sem_wait(&semaphore) != 0) {
    if (errno != EINTR) fail();
  }
}

}  // namespace

struct Post::Shared {
  Setup setup;
  std::atomic<std::uint64_t> end;  // Of the latest letter.
  sem_t free_cores = {};
  std::atomic<int> arrived = 0;
  std::atomic<std::uint64_t> meetings = 0;
  FewWords folded = {};
};

struct Post::Mailbox {
  std::atomic<std::uint64_t> latest = 0;
  std::atomic<bool> is_entered = false;
  std::atomic<bool> has_core = false;
  std::atomic<bool> is_asleep = false;
  std::atomic<bool> is_called = false;  // To the end of a meeting.
  FewWords words{};
  sem_t bell{};
};

Post::Post(const Setup& setup, int cores)
    : descriptor_(memfd_create("convoy-simulation", 0)), own_(setup.ranks) {
  if (descriptor_ < 0) fail();
  map(setup.ranks);
  if (ftruncate(descriptor_, static_cast<off_t>(mapped_bytes_)) != 0) fail();
  new (shared_) Shared{setup, mapped_bytes_};
  sem_init(&shared_->free_cores, 1, cores);
  for (int number = 0; number <= setup.ranks; ++number)
    sem_init(&(new (&mailbox(number)) Mailbox)->bell, 1, 0);
}

Post::Post(int descriptor, int mailbox) : descriptor_(descriptor), own_(mailbox) {
  Setup setup;
  transfer_all(pread, descriptor_, std::as_writable_bytes(std::span(&setup, 1)), 0);
  map(setup.ranks);
}

Post::~Post() {
  munmap(shared_, mapped_bytes_);
  close(descriptor_);
}

void Post::map(int ranks) {
  mapped_bytes_ = whole_pages(sizeof(Shared) + (ranks + 1) * sizeof(Mailbox));
  void* memory = mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (memory == MAP_FAILED) fail();
  shared_ = static_cast<Shared*>(memory);
}

const Setup& Post::setup() const { return shared_->setup; }

Post::Mailbox& Post::mailbox(int number) const {
  return reinterpret_cast<Mailbox*>(shared_ + 1)[number];
}

void Post::send(int to, std::uint64_t tag, std::span<const std::byte> bytes, Contents contents) {
  const std::uint64_t place = shared_->end.fetch_add(whole_pages(sizeof(Envelope) + bytes.size()));
  transfer_all(pwrite, descriptor_, bytes, place + sizeof(Envelope));
  Mailbox& box = mailbox(to);
  Envelope envelope{box.latest, {own_, tag}, bytes.size(), contents};
  do {
    transfer_all(pwrite, descriptor_, std::as_bytes(std::span(&envelope, 1)), place);
  } while (!box.latest.compare_exchange_strong(envelope.earlier, place));
  sem_post(&box.bell);
}

std::vector<Address> Post::collect() {
  std::vector<Address> addresses;
  Envelope envelope{};
  for (std::uint64_t place = mailbox(own_).latest.exchange(0); place != 0;
       place = envelope.earlier) {
    transfer_all(pread, descriptor_, std::as_writable_bytes(std::span(&envelope, 1)), place);
    letters_.emplace(envelope.address, Letter{place, envelope.bytes, envelope.contents});
    addresses.push_back(envelope.address);
  }
  return addresses;
}

Contents Post::take(Address address, std::span<std::byte> memory) {
  const Letter letter = letters_.extract(address).mapped();
  if (letter.bytes > memory.size()) throw Error("a message is longer than its receiver expects");
  transfer_all(pread, descriptor_, memory.first(letter.bytes), letter.place + sizeof(Envelope));
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            static_cast<off_t>(letter.place),
            static_cast<off_t>(whole_pages(sizeof(Envelope) + letter.bytes)));
  return letter.contents;
}

std::string Post::take_text(Address address) {
  std::string text(size_of(address), '\0');
  take(address, std::as_writable_bytes(std::span(text)));
  return text;
}

std::uint64_t Post::arrive(const FewWords& own, void (*fold)(FewWords&, const FewWords&)) {
  const int ranks = setup().ranks;
  const std::uint64_t meeting = shared_->meetings;
  mailbox(own_).words = own;
  if (++shared_->arrived < ranks) return meeting;
  FewWords& all = shared_->folded = mailbox(0).words;
  for (int rank = 1; rank < ranks; ++rank) fold(all, mailbox(rank).words);
  shared_->arrived = 0;
  shared_->end += whole_pages(1);  // For `are_stuck`, as a letter would.
  ++shared_->meetings;
  for (int rank = 0; rank < ranks; ++rank) {
    mailbox(rank).is_called = true;
    sem_post(&mailbox(rank).bell);
  }
  return meeting;
}

bool Post::has_met(std::uint64_t meeting) const { return shared_->meetings > meeting; }
const FewWords& Post::folded() const { return shared_->folded; }

void Post::take_core() {
  wait_for(shared_->free_cores);
  mailbox(own_).has_core = true;
}

bool Post::enter() {
  if (mailbox(own_).is_entered.exchange(true)) return false;
  take_core();
  return true;
}

void Post::leave(int rank) {
  if (mailbox(rank).has_core.exchange(false)) sem_post(&shared_->free_cores);
}

void Post::sleep() {
  Mailbox& box = mailbox(own_);
  while (sem_trywait(&box.bell) == 0) {
  }
  if (box.is_called.exchange(false) || box.latest != 0) return;
  leave(own_);
  box.is_asleep = true;
  wait_for(box.bell);
  box.is_asleep = false;
  take_core();
}

/// A rank that was looked at can wake only for a later letter, which would move the end.
bool Post::are_stuck(std::span<const int> ranks) const {
  const auto all_sleep = [&] {
    return std::ranges::all_of(ranks, [&](int rank) {
      const Mailbox& box = mailbox(rank);
      return box.latest == 0 && !box.is_called && box.is_asleep;
    });
  };
  // The first look sees out the letters that were begun before the end was read.
  const std::uint64_t end = shared_->end;
  return all_sleep() && all_sleep() && end == shared_->end;
}

}  // namespace convoy::simulation
