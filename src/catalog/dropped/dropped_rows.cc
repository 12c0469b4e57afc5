#include "catalog/dropped/dropped_rows.h"

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "base/time/clock.h"
#include "bergy/engine/namespaces.h"

namespace bergy::catalog {
namespace {

constexpr const char* kCreateDroppedTables = R"(CREATE TABLE IF NOT EXISTS bergy_dropped_tables (
  drop_id VARCHAR(36) NOT NULL PRIMARY KEY,
  catalog_name VARCHAR(255) NOT NULL,
  table_namespace VARCHAR(255) NOT NULL,
  table_name VARCHAR(255) NOT NULL,
  metadata_location TEXT NOT NULL,
  table_uuid TEXT NOT NULL,
  dropped_ms BIGINT NOT NULL,
  expires_ms BIGINT NOT NULL,
  details TEXT NOT NULL))";

constexpr const char* kCreateDroppedNamespaces = R"(CREATE TABLE IF NOT EXISTS bergy_dropped_namespaces (
  catalog_name VARCHAR(255) NOT NULL,
  namespace VARCHAR(255) NOT NULL,
  properties TEXT NOT NULL,
  expires_ms BIGINT NOT NULL,
  PRIMARY KEY (catalog_name, namespace)))";

DroppedEntry dropped_entry_of(const Database::Row& row) {
  const JsonDocument details(*row[7]);
  return {{.name = {Namespace(split(*row[1], '.')), *row[2]},
           .id = *row[0],
           .dropped_at_ms = parse_integer(*row[5]).value_or(0),
           .expires_at_ms = parse_integer(*row[6]).value_or(0),
           .metadata_location = *row[3]},
          *row[4],
          strings_of(details.root(), "folders"),
          strings_of(details.root(), "borrowed-folders"),
          string_or_empty(details.root(), "registration")};
}

}  // namespace

bool DroppedRows::has_tables() {
  if (!has_tables_) has_tables_ = !database_->columns_of("bergy_dropped_namespaces").empty();
  return has_tables_;
}

std::vector<DroppedEntry> DroppedRows::select(const std::string& condition, Database::Row parameters) {
  if (!has_tables()) return {};
  parameters.emplace_back(std::to_string(now_ms()));
  std::vector<DroppedEntry> entries;
  for (const Database::Row& row :
       database_->query("SELECT drop_id, table_namespace, table_name, metadata_location, table_uuid, "
                        "dropped_ms, expires_ms, "
                        "details FROM bergy_dropped_tables WHERE " +
                            condition + " AND expires_ms > ? ORDER BY dropped_ms DESC, drop_id",
                        parameters))
    entries.push_back(dropped_entry_of(row));
  return entries;
}

std::vector<DroppedEntry> DroppedRows::named(const Identifier& name) {
  std::vector<DroppedEntry> entries =
      name.name.empty() ? select("catalog_name = ?", {catalog_name_})
                        : select("catalog_name = ? AND table_name = ?", {catalog_name_, name.name});
  std::erase_if(entries, [&](const DroppedEntry& entry) {
    return name.name.empty() ? !is_within_namespace(entry.name.parent, name.parent) : entry.name != name;
  });
  return entries;
}

std::vector<DroppedEntry> DroppedRows::all() { return select("1 = 1", {}); }

void DroppedRows::insert(const DroppedEntry& entry) {
  if (!has_tables()) {
    database_->execute(kCreateDroppedTables, {});
    database_->execute(kCreateDroppedNamespaces, {});
  }
  const std::string now = std::to_string(now_ms());
  database_->execute("DELETE FROM bergy_dropped_tables WHERE expires_ms <= ?", {now});
  database_->execute("DELETE FROM bergy_dropped_namespaces WHERE expires_ms <= ?", {now});
  JsonWriter details;
  details.begin_object().key("folders").strings(entry.folders);
  details.key("borrowed-folders").strings(entry.borrowed_folders);
  details.key("registration").string(entry.registration).end_object();
  database_->execute("INSERT INTO bergy_dropped_tables VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                     {entry.id, catalog_name_, entry.name.parent.to_string(), entry.name.name,
                      entry.metadata_location, entry.table_uuid, std::to_string(entry.dropped_at_ms),
                      std::to_string(entry.expires_at_ms), details.finish()});
}

bool DroppedRows::erase(const DroppedEntry& entry) {
  return database_->execute("DELETE FROM bergy_dropped_tables WHERE drop_id = ?", {entry.id}) == 1;
}

void DroppedRows::erase_table(const TableMetadata& table, const std::string& metadata_location) {
  for (const DroppedEntry& entry : select("table_uuid = ?", {table.table_uuid})) {
    if (has_come_back(entry, table, metadata_location)) erase(entry);
  }
}

void DroppedRows::keep_properties(const Namespace& name, const Properties& properties) {
  const std::vector<DroppedEntry> entries = named({name, ""});
  if (entries.empty()) return;
  const int64_t expires_ms = std::ranges::max(entries, {}, &DroppedEntry::expires_at_ms).expires_at_ms;
  database_->execute("DELETE FROM bergy_dropped_namespaces WHERE catalog_name = ? AND namespace = ?",
                     {catalog_name_, name.to_string()});
  database_->execute("INSERT INTO bergy_dropped_namespaces VALUES (?, ?, ?, ?)",
                     {catalog_name_, name.to_string(), JsonWriter().properties(properties).finish(),
                      std::to_string(expires_ms)});
}

Properties DroppedRows::kept_properties(const Namespace& name) {
  const std::vector<std::string> kept = database_->first_column(
      "SELECT properties FROM bergy_dropped_namespaces WHERE catalog_name = ? AND namespace = ? AND "
      "expires_ms > ?",
      {catalog_name_, name.to_string(), std::to_string(now_ms())});
  return kept.empty() ? Properties() : JsonDocument(kept.front()).root().as_properties();
}

}  // namespace bergy::catalog
