#pragma once

namespace convoy {

/// Below this many bytes, looking up the limits takes longer than using the memory.
inline constexpr double surely_available = 1 << 26;

/// Bytes of a figure in /proc/self/status, such as "VmHWM:"; zero if it is not there.
double own_memory(const char* key);

/// Bytes that this process can still fill, by the machine's, its control group's and its own
/// limits. The system promises more than that, and then kills the process that uses it.
/// `untouched` bytes are mapped already, and are yet to be filled.
double available_memory(double untouched = 0);

/// Throws a std::bad_alloc that gives both figures, unless so many bytes are available.
void require_available(double bytes, double untouched = 0);

}  // namespace convoy
