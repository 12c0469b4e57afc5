#include "sync/landing.h"

#include <algorithm>
#include <filesystem>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "base/time/clock.h"
#include "bergy/engine/catalogs.h"
#include "bergy/engine/loaded_files.h"
#include "bergy/error.h"
#include "bergy/runtime.h"
#include "bergy/storage/caching.h"
#include "bergy/storage/file_patterns.h"

namespace bergy::syncing {
namespace {

/// An object appears whole. A local file can be seen while it is written, and is only loaded once.
constexpr int64_t kUnchangedForMs = 1000;

constexpr std::string_view kSources =
    "a sync takes a folder, a pattern of files, or a postgresql:// or kafka:// URL";

/// Any URL that is no other source's comes here.
std::vector<ListedFile> list_source(FileIO& io, const std::string& pattern) {
  try {
    return find_matches(io, pattern);
  } catch (const UnsupportedError& error) {
    throw UnsupportedError(formatted("{}, and {}", kSources, error.what()));
  }
}

std::string pattern_of(const std::string& source) {
  if (source.empty() || source == "-")
    throw InvalidInputError("a sync needs a folder, or a pattern of files");
  std::error_code absent;
  const bool is_local_folder = is_local(source) && std::filesystem::is_directory(local_path(source), absent);
  if (is_pattern(source) && !is_local_folder) return source;
  if (is_local(source) && !is_local_folder) {
    // It may be libpq's other way to name a database.
    throw NotFoundError(formatted("{} is no folder; {}",
                                  source.find("password") == std::string::npos ? source : "the source",
                                  kSources));
  }
  std::string pattern;
  for (const char letter : without_trailing_slashes(source)) {
    const std::string text(1, letter);
    pattern += is_pattern(text) ? "[" + text + "]" : text;
  }
  return pattern + "/**/*";
}

/// Writers keep their markers and drafts under names that start with _ or a dot; no pattern matches the
/// latter. As in Spark, a folder such as `_day=3` is a partition.
bool is_hidden(const std::string& location, const std::string& folder) {
  const auto normal = [](const std::string& path) {
    return std::filesystem::path(is_local(path) ? local_path(path) : path).lexically_normal();
  };
  const std::filesystem::path below = normal(location).lexically_relative(normal(folder));
  return below.filename().string().starts_with('_') ||
         std::ranges::any_of(below.parent_path(), [](const std::string& name) {
           return name.starts_with('_') && name.find('=') == std::string::npos;
         });
}

}  // namespace

Landing::Landing(const Catalog& catalog, const std::string& source)
    : catalog_(catalog),
      io_(for_plain_files(file_io_of(catalog))),
      source_(source),
      pattern_(pattern_of(source)) {}

std::vector<ListedFile> Landing::new_files(const Identifier& table, bool keeps_order) {
  std::vector<ListedFile> listed = list_source(*io_, pattern_);
  if (pattern_ != source_)
    std::erase_if(listed, [&](const ListedFile& file) { return is_hidden(file.location, source_); });
  if (!std::exchange(has_looked_, true) && listed.empty())
    warn(formatted("no file matches {} yet", pattern_));
  std::vector<ListedFile> files;
  std::vector<std::string> warnings;
  {
    const Runtime::Scope collecting(
        Runtime::current().share({.on_warning = [&](const std::string& text) { warnings.push_back(text); }}));
    with_chosen_files(catalog_, table, "", listed, true, [&](const FileChoice& choice) {
      files.clear();
      for (const size_t position : choice.chosen) files.push_back(listed[position]);
    });
  }
  for (const std::string& warning : warnings) warn_once(warning);
  return is_local(pattern_) ? without_growing(std::move(files), keeps_order) : files;
}

std::vector<ListedFile> Landing::without_growing(std::vector<ListedFile> files, bool keeps_order) {
  const int64_t now = now_ms();
  int64_t wait_ms = 0;
  for (const ListedFile& file : files)
    wait_ms = std::max(wait_ms, std::min(kUnchangedForMs, file.modified_ms + kUnchangedForMs - now));
  cancellable_sleep(std::chrono::milliseconds(wait_ms));
  std::vector<ListedFile> whole;
  for (ListedFile& file : files) {
    const std::vector<ListedFile> again = find_matches(*io_, file.location);
    if (again.size() == 1 && again[0].size == file.size && again[0].modified_ms == file.modified_ms) {
      whole.push_back(std::move(file));
    } else if (!again.empty()) {
      warn_once(formatted("{} is still being written, and is left for later", file.location));
      if (keeps_order) break;
    }
  }
  return whole;
}

void Landing::warn_once(const std::string& message) {
  constexpr size_t kMostRemembered = 1000;
  if (warnings_.size() >= kMostRemembered) warnings_.clear();
  if (warnings_.insert(message).second) warn(message);
}

}  // namespace bergy::syncing
