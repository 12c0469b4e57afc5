#include "bergy/storage/file_patterns.h"

#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>

#include "base/cursor.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/storage/file_io.h"

namespace bergy {
namespace {

constexpr std::string_view kAnyFolders = "**";

/// Folders end with a slash.
std::vector<std::string> glob_matches(const std::string& pattern) {
  glob_t found{};
  // A folder that cannot be read must not pass for an empty one.
  const auto is_fatal = [](const char*, int code) { return code == ENOENT || code == ENOTDIR ? 0 : 1; };
  const int status = glob(pattern.c_str(), GLOB_MARK, is_fatal, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (status != 0 && status != GLOB_NOMATCH) throw IoError(formatted("cannot list the files of {}", pattern));
  return paths;
}

void add_glob_files(const std::string& pattern, std::set<std::string>& files) {
  const size_t stars = pattern.find("**/");
  if (stars == std::string::npos) {
    for (const std::string& path : glob_matches(pattern)) {
      if (!path.ends_with('/')) files.insert(path);
    }
    return;
  }
  for (std::string folders = pattern.substr(0, stars);; folders += "*/") {
    add_glob_files(folders + pattern.substr(stars + 3), files);
    if (glob_matches(folders + "*/").empty()) return;
  }
}

std::vector<ListedFile> local_matches(const std::string& pattern) {
  std::set<std::string> paths;
  if (struct stat status{}; stat(pattern.c_str(), &status) == 0) {
    if (!S_ISDIR(status.st_mode)) paths.insert(pattern);
  } else {
    add_glob_files(file_name_of(pattern) == kAnyFolders ? pattern + "/*" : pattern, paths);
  }
  std::vector<ListedFile> files;
  // Links can lead to one file in many ways.
  std::set<std::filesystem::path> targets;
  for (const std::string& path : paths) {
    // A link to nothing stays in the list, so that reading it is an error.
    struct stat status{};
    std::error_code broken;
    const std::filesystem::path target = std::filesystem::canonical(path, broken);
    if (stat(path.c_str(), &status) == 0 && !broken && !targets.insert(target).second) continue;
    files.push_back(
        {path, status.st_size, status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000});
  }
  return files;
}

using Levels = std::span<const std::string>;

bool name_matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

bool path_matches(Levels pattern, Levels path) {
  // Whether the levels of the pattern so far can stand for the first 0, 1, 2, ... names.
  std::vector<bool> covers(path.size() + 1);
  covers[0] = true;
  for (const std::string& level : pattern) {
    std::vector<bool> next(covers.size());
    for (size_t count = 0; count <= path.size(); ++count) {
      next[count] =
          level == kAnyFolders
              ? covers[count] || (count > 0 && next[count - 1] && name_matches("*", path[count - 1]))
              : count > 0 && covers[count - 1] && name_matches(level, path[count - 1]);
    }
    covers = std::move(next);
  }
  return covers.back();
}

/// Lists only the folders that the pattern can reach. `folder` ends with a slash.
void add_objects(FileIO& io, const std::string& folder, Levels pattern, std::vector<ListedFile>& files) {
  const std::string& level = pattern.front();
  if (level == kAnyFolders) {
    for (ListedFile& file : io.list_tree(folder)) {
      if (path_matches(pattern, split(std::string_view(file.location).substr(folder.size()), '/')))
        files.push_back(std::move(file));
    }
  } else if (pattern.size() > 1 && !is_pattern(level)) {
    add_objects(io, folder + level + '/', pattern.subspan(1), files);
  } else {
    for (const DirectoryEntry& entry : io.list(folder)) {
      if (entry.is_directory != (pattern.size() > 1) || !name_matches(level, entry.name)) continue;
      if (entry.is_directory) {
        add_objects(io, folder + entry.name + '/', pattern.subspan(1), files);
      } else {
        files.push_back({folder + entry.name, entry.size, entry.modified_ms});
      }
    }
  }
}

std::optional<int64_t> size_of_object(FileIO& io, const std::string& location) {
  if (location.ends_with('/') || object_path(location).key.empty()) return std::nullopt;
  try {
    return open_from_start(io, location)->size();
  } catch (const NotFoundError&) {
    return std::nullopt;
  }
}

std::vector<ListedFile> object_matches(FileIO& io, const std::string& pattern) {
  // Brackets are common in names, and stars are not.
  if (pattern.find('*') == std::string::npos) {
    if (const std::optional<int64_t> size = size_of_object(io, pattern)) return {{pattern, *size}};
    if (!is_pattern(pattern)) return {};
  }
  const std::string key = object_path(pattern).key;
  if (key.empty()) throw InvalidInputError(formatted("{}: a bucket's name cannot be a pattern", pattern));
  std::vector<ListedFile> files;
  add_objects(io, pattern.substr(0, pattern.size() - key.size()), split(key, '/'), files);
  return files;
}

/// Takes a run of digits, less its leading zeros, off the text.
std::string_view take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
  return digits;
}

}  // namespace

bool is_object(FileIO& io, const std::string& location) { return size_of_object(io, location).has_value(); }

bool is_pattern(std::string_view location) { return location.find_first_of("*?[") != std::string_view::npos; }

bool is_naturally_before(std::string_view left, std::string_view right) {
  const bool is_before_as_text = left < right;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left[0]) && is_digit(right[0])) {
      const std::string_view ours = take_number(left);
      const std::string_view theirs = take_number(right);
      if (ours != theirs) return std::pair(ours.size(), ours) < std::pair(theirs.size(), theirs);
    } else if (left[0] != right[0]) {
      return left.substr(0, 1) < right.substr(0, 1);
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left.empty() && right.empty() ? is_before_as_text : left.empty();
}

std::vector<ListedFile> find_matches(FileIO& io, const std::string& pattern) {
  std::vector<ListedFile> files =
      is_local(pattern) ? local_matches(local_path(pattern)) : object_matches(io, pattern);
  // Spark and Hadoop write a file there before they move it into place.
  constexpr std::string_view kDrafts = "/_temporary/";
  if (pattern.find(kDrafts.substr(1)) == std::string::npos)
    std::erase_if(files, [&](const ListedFile& file) {
      return ('/' + file.location).find(kDrafts) != std::string::npos;
    });
  std::ranges::sort(files, is_naturally_before, &ListedFile::location);
  return files;
}

}  // namespace bergy
