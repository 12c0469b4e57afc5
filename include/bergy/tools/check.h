// Looks for damage in a table, and plans the smallest repair.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "bergy/catalog.h"
#include "bergy/engine/table_state.h"
#include "bergy/maintenance.h"

namespace bergy {

struct Finding {
  /// Otherwise a warning: the rows of every branch and tag are right.
  bool is_error = true;
  /// Such as `missing-file`.
  std::string code;
  std::string file;
  std::string message;
  /// The snapshots that it affects; none for the metadata file.
  std::set<int64_t> snapshots;
  /// It would be an error, if a branch or tag pointed to one of these snapshots.
  bool damages_history = false;
  /// Unless empty, it affects only the snapshots that have one of these data files.
  std::set<std::string> data_files;
};

struct CheckReport {
  /// The version that was checked. It has only a name if its metadata file cannot be read.
  TableState table;
  int64_t manifests = 0;
  int64_t files = 0;
  /// Errors first.
  std::vector<Finding> findings;

  bool has_errors() const;
  bool has_damaged_history() const;
  /// Whether it has errors or a damaged history, or commits that its catalog does not know.
  bool needs_repair() const;
  bool is_whole(int64_t snapshot_id) const;
  /// The snapshot itself, or its nearest ancestor that is whole; null if there is none. Points into `table`.
  const Snapshot* newest_whole(int64_t snapshot_id) const;
  /// The same, from the current snapshot.
  const Snapshot* newest_whole() const;
};

struct CheckOptions {
  /// Also reads every row, and verifies the checksums.
  bool deep = false;
};

/// Verifies every snapshot against the specification and its files, and changes nothing. Damage is reported;
/// what says nothing about the table, such as a store that does not answer, is thrown.
CheckReport check_table(const Catalog& catalog, const Identifier& name, const CheckOptions& options = {},
                        const Resources& resources = {});
/// For a table without a catalog, at the handle's version.
CheckReport check_table(const Table& table, const CheckOptions& options = {},
                        const Resources& resources = {});

/// A plan, which holds all that it needs. Nothing is changed until `apply` is called.
struct Repair {
  /// In words, each with the rows that it costs. Empty if nothing needs repair, or no fix is known.
  std::vector<std::string> steps;
  /// May write files, but deletes none. Throws ConflictError if the table's history has changed since.
  std::function<void()> apply = [] {};
};

/// The smallest fix for what the check of that table found. One fix can bring the next fault to light (first
/// the metadata file, then its counters, then the snapshots), so check again after applying it.
Repair plan_repair(const Catalog& catalog, const Identifier& name, const CheckReport& report,
                   const Resources& resources = {});

/// Registers the tables in the warehouse's folders that the catalog does not know, as after its database was
/// lost. Each is named after its folder, and those that were dropped without a purge come back.
Repair plan_registration(const Catalog& catalog, const std::string& warehouse);

}  // namespace bergy
