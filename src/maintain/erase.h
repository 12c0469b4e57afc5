// Removes matching rows from a table and its history for good, and proves that none is left.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "catalog/ownership/hidden_versions.h"
#include "catalog/ownership/ownership.h"
#include "maintain/inventory.h"
#include "maintain/stored_matches.h"

namespace bergy::maintain {

/// Removes rows from every file of a table, and with them all history but the heads of its branches and tags.
class Erasure {
 public:
  /// Reads every file that may hold a matching row, and changes nothing. The job must outlive it.
  Erasure(const Job& job, const Expression& where);

  /// As stored, so with those that were deleted, and once for each file that has a copy.
  int64_t matching_rows() const { return matching_rows_; }
  int64_t matching_files() const { return std::ssize(tainted_); }
  /// Whether any file holds a matching row, or may hold a trace of one.
  bool changes_table() const { return has_traces_; }
  const TableState& table() const { return table_; }
  /// The metadata files of commits that may never have reached the catalog, and that it does away with.
  std::vector<std::string> unconfirmed_versions() const;

  struct Proof {
    int64_t deleted_files = 0;
    int64_t read_files = 0;
    int64_t read_rows = 0;
    /// No snapshot names them, but a running writer may be about to. The proof does not cover them.
    std::vector<std::string> recent_strays;
    /// They lie in the table's folder and may hold rows, but are not the table's to delete. Nor does it cover
    /// these.
    std::vector<std::string> foreign_files;
  };

  /// Rewrites, commits, deletes, and then reads all that is left. With `has_no_writers`, it also deletes
  /// recent files that no snapshot names. Throws ConflictError if a matching row is left.
  Proof run(bool has_no_writers);

 private:
  void survey();
  void require_own(const std::vector<std::string>& files);
  void require_in_no_ref(const std::set<std::string>& files) const;
  std::vector<NamedFile> sort_out_strays(bool has_no_writers, Proof& proof);
  void commit();
  void restate_head(table::Transaction& transaction, const std::vector<std::string>& refs, int32_t schema_id);
  int64_t delete_what_is_listed();
  Proof delete_and_prove(bool has_no_writers);

  const Job& job_;
  TableState table_;
  StoredRowTest test_;
  catalog::Ownership ownership_;
  std::vector<catalog::HiddenVersion> hidden_;
  std::set<std::string> tainted_;
  int64_t matching_rows_ = 0;
  bool has_traces_ = false;
  std::string committed_version_;
};

}  // namespace bergy::maintain
