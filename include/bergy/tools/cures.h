// Procedures that mend one ill of a table for far less than a rewrite of all its files.
#pragma once

#include <string>
#include <vector>

#include "bergy/maintenance.h"

// As those of bergy::Maintenance, each works on `main` as it is now, commits on its own beside other writers,
// and moves the handle on. They follow the table's policies. `where` picks partitions.
namespace bergy {

/// Replaces equality delete files with deletion vectors, or in version 2 with position delete files. It reads
/// only the key columns, and writes no data file. The result counts delete files.
RewriteResult convert_equality_deletes(Table& table, const Expression& where = {},
                                       const Resources& resources = {});

/// Merges small files with others of about their size, and rewrites files that have lost many rows.
RewriteResult merge_small_files(Table& table, const Expression& where = {}, const Resources& resources = {});

/// Sorts together the files of a partition whose ranges of the first sort column overlap. An empty
/// `sort_order` means the policy's or the table's. Throws InvalidInputError if there is none, or if it gives
/// files no ranges, as a Z-order or a bucket does.
RewriteResult sort_overlapping_files(Table& table, const std::string& sort_order = "",
                                     const Expression& where = {}, const Resources& resources = {});

/// Computes anew, for the current snapshot, the statistics that the table has for an earlier one or that its
/// policy asks for. Gives the locations of the new files.
std::vector<std::string> refresh_statistics(Table& table, const Resources& resources = {});

}  // namespace bergy
