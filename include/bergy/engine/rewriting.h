// Compacts a table on an engine's workers: one process plans and commits, and others rewrite the files.
#pragma once

#include <functional>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/table_state.h"
#include "bergy/maintenance.h"

namespace bergy {

/// Has `rewrite_group` called for each group, anywhere, and gives all the new files, which the commit then
/// takes over. If it throws, those that were written are its own to remove. `layout` is the table with the
/// spec and the file size to write; it is never committed, so workers need its metadata.
using GroupRewriter = std::function<std::vector<DataFile>(const TableState& layout,
                                                          const std::vector<std::vector<ScanTask>>& groups)>;

/// As Maintenance::rewrite_data_files. `rewriter` is called on this thread, once for each commit; if it is
/// empty, this process does the work.
RewriteResult rewrite_data_files(Table& table, const RewriteOptions& options, const GroupRewriter& rewriter,
                                 const Resources& resources = {});

/// Writes the tasks' live rows to new files, in the order that the options' `strategy` and `sort_order` give.
/// The files are the caller's. It needs no catalog.
std::vector<DataFile> rewrite_group(const TableState& layout, const std::vector<ScanTask>& tasks,
                                    const RewriteOptions& options, const Resources& resources = {});

}  // namespace bergy
