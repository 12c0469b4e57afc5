// The loader's entry point: puts users' files into a new or existing table in one commit.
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
  /// The rows that the files replace, which is all of them by the default filter.
  std::optional<Expression> replaced_rows;
  /// Leaves out the files that the table has had. A pattern may then match nothing.
  bool only_new_files = false;
  /// The CSV file that bad rows are added to. If it is empty, the first of them fails the load.
  std::string rejects;
  /// Reads and checks everything, and writes nothing.
  bool is_dry_run = false;
  WriteOptions write;
  ProgressHandler progress;
};

struct LoadResult {
  bool created = false;
  /// The columns of a new table, or those that were added to one.
  std::vector<Field> new_columns;
  /// For a dry run, this has only `already_applied`.
  WriteResult written;
  int64_t files_read = 0;
  /// The files that were left out since the table has had them, and those of them that have changed.
  int64_t files_skipped = 0;
  std::vector<std::string> changed_files;
  int64_t rows_read = 0;
  int64_t rows_rejected = 0;
  std::string first_rejection;
  /// What was inferred about the files, a line each.
  std::vector<std::string> notes;
  /// For a dry run: the columns that rows were read as, and the first few rows as text.
  std::vector<Field> columns;
  std::vector<std::vector<std::string>> first_rows;
};

/// Loads the files, whose paths may be patterns, in one commit, creating the table, and its namespace, if
/// needed. If it throws anything but CommitUnknownError, nothing has changed and no file is left.
LoadResult load(Catalog& catalog, const Identifier& table, const std::vector<std::string>& paths,
                LoadOptions options);

}  // namespace bergy::ingest
