#include "maintain/move/copy_marks.h"

#include "base/bytes/fingerprint.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "catalog/ownership/registration.h"

namespace bergy::maintain {

bool is_unchanged_copy(const TableMetadata& table) {
  const auto copied_at = find_property(table.properties, kCopiedAt);
  return table.properties.contains(kCopyOf) &&
         (copied_at ? *copied_at == std::to_string(table.last_updated_ms) : table.snapshots.empty());
}

bool is_reserve_copy(const TableMetadata& table) {
  return is_unchanged_copy(table) && (!table.properties.contains(kIsRestored) || is_unfinished_copy(table));
}

bool is_backup(const TableMetadata& table) {
  return is_unchanged_copy(table) && table.properties.contains(kBackupOf);
}

bool is_unfinished_copy(const TableMetadata& table) {
  const std::vector<Field>& columns = table.schema().fields;
  return columns.size() == 1 && columns.front().name == kPlaceholderColumn;
}

bool is_copy_of(const TableMetadata& table, const TableMetadata& source) {
  return find_property(table.properties, kCopyOf) == catalog::identity_of(source);
}

std::string fingerprint_text(std::string_view text) {
  const auto [high, low] = fingerprint(text);
  return formatted("{:016x}{:016x}", high, low);
}

Properties portable(Properties properties) {
  std::erase_if(properties, [](const auto& property) {
    const std::string& key = property.first;
    return key == "location" || key == "write.metadata.path" || key == kCopyOf || key == kCopiedContent ||
           key == kBackupOf || key.starts_with("bergy.registered.");
  });
  return properties;
}

std::vector<std::string> keys_missing_from(const Properties& wanted, const Properties& present) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : portable(present)) {
    if (!wanted.contains(key)) keys.push_back(key);
  }
  return keys;
}

}  // namespace bergy::maintain
