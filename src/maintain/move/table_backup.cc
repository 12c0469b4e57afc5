#include "maintain/move/table_backup.h"

#include "base/properties.h"
#include "bergy/error.h"
#include "maintain/move/copy_marks.h"
#include "table/commit/updates/metadata_update.h"
#include "table/protection.h"

namespace bergy::maintain {
namespace {

constexpr std::string_view kReplacementSuffix = "_bergy_replacement";

bool is_backup_for(const TableMetadata& table, const std::string& backup_of) {
  return is_backup(table) && find_property(table.properties, kBackupOf) == backup_of;
}

Job replacement_job(const Job& target) {
  return {target.catalog, replacement_for(target.name), target.resources};
}

/// False if the catalog cannot rename.
bool put_replacement_in_place(const Job& target) {
  try {
    target.catalog->rename_table(replacement_for(target.name), target.name);
    return true;
  } catch (const UnsupportedError&) {
    return false;
  }
}

/// The old backup goes only once the new one is whole.
CopyResult replace_backup(const Job& source, const TableMetadata& original, const Job& target,
                          const CopyRules& rules) {
  const Job replacement = replacement_job(target);
  const std::optional<TableState> begun = target.catalog->find_table(replacement.name, nullptr);
  if (begun && !is_copy_of(*begun->metadata, original)) prune_table(replacement, rules.backup_of);
  CopyResult added = copy_table(source, replacement, "", rules);
  if (!prune_table(target, rules.backup_of))
    throw ConflictError("it was changed while it was being replaced");
  if (!put_replacement_in_place(target)) {
    added = copy_table(source, target, "", rules);
    prune_table(replacement, rules.backup_of);
  }
  added.has_changed = true;
  return added;
}

CopiedObject outcome_of(const CopyResult& added) {
  using Outcome = CopiedObject::Outcome;
  return {.outcome = added.has_changed ? Outcome::kCopied : Outcome::kUpToDate, .added = added};
}

}  // namespace

Identifier replacement_for(const Identifier& name) {
  return {name.parent, name.name + std::string(kReplacementSuffix)};
}

std::optional<Identifier> replaced_by(const Identifier& name) {
  if (!name.name.ends_with(kReplacementSuffix) || name.name == kReplacementSuffix) return std::nullopt;
  return Identifier(name.parent, name.name.substr(0, name.name.size() - kReplacementSuffix.size()));
}

CopiedObject back_up_table(const Job& source, const Job& target, const CopyRules& rules,
                           bool has_replacement) {
  const std::optional<TableState> found = source.catalog->find_table(source.name, nullptr);
  if (!found) return left_alone(kSourceIsGone);
  const TableMetadata& original = *found->metadata;
  if (has_replacement && !target.catalog->table_exists(target.name) &&
      is_backup_for(*replacement_job(target).load().metadata, rules.backup_of))
    put_replacement_in_place(target);

  if (const std::optional<TableState> copy = target.catalog->find_table(target.name, nullptr)) {
    const TableMetadata& present = *copy->metadata;
    if (is_copy_of(present, original)) {
      if (is_backup(original) && !is_unchanged_copy(present)) return left_alone(kIsInUse);
    } else if (is_copy_of(original, present)) {
      const bool is_its_reserve = present.properties.contains(kBackupOf) || is_reserve_copy(present);
      if (!original.properties.contains(kIsRestored) || !is_its_reserve) return left_alone(kIsOriginal);
    } else if (is_backup_for(present, rules.backup_of)) {
      if (rules.prunes) return outcome_of(replace_backup(source, original, target, rules));
      throw AlreadyExistsError(
          "it is the copy of an earlier table of that name. Rename it to keep it, or replace it with "
          "`options.prune`");
    }
  }
  const CopyResult added = copy_table(source, target, "", rules);
  if (has_replacement && rules.prunes) prune_table(replacement_job(target), rules.backup_of);
  return outcome_of(added);
}

bool prune_table(const Job& backup, const std::string& backup_of) {
  const std::optional<TableState> table = backup.catalog->find_table(backup.name, nullptr);
  if (!table || !is_backup_for(*table->metadata, backup_of)) return false;
  if (table::is_protected(table->metadata->properties)) {
    // The protection came with the copy, and the source's name has none any more. Unlike a commit, this
    // leaves an unchanged copy, so the next run can go on if the drop fails.
    TableMetadata next = *table->metadata;
    next.properties.erase(std::string(table::kProtectedProperty));
    next.last_updated_ms = table::next_timestamp_ms(next);
    next.properties[kCopiedAt] = std::to_string(next.last_updated_ms);
    backup.catalog->replace_metadata(backup.name, *table, next);
  }
  backup.catalog->drop_table(backup.name, false);
  return true;
}

}  // namespace bergy::maintain
