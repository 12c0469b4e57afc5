// Removes matching rows from a table and its history for good, and proves that none is left.
//
// The protocol. A run may die at any point, and other writers, erasures among them, may run beside it.
//  1. Plan. Test every stored row of every snapshot. Refuse if one that matches is in a file that the table
//     may not delete. If there is neither a match nor a possible trace of one, skip to 5.
//  2. Rewrite. Copy the other rows of each branch and tag to new files, where a file has a match or deletes.
//  3. List. Store the names of all the table's files beside its metadata. The commit makes the table forget
//     them, so only this list lets a later run finish the work. See deletion_lists.h.
//  4. Commit. Give each ref a fresh snapshot and drop all others, unless the history has changed since 1.
//  5. Delete what the lists name and the table no longer needs, then the orphan files, and the disk cache.
//  6. Prove. Read every data file that is left, and fail if a row matches.
// Before 4 the table is unchanged. After it, queries find no matching row, but its bytes remain until 5.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "bergy/tools/erase.h"
#include "catalog/ownership/ownership.h"
#include "maintain/erase/stored_matches.h"
#include "maintain/inventory.h"

namespace bergy::maintain {

class Erasure {
 public:
  /// Step 1, which changes nothing.
  Erasure(const Job& job, const Expression& where);

  /// Without its `apply`.
  const ErasurePlan& plan() const { return plan_; }
  /// A plan may be kept for long. Throws if the table has since lost the right to delete its files.
  void require_still_allowed() const;
  /// Steps 2 to 6.
  ErasureProof run(bool has_no_writers);

 private:
  void find_matches();
  void require_own(const std::vector<std::string>& files);
  void require_in_no_ref(const std::set<std::string>& files) const;
  void rewrite_head(table::Transaction& transaction, const std::vector<std::string>& refs, int32_t schema_id);
  void commit();
  std::vector<NamedFile> sort_out_orphans(bool has_no_writers, ErasureProof& proof);
  ErasureProof delete_and_prove(bool has_no_writers);

  const Job job_;
  TableState table_;
  StoredRowTest test_;
  catalog::Ownership ownership_;
  ErasurePlan plan_{table_};
  std::set<std::string> matching_files_;
  std::string committed_version_;
};

}  // namespace bergy::maintain
