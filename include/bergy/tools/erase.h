// Removes rows from a table and its history for good, and proves that none is left.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/engine/table_state.h"
#include "bergy/maintenance.h"

namespace bergy {

struct EraseOptions {
  /// The caller's word that no one is writing to the table, so that recent orphan files may be deleted too.
  bool no_writers = false;
};

struct ErasureProof {
  int64_t deleted_files = 0;
  /// All the data files that are left were read, and none of their rows matches.
  int64_t read_files = 0;
  int64_t read_rows = 0;
  /// Not covered: no snapshot names them, but a running writer may be about to.
  std::vector<std::string> recent_orphans;
  /// Not covered: they lie in the table's folder and may hold rows, but are not the table's to delete.
  std::vector<std::string> foreign_files;
  /// Not covered: the metadata files of dropped tables that had this name, and can still be undropped.
  std::vector<std::string> dropped_tables;

  bool is_complete() const {
    return recent_orphans.empty() && foreign_files.empty() && dropped_tables.empty();
  }
};

/// It holds all that it needs. Nothing is changed until `apply` is called.
struct ErasurePlan {
  /// The version that was read.
  TableState table;
  /// As stored, so with those that were deleted, and once for each file that has a copy.
  int64_t matching_rows = 0;
  int64_t matching_files = 0;
  /// Whether any file holds a matching row, or may hold a trace of one. If so, each branch and tag keeps its
  /// other rows in a new snapshot, and all other snapshots go.
  bool drops_history = false;
  /// The metadata files of commits that may never have reached the catalog, and that it does away with.
  std::vector<std::string> unconfirmed_versions;
  /// Rewrites, commits, deletes, and then reads all that is left. This cannot be undone. Throws ConflictError
  /// if the history that it would drop has changed since, or another writer has added a matching row. After
  /// any error, plan and apply again, which finishes what was begun. One thread at a time.
  std::function<ErasureProof(const EraseOptions&)> apply;
};

/// Reads every data file of every snapshot. Throws InvalidInputError if the filter matches all rows, or a
/// matching row is in a file that the table may not delete.
ErasurePlan plan_erasure(const Catalog& catalog, const Identifier& name, const Expression& where,
                         const Resources& resources = {});

}  // namespace bergy
