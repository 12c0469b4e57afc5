#pragma once

#include <string>
#include <vector>

namespace bergy::ingest {

/// Puts the files that a pattern matches in its place, sorted. `**/` stands for any number of folders.
/// The name of a file that exists is never a pattern. Throws NotFoundError for one that matches nothing.
std::vector<std::string> expand_globs(const std::vector<std::string>& paths);

}  // namespace bergy::ingest
