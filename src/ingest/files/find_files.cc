// Finds the files that paths and patterns name.
#include "base/files/paths.h"
#include "base/files/spool.h"
#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "bergy/error.h"
#include "bergy/storage/file_patterns.h"
#include "ingest/files/source_file.h"

namespace bergy::ingest {

std::vector<FoundFile> find_files(const std::vector<std::string>& paths, const std::shared_ptr<FileIO>& io,
                                  bool allows_no_match) {
  std::vector<FoundFile> files;
  for (const std::string& path : paths) {
    auto matches = path == "-" ? std::vector<ListedFile>{{path}} : find_matches(*io, path);
    for (ListedFile& match : matches) files.push_back({std::move(match), io});
    if (!matches.empty()) continue;

    if (is_pattern(path)) {
      if (allows_no_match) continue;
      throw NotFoundError(formatted("no file matches {}", path));
    }
    if (const std::string folder(without_trailing_slashes(path)); io->exists(folder + '/')) {
      throw InvalidInputError(formatted("{} is a folder; name the files in it, as in {}/*", path, folder));
    }
    throw NotFoundError(formatted("cannot read {}: there is no such file", path));
  }
  return files;
}

std::vector<FoundFile> with_small_objects_fetched(std::vector<FoundFile> files) {
  constexpr int64_t kSmallBytes = 2 << 20;
  int64_t room = int64_t{1} << 30;
  std::vector<FoundFile*> small;
  for (FoundFile& file : files) {
    const auto& [location, size, time] = file.listed;
    if (is_local(location) || size > std::min(kSmallBytes, room)) continue;
    room -= size;
    small.push_back(&file);
  }
  parallel_for_files(small.empty() ? "" : small.front()->listed.location, small.size(), [&](size_t i) {
    const auto& [location, size, time] = small[i]->listed;
    const std::string bytes = small[i]->io->read_all(location, size);
    if (std::ssize(bytes) != size) throw IoError(formatted("{} was replaced during the load", location));
    small[i]->copy = spool(bytes);
  });
  return files;
}

}  // namespace bergy::ingest
