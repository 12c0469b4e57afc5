#pragma once

#include <set>
#include <string>
#include <vector>
#include "catalog/own_folders.h"
#include "format/filter.h"
#include "maintain/job.h"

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
  const table::TableState& table() const { return table_; }

  struct Proof {
    int64_t deleted_files = 0;
    int64_t read_files = 0;
    int64_t read_rows = 0;
    /// No snapshot names them, but a running writer may be about to. The proof does not cover them.
    std::vector<std::string> recent_strays;
  };

  /// Rewrites, commits, deletes, and then reads all that is left. With `has_no_writers`, it also deletes
  /// recent files that no snapshot names. Throws ConflictError if a matching row is left.
  Proof run(bool has_no_writers);

 private:
  void survey();
  void commit();
  void restate_head(table::Transaction& transaction, const std::vector<std::string>& refs, int32_t schema_id);
  int64_t delete_what_is_listed();
  Proof delete_and_prove(bool has_no_writers);

  const Job& job_;
  table::TableState table_;
  format::Filter filter_;
  catalog::OwnFolders own_folders_;
  std::set<std::string> tainted_;
  int64_t matching_rows_ = 0;
  bool has_traces_ = false;
  std::string committed_version_;
};

}  // namespace bergy::maintain
