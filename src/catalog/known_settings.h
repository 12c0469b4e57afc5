// Tells the user of each catalog or storage property that bergy does not honour.
#pragma once

#include <string>
#include <vector>

#include "bergy/snapshot.h"

namespace bergy::catalog {

/// The property that lists, with commas, the keys that may be ignored without a word.
inline constexpr std::string_view kIgnoredSettingsProperty = "bergy.ignored-settings";

/// A sentence for each property that has no effect. They name keys, never values. Throws UnsupportedError for
/// one that it would be unsafe to ignore.
std::vector<std::string> ignored_settings(const Properties& properties);

/// The same as warnings, each once in a process.
void warn_of_ignored_settings(const Properties& properties);

}  // namespace bergy::catalog
