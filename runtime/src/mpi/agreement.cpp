#include "mpi/agreement.hpp"

#include <array>
#include <cstring>
#include <set>
#include <string>
#include <typeinfo>

#include "convoy/error.hpp"
#include "inlined_xxhash.hpp"
#include "trace/activity.hpp"

namespace convoy::detail {
namespace {

struct Description {
  std::string type = "unknown";
  std::string message = "something was thrown that is not a std::exception";
  std::string kind;
  int code = 0;
};

Description describe(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const TaskError& failure) {
    return {typeid(TaskError).name(), failure.what(), failure.kind(), failure.code()};
  } catch (const std::exception& failure) {
    return {typeid(failure).name(), failure.what(), "", 0};
  } catch (...) {
    return {};
  }
}

/// Exceptions hold plain pointers to these, so that copying one cannot throw.
const char* keep(const std::string& text) {
  static auto* const kept = new std::set<std::string>;  // It outlasts a static Runtime.
  return kept->insert(text).first->c_str();
}

}  // namespace

void Agreement::digest(std::uint64_t word) {
  digest_ = XXH3_64bits_withSeed(&word, sizeof word, digest_);
}

void Agreement::digest_text(const char* text) {
  digest_ = XXH3_64bits_withSeed(text, std::strlen(text), digest_);
}

void Agreement::digest_values(std::span<const std::byte> values) {
  values_digest_ = XXH3_64bits_withSeed(values.data(), values.size(), values_digest_);
}

std::exception_ptr Agreement::agree(const char* call, const std::exception_ptr& error,
                                    Tally& tally) {
  if (world_.size() == 1) return error;
  if (broken_) return broken_;
  digest_text(call);
  // A rank that only heard of a failure brings a cancellation or a RankError, so those come last.
  const std::int64_t nobody = 2LL * world_.size();
  std::int64_t claim = nobody;
  if (error) {
    const Description own = describe(error);
    const bool is_hearsay =
        own.type == typeid(Cancelled).name() || own.type == typeid(RankError).name();
    claim = world_.rank() + (is_hearsay ? world_.size() : 0);
  }
  const auto digest = static_cast<std::int64_t>(digest_);
  const auto values = static_cast<std::int64_t>(values_digest_);
  const auto [least, sum] = [&] {
    const Activity meeting(Doing::meeting, "meet the other ranks");
    return world_.meet({{digest, ~digest, claim, values, ~values, tally.least}, tally.sum});
  }();
  tally = {least[5], sum};
  if (Tracer* tracer = Tracer::active()) tracer->met_other_ranks();

  const bool calls_differ = least[0] != ~least[1];
  const bool anything_differs = calls_differ || least[3] != ~least[4];
  std::exception_ptr result;
  source_ = least[2] < world_.size() ? static_cast<int>(least[2]) : 0;
  if (least[2] < world_.size()) {
    result = spread(error, source_);
  } else if (anything_differs) {
    result = diagnose(call, !calls_differ);
  } else if (least[2] < nobody) {
    result = std::make_exception_ptr(Cancelled());
  }
  if (anything_differs) broken_ = result;
  return result;
}

std::exception_ptr Agreement::original_on_one_rank(const std::exception_ptr& error) const {
  if (world_.rank() == source_) return error;
  const Description description = describe(error);
  if (description.type == typeid(RankError).name()) return error;
  return std::make_exception_ptr(RankError(description.message, source_, keep(description.type)));
}

std::exception_ptr Agreement::spread(const std::exception_ptr& error, int from) const {
  const Description own = world_.rank() == from ? describe(error) : Description();
  const std::string type = world_.broadcast(own.type, from);
  const std::string message = world_.broadcast(own.message, from);
  const std::string kind = world_.broadcast(own.kind, from);
  const int code = std::stoi(world_.broadcast(std::to_string(own.code), from));
  if (world_.rank() == from) return error;
  if (type == typeid(TaskError).name()) {
    return std::make_exception_ptr(TaskError(message, keep(kind), from, nullptr, code));
  }
  return std::make_exception_ptr(RankError(message, from, keep(type)));
}

std::exception_ptr Agreement::diagnose(const char* call, bool only_values_differ) const {
  const std::string digest = std::to_string(only_values_differ ? values_digest_ : digest_);
  std::array<std::int64_t, 1> first_other{world_.broadcast(digest, 0) != digest ? world_.rank()
                                                                                : world_.size()};
  world_.minimum(first_other);
  const std::string state = "rank " + std::to_string(world_.rank()) + " is at " + call + " after " +
                            std::to_string(tasks_) + " tasks";
  const std::string first = world_.broadcast(state, 0);
  const std::string other = world_.broadcast(state, static_cast<int>(first_other[0]));
  const std::string what = only_values_differ
                               ? "the plain values that they submit (a rank's own belong in a "
                                 "piece or in a local part)"
                               : "their calls, collections or tasks";
  return std::make_exception_ptr(
      UsageError("the ranks' programs disagree in " + what + ": " + first + ", and " + other));
}

}  // namespace convoy::detail
