// An operation's arrays in one form, and whether they fit their pattern and one another.
#pragma once

#include "steps.hpp"

namespace convoy::sddmm {

struct Described {
  const char* name;
  const void* address;
  NumberType type;
  ArrayShape shape;  // In its own numbers.
  Axis axis;
  bool is_output;
  /// Dense arrays of one family have one depth.
  int family = 0;
};

/// In the order of the operation's members, but for the optional one, which is last.
std::vector<Described> arrays_of(const SparseOperation& operation);

struct Checked {
  NumberType type;  // Of the dense arrays, or else the shortest.
  bool is_on_gpu;
};

/// Collective. Throws InputError.
Checked check_operation(const Plan& plan, const SparseOperation& operation,
                        const std::vector<Described>& arrays);

}  // namespace convoy::sddmm
