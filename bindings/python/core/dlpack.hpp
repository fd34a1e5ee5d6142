#pragma once

#include "convoy/runtime.hpp"

namespace convoy::python {

/// The handle of a CUDA stream. Zero is the legacy default stream, which `_dlpack.take` names.
using Stream = std::uintptr_t;

/// For an array on this DLPack device, whose owner has ordered its work on it before `stream`.
/// Waits until that is done, whether it reads or writes. Throws InputError if the runtime cannot
/// reach it.
void wait_for_producer(const Runtime& runtime, int device_type, int device, Stream stream = 0);

}  // namespace convoy::python
