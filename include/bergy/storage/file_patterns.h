// Finding users' files by patterns such as `s3://landing/**/*.csv`, in the same way on every storage.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bergy/storage/file_io.h"

namespace bergy {

/// Unlike `FileIO::exists`, it is false of a folder, and needs no right to list.
bool is_object(FileIO& io, const std::string& location);

bool is_pattern(std::string_view location);

/// Compares runs of digits as numbers, so that `part-9` comes before `part-10`.
bool is_naturally_before(std::string_view left, std::string_view right);

/// The files that the pattern matches, in natural order; the file itself if one has that very name.
/// `*`, `?` and `[...]` match within a name, but not a dot at its start. `**` stands for any number of
/// folders. An object that is named outright needs no right to list, and so has no time.
std::vector<ListedFile> find_matches(FileIO& io, const std::string& pattern);

}  // namespace bergy
