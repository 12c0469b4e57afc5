#include "ingest/files/globs.h"

#include <glob.h>

#include <filesystem>
#include <format>
#include <set>

#include "bergy/error.h"

namespace bergy::ingest {
namespace {

/// Folders end with a slash.
std::vector<std::string> glob_matches(const std::string& pattern) {
  glob_t found{};
  // A folder that cannot be read must not pass for an empty one.
  const auto is_fatal = [](const char*, int code) { return code == ENOENT || code == ENOTDIR ? 0 : 1; };
  const int status = glob(pattern.c_str(), GLOB_MARK, is_fatal, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (status != 0 && status != GLOB_NOMATCH)
    throw IoError(std::format("cannot list the files of {}", pattern));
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

}  // namespace

std::vector<std::string> expand_globs(const std::vector<std::string>& paths) {
  std::vector<std::string> expanded;
  for (const std::string& path : paths) {
    std::error_code ignored;
    if (path.find_first_of("*?[") == std::string::npos || std::filesystem::exists(path, ignored)) {
      expanded.push_back(path);
      continue;
    }
    std::set<std::string> matches;
    add_glob_files(path, matches);
    if (matches.empty()) throw NotFoundError(std::format("no file matches {}", path));
    // Links can lead to one file in many ways.
    std::set<std::filesystem::path> seen;
    for (const std::string& match : matches) {
      const std::filesystem::path target = std::filesystem::canonical(match, ignored);
      if (target.empty() || seen.insert(target).second) expanded.push_back(match);
    }
  }
  return expanded;
}

}  // namespace bergy::ingest
