#include "fuzz/readers.hpp"

#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <complex>
#include <cstring>

#include "convoy/gbdt.hpp"
#include "convoy/io/table_files.hpp"
#include "convoy/lda.hpp"
#include "trace/outputs.hpp"

namespace convoy::testing {
namespace {

/// A few bytes may state a size that is legal, and takes gigabytes.
constexpr std::int32_t small = 1 << 16;

void no_warning(const std::string&) {}

Runtime& runtime() {
  static Runtime one({.device = Device::cpu});
  return one;
}

void read_matrix(const std::string& path) {
  const io::Triplets matrix = io::read_matrix(path, no_warning);
  if (matrix.rows < small) io::to_csr<std::complex<double>>(matrix);
}

void read_corpus(const std::string& path) {
  const Documents counts = io::read_corpus(path, no_warning).counts;
  if (std::ssize(counts.row_starts) != counts.rows + 1LL ||
      counts.row_starts.back() != std::ssize(counts.columns) ||
      std::ranges::any_of(counts.columns,
                          [&](int word) { return word < 0 || word >= counts.cols; }))
    throw std::logic_error("the corpus that was read is not sound");
}

void read_table(const std::string& path) {
  const auto table = io::TableFile::open(path, no_warning, {.may_assume_no_header = true});
  std::vector<io::ColumnRequest> requests(table->names.size());
  for (std::int32_t at = 0; io::ColumnRequest & request : requests) {
    request = {at, at % 4 == 3 ? io::ColumnRequest::Kind::text : request.kind, at % 2 == 1};
    ++at;
  }
  table->read(requests);
}

void read_topics(const std::string& path) {
  const TopicModel model = TopicModel::load(path);
  Topics(model).top_words(model.topics() - 1, 5);
}

/// Of the run that wrote the sample.
void read_checkpoint(const std::string& path) {
  static const Documents documents{2, 4, {0, 3, 5}, {0, 1, 2, 1, 3}, {4, 2, 9, 3, 5}};
  TopicTrainer trainer(runtime(), documents, {.topics = 3, .sweeps = 40});
  trainer.resume(path);
  trainer.sweep();
}

void read_trees(const std::string& path) {
  const BoostedModel model = BoostedModel::load(path);
  const std::vector<float> row(model.features.size(), 1);
  predict(runtime(), model,
          Features::of_rows(row.data(), 1, static_cast<std::int32_t>(row.size())));
}

void read_trace(const std::string& path) {
  const trace::Trace read = trace::read_trace(path);
  trace::html_report(read, "");
  trace::batch_graph(read, 100);
  if (!read.ranks[0].first_tasks.empty()) trace::task_graph(read, 100);
}

/// Zero past the end.
template <class T>
std::size_t number_at(const std::string& bytes, std::size_t at) {
  T value = 0;
  if (at < bytes.size() && sizeof value <= bytes.size() - at)
    std::memcpy(&value, &bytes[at], sizeof value);
  return std::min<std::size_t>(value, bytes.size());
}

void put_checksum(std::string& bytes, std::size_t at,
                  std::initializer_list<std::array<std::size_t, 2>> parts) {
  std::uint32_t sum = 0;
  for (const auto [first, count] : parts) {
    if (first + count > bytes.size()) return;
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data() + first), count);
  }
  if (at + sizeof sum <= bytes.size()) std::memcpy(&bytes[at], &sum, sizeof sum);
}

void mend_sections(std::string& bytes) {
  for (std::size_t at = bytes.find('\n') + 9; at < bytes.size();) {
    const std::size_t name = number_at<std::uint64_t>(bytes, at);
    const std::size_t content = number_at<std::uint64_t>(bytes, at + 8 + name);
    put_checksum(bytes, at + 16 + name + content, {{at + 8, name}, {at + 16 + name, content}});
    at += 20 + name + content;
  }
}

void mend_zip(std::string& bytes) {
  for (std::size_t entry = 0; (entry = bytes.find("PK\1\2", entry + 1)) != std::string::npos;) {
    const std::size_t header = number_at<std::uint32_t>(bytes, entry + 42);
    const std::size_t data = header + 30 + number_at<std::uint16_t>(bytes, header + 26) +
                             number_at<std::uint16_t>(bytes, header + 28);
    if (number_at<std::uint16_t>(bytes, entry + 10) == 0)  // Not compressed.
      put_checksum(bytes, entry + 16, {{data, number_at<std::uint32_t>(bytes, entry + 20)}});
  }
}

}  // namespace

std::span<const Reader> readers() {
  static constexpr std::array all{Reader{"matrix", read_matrix},
                                  Reader{"corpus", read_corpus},
                                  Reader{"table", read_table},
                                  Reader{"topics", read_topics},
                                  Reader{"checkpoint", read_checkpoint},
                                  Reader{"trees", read_trees},
                                  Reader{"trace", read_trace}};
  return all;
}

bool accepts(const Reader& reader, std::string bytes) {
  if (bytes.starts_with("Convoy ")) mend_sections(bytes);
  if (bytes.starts_with("PK")) mend_zip(bytes);
  static const int file = memfd_create("input", MFD_CLOEXEC);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    throw std::runtime_error("cannot hold the input");
  try {
    reader.read("/proc/self/fd/" + std::to_string(file));
  } catch (const InputError&) {
    return false;
  }
  return true;
}

}  // namespace convoy::testing
