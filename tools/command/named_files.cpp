#include "named_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "atomic_file.hpp"
#include "convoy/error.hpp"

namespace convoy::cli {
namespace {

namespace fs = std::filesystem;

/// Nothing is lost where a pipe or a device, such as /dev/null, is named twice.
bool are_one_file(const fs::path& first, const fs::path& second) {
  std::error_code absent;
  return fs::is_regular_file(first, absent) && fs::equivalent(first, second, absent);
}

bool will_be_one_file(const fs::path& first, const fs::path& second) {
  std::error_code absent;
  if (fs::exists(first, absent)) return are_one_file(first, second);
  return first.filename() == second.filename() &&
         fs::equivalent(fs::absolute(first, absent).parent_path(),
                        fs::absolute(second, absent).parent_path(), absent);
}

bool lies_in(const fs::path& file, const fs::path& folder) {
  std::error_code absent;
  if (!fs::is_directory(folder, absent)) return false;
  for (fs::path above = fs::weakly_canonical(fs::absolute(file, absent), absent);
       above.has_relative_path();) {
    above = above.parent_path();
    if (fs::equivalent(above, folder, absent)) return true;
  }
  return false;
}

}  // namespace

void NamedFiles::refuse_clashes() const {
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    for (const NamedFile& input : inputs) {
      if (lies_in(output->path, input.path))
        throw UsageError(fmt::format(
            "{} ({}) would become part of the input {} ({}); name a file outside that folder",
            output->path, output->option, input.path, input.option));
      if (!are_one_file(input.path, output->path) ||
          std::ranges::count(output->may_replace, input.option) > 0)
        continue;
      throw UsageError(fmt::format("{} ({}) would replace the input {} ({}); name another file",
                                   output->path, output->option, input.path, input.option));
    }
    for (auto earlier = outputs.begin(); earlier != output; ++earlier) {
      if (!will_be_one_file(earlier->path, output->path)) continue;
      throw UsageError(fmt::format("{} ({}) would replace the output {} ({}); name another file",
                                   output->path, output->option, earlier->path, earlier->option));
    }
  }
}

void NamedFiles::try_outputs() const {
  for (const NamedFile& output : outputs) const AtomicFile trial(output.path);
}

}  // namespace convoy::cli
