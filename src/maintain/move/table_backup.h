// Backs up or restores one table of a namespace, and replaces or prunes its backup.
#pragma once

#include <optional>

#include "maintain/move/copy.h"

namespace bergy::maintain {

/// Why a table or a view is left alone.
inline constexpr const char* kSourceIsGone = "the source was dropped meanwhile";
inline constexpr const char* kIsOriginal = "the source is a copy of it";
inline constexpr const char* kIsInUse = "it was restored, and has changed since";

inline CopiedObject left_alone(const char* reason) {
  return {.outcome = CopiedObject::Outcome::kLeftAlone, .reason = reason};
}

/// A backup that is to take the place of another is made beside it, under this name.
Identifier replacement_for(const Identifier& name);
/// The reverse, or nothing for any other name.
std::optional<Identifier> replaced_by(const Identifier& name);

/// `has_replacement` says that the target's namespace has a table of that name, as after an interrupted run.
CopiedObject back_up_table(const Job& source, const Job& target, const CopyRules& rules,
                           bool has_replacement);
/// Drops the table, without a purge, if it is a backup with this `kBackupOf`. Gives whether it did.
bool prune_table(const Job& backup, const std::string& backup_of);

}  // namespace bergy::maintain
