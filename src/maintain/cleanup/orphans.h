// Finds and deletes the files in a table's folder that no metadata refers to.
#pragma once

#include "maintain/inventory.h"

namespace bergy::maintain {

/// The files in the table's folder, of any age and whoever wrote them, that neither it nor another table
/// there needs. Hidden files are left out, as are the folders of other tables.
std::vector<ListedFile> unreferenced_files(const Job& job, const OrphanOptions& options);

/// Those of them that the table wrote, and that no writer or reader can have used lately; deleted unless it
/// is a dry run. `candidates`, if given, are the only files that may go.
std::vector<ListedFile> remove_orphan_files(const Job& job, const OrphanOptions& options,
                                            const std::vector<ListedFile>* candidates = nullptr);

inline constexpr int64_t kOrphanAgeMs = 3 * kDayMs;

}  // namespace bergy::maintain
