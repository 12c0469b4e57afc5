// How a directory catalog commits, with nothing but files.
//
// A table's current version is the highest `vN.metadata.json` in a listing of its metadata folder. The
// version hint is written for other engines and never read. A commit on version N publishes N+1 whole, and
// only if that name is free; whoever finds it taken has lost the race.
//
// A free name does not yet prove a win. It may be free because its version was deleted, as an old one or by a
// drop, while the writer was slow. So:
//
// 1. Versions are only ever deleted oldest first.
// 2. After publishing N+1, the writer looks for the N that it built on. If that is still there, no N+1 can
//    have been deleted, and the commit has landed.
// 3. If it is gone, the writer looks at the newest version. If that builds on the commit, it has landed. If
//    it cannot, the writer withdraws its file, and has lost. If there is no telling, the outcome is unknown.
//
// The extension of N+1 follows from the codec of N, so that all who race for it choose one name. Version 1
// has no such base, so its creator looks for a rival under the other extension, and withdraws if there is
// one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/metadata_files.h"

namespace bergy::catalog {

/// The versions of one table. It holds no state, so any number of writers may each have one.
class VersionFiles {
 public:
  VersionFiles(table::Catalog& catalog, Identifier name, std::string table_folder)
      : catalog_(catalog), io_(catalog.file_io()), name_(std::move(name)), folder_(std::move(table_folder)) {}

  /// Oldest first.
  std::vector<MetadataFileName> list() const;
  std::string location_of(std::string_view file) const;
  std::optional<TableState> read_newest() const;
  /// `base` is nothing for a new table. Throws StaleBaseError and CommitUnknownError, as Catalog::commit.
  TableState publish(const std::optional<TableState>& base, const NextMetadata& next) const;
  /// The table is never seen at an earlier version, not even after a crash.
  void remove_all() const;
  /// Whether the newest version is one of this table, and not of a later one with its name.
  bool belong_to(const TableMetadata& table) const;

 private:
  void confirm(const std::optional<TableState>& base, const TableState& published) const;
  bool is_still_there(const TableState& version) const;
  bool has_rival(const TableState& created) const;
  bool is_dead_end(const TableState& base, const TableState& published) const;
  void write_hint(int64_t version) const;
  void remove_expired(const TableState& published, const std::vector<std::string>& files) const;

  table::Catalog& catalog_;
  std::shared_ptr<FileIO> io_;
  Identifier name_;
  std::string folder_;
};

/// Makes a file or folder appear or go, durably. Any error but CommitUnknownError means that it has not.
/// `outcome` is for that error.
void change_entry(FileIO& io, const std::string& entry, bool is_to_exist, std::string_view outcome,
                  const std::function<void()>& change);

}  // namespace bergy::catalog
