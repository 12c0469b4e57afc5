#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/row_changes.h"
#include "ingest/progress.h"
#include "ingest/read_options.h"

namespace bergy::ingest {

struct LoadOptions {
  ReadOptions read;
  /// The types of new columns that are not to be inferred. A name may be a path, as in `address.zip`.
  std::vector<Field> types;
  /// For a new table. One that exists must have them already.
  std::vector<PartitionTerm> partition_by;
  Properties properties;
  /// Adds the columns that only the files have, and widens those that Parquet files have wider.
  bool merge_schema = false;
  /// Appends if absent. The keys are also the identifier fields of a new table.
  std::optional<UpsertOptions> upsert;
  WriteOptions write;
  ProgressHandler progress;
};

struct LoadResult {
  bool created = false;
  /// The columns of a new table, or those that were added to one.
  std::vector<Field> new_columns;
  WriteResult written;
};

/// Loads the files in one commit, creating the table, and its namespace, if needed.
/// If it throws anything but CommitUnknownError, nothing has changed and no file is left.
LoadResult load(Catalog& catalog, const Identifier& table, const std::vector<std::string>& paths,
                const LoadOptions& options);

}  // namespace bergy::ingest
