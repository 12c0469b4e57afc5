// Names each way of saving work, so that it can be switched off and the results compared.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bergy {

/// A way of saving work that must never change a result. The differential test switches each one off and
/// compares, so a new one belongs here and in `kShortcutNames`.
enum class Shortcut : uint8_t {
  kManifestPruning,
  kPartitionPruning,
  kFilePruning,
  /// Leaving out delete files by the filter, and by the bounds of their paths and keys.
  kDeletePruning,
  /// By the filters that a join or a top-N finds while it runs.
  kRunTimePruning,
  kRowGroupPruning,
  kBloomFilters,
  /// Taking a filter as true of a whole file, which is then counted, dropped or read without the test.
  kWholeFileMatches,
  kCountsFromMetadata,
  kExtremesFromMetadata,
  /// Running SQL's DELETE as the library's filter, with no query.
  kDeleteByFilter,
  /// Reading one file in several parts.
  kFileSplitting,
  kDuckDbReader,
  /// Letting DuckDB's reader apply filters as it decodes.
  kReaderFilters,
  /// Decoding Parquet's strings without Arrow's builders.
  kStringReader,
};

bool is_enabled(Shortcut shortcut);

/// Switches off those named, as in `file_pruning, bloom_filters` or `all`, and switches on the rest, for the
/// whole process. It is for tests and for locating a fault. Throws InvalidInputError.
void disable_shortcuts(std::string_view names);

/// All the names, with commas between them.
std::string shortcut_names();

}  // namespace bergy
