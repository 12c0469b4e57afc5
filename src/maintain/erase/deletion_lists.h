// Keeps the names of the files that an erasure must delete, so that any later run can finish the work.
#pragma once

#include <string>
#include <vector>

#include "catalog/ownership/ownership.h"
#include "maintain/inventory.h"

namespace bergy::maintain {

std::string new_deletion_list_location(const TableMetadata& metadata);
/// Stores at `list` the name of every file of this version, its metadata file too.
void write_deletion_list(const Job& job, const TableState& table, const std::string& list);

/// Deletes the listed files that the table no longer needs, whichever run listed them, and then their lists.
/// `own_commit` is the metadata file that this run committed, if any. Gives how many files went.
int64_t delete_listed_files(const Job& job, const TableState& planned, catalog::Ownership& ownership,
                            const std::string& own_commit);

/// Deletes the files and syncs their folders, so that no crash brings them back.
void delete_for_good(const Job& job, const TableState& table, const std::vector<NamedFile>& files);

}  // namespace bergy::maintain
