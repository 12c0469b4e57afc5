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
  /// Leaving SQL's simple filters to the reader alone, so that their columns need not reach DuckDB.
  kReaderFilters,
  /// Decoding Parquet's pages with bergy's own reader, and not with Arrow's.
  kPageReader,
  /// Skipping Parquet's pages by their index.
  kPagePruning,
  /// Keeping footers and decoded columns in memory.
  kColumnCache,
  /// Keeping the bytes of remote files on the local disk.
  kDiskCache,
  /// Reading first the files whose bounds promise the rows that ORDER BY ... LIMIT wants.
  kTopNOrder,
  /// Counting the files that match whole from their manifests, by group too, and scanning only the others.
  kPartialCounts,
  /// Turning a test of a function of a column, such as its year, into a test of the column.
  kFunctionPruning,
  /// Telling the optimiser how many distinct values a column has.
  kDistinctCounts,
  /// Finding the rows of an upsert's keys in an index.
  kKeyIndex,
  /// Loading text in the types that its start suggests, and again only if a later value does not fit them.
  kSinglePassLoad,
  /// Skipping files and row groups by the bounding boxes of their geometries and geographies.
  kBoxPruning,
  /// Reading the fields that a query takes from a variant as columns, and leaving its other parts unread.
  kVariantFields,
  /// Skipping files, row groups and pages by the bounds of a variant's fields.
  kVariantPruning,
};

bool is_enabled(Shortcut shortcut);

/// Switches off those named, as in `file_pruning, bloom_filters` or `all`, and switches on the rest, for the
/// whole process. It is for tests and for locating a fault. Throws InvalidInputError.
void disable_shortcuts(std::string_view names);

/// All the names, with commas between them.
std::string shortcut_names();

}  // namespace bergy
