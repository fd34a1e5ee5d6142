// A folder of texts as a corpus.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "byte_reader.hpp"
#include "convoy/io/corpus_parts.hpp"
#include "line_reader.hpp"
#include "text_corpus.hpp"

namespace convoy::io {
namespace {

namespace fs = std::filesystem;

struct TextFile {
  std::string name;  // Within the folder.
  std::int64_t bytes;
};

struct Listing {
  std::vector<TextFile> texts;
  std::vector<std::string> others;
};

/// Archives of mail and news have files with no extension, or with a number for one.
bool is_named_as_text(const fs::path& path) {
  fs::path name = lower_case(path.filename().string());
  if (name.extension() == ".gz") name = name.stem();
  const std::string extension = name.extension();
  return extension.find_first_not_of(".0123456789") == std::string::npos || extension == ".txt" ||
         extension == ".text" || extension == ".md" || extension == ".rst";
}

Listing list_files(const std::string& folder) {
  Listing listing;
  try {
    for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      const std::string own_name = entry->path().filename();
      if (own_name.starts_with('.') || own_name == "__MACOSX") {
        entry.disable_recursion_pending();
        continue;
      }
      if (entry->is_directory() && !entry->is_symlink()) continue;
      std::string name = entry->path().lexically_relative(folder);
      if (entry->is_regular_file() && is_named_as_text(entry->path())) {
        listing.texts.push_back({std::move(name), static_cast<std::int64_t>(entry->file_size())});
      } else {
        listing.others.push_back(std::move(name));
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("{}: {}", error.path1().empty() ? folder : error.path1().string(),
                                 error.code().message()));
  }
  std::ranges::sort(listing.texts, {}, &TextFile::name);
  return listing;
}

/// Visits this member's share of the folder's texts.
void for_each_text(const std::string& path, const Team& team, const Warn& warn,
                   const std::string& encoding, const std::function<void(NamedText)>& visit) {
  const auto [texts, others] = list_files(path);
  const char* const wanted = ".txt, .text, .md, .rst or with no extension";
  if (texts.empty()) throw InputError(fmt::format("{} has no file named {}", path, wanted));
  if (!others.empty() && team.is_first())
    warn(fmt::format("{}: {} of its {} files, such as {}, are left out; texts are named {}", path,
                     others.size(), others.size() + texts.size(),
                     io::quoted(std::ranges::min(others)), wanted));
  std::int64_t bytes = 0;
  for (const TextFile& text : texts) bytes += text.bytes + 1;
  if (team.min(bytes) != team.max(bytes))
    throw InputError(path + ": the ranks find different files in this folder");

  const Share own = team.share_of(bytes);
  std::int64_t before = 0;
  for (const TextFile& text : texts) {
    if (!own.contains(std::exchange(before, before + text.bytes + 1))) continue;
    ByteReader file(fs::path(path) / text.name, nullptr, encoding);
    std::string content = file.read_rest();
    require_utf8(content, file.path());
    visit({text.name, std::move(content)});
  }
}

}  // namespace

std::vector<NamedText> read_texts_part(Runtime& runtime, const std::string& folder,
                                       const Warn& warn, const std::string& encoding) {
  const Team team(&runtime);
  return team.result_of([&] {
    std::vector<NamedText> texts;
    for_each_text(folder, team, warn, encoding,
                  [&](NamedText text) { texts.push_back(std::move(text)); });
    return texts;
  });
}

Corpus read_folder(const std::string& path, const Team& team, const Warn& warn,
                   const CorpusOptions& options) {
  if (options.format == CorpusFormat::counts || !options.text_columns.empty())
    throw InputError(path + " is a folder, whose files are read as texts and not as tables");
  TextCorpus documents(options);
  std::vector<std::string> names;
  for_each_text(path, team, warn, options.encoding, [&](NamedText file) {
    documents.add_text(file.text);
    documents.end_document();
    names.push_back(std::move(file.name));
  });
  Corpus corpus = documents.finish(team);
  corpus.names = std::move(names);
  corpus.read_as = "a folder with a document in each file";
  return corpus;
}

}  // namespace convoy::io
