#include "catalog/sql/catalog_rows.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"

namespace bergy::catalog {
namespace {

constexpr std::string_view kHasKey = "catalog_name = ? AND table_namespace = ? AND table_name = ?";

constexpr const char* kCreateTables = R"(CREATE TABLE IF NOT EXISTS iceberg_tables (
  catalog_name VARCHAR(255) NOT NULL,
  table_namespace VARCHAR(255) NOT NULL,
  table_name VARCHAR(255) NOT NULL,
  metadata_location VARCHAR(1000),
  previous_metadata_location VARCHAR(1000),
  iceberg_type VARCHAR(5),
  PRIMARY KEY (catalog_name, table_namespace, table_name)))";

constexpr const char* kCreateProperties = R"(CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
  catalog_name VARCHAR(255) NOT NULL,
  namespace VARCHAR(255) NOT NULL,
  property_key VARCHAR(255) NOT NULL,
  property_value VARCHAR(1000),
  PRIMARY KEY (catalog_name, namespace, property_key)))";

Namespace split_namespace(const std::string& text) { return Namespace(split(text, '.')); }

}  // namespace

CatalogRows::Layout CatalogRows::layout() {
  if (has_type_) return Layout::kWithType;
  const std::vector<std::string> columns = database_->columns_of("iceberg_tables");
  if (columns.empty() || database_->columns_of("iceberg_namespace_properties").empty()) return Layout::kNone;
  if (std::ranges::count(columns, "iceberg_type") == 0) return Layout::kWithoutType;
  has_type_ = true;
  return Layout::kWithType;
}

void CatalogRows::create_tables_if_missing() {
  if (layout() != Layout::kNone) return;
  const auto create = [&] {
    database_->execute(kCreateTables, {});
    database_->execute(kCreateProperties, {});
  };
  database_->transact(create, Database::Exclusion::kAllWriters);
}

void CatalogRows::transact(const std::function<void()>& work, Database::Exclusion exclusion) {
  create_tables_if_missing();
  try {
    database_->transact(work, exclusion);
  } catch (...) {
    // The column may have been added by what was just rolled back.
    has_type_ = false;
    throw;
  }
}

std::vector<CatalogEntry> CatalogRows::select_entries(std::string_view condition,
                                                      const Database::Row& parameters) {
  const Layout found = layout();
  if (found == Layout::kNone) return {};
  const std::string sql =
      formatted("SELECT table_namespace, table_name, metadata_location, {} FROM iceberg_tables WHERE {}",
                found == Layout::kWithType ? "iceberg_type" : "NULL", condition);
  std::vector<CatalogEntry> entries;
  for (const Database::Row& row : database_->query(sql, parameters)) {
    entries.push_back({.name = {split_namespace(row[0].value_or("")), row[1].value_or("")},
                       .kind = row[3] == "VIEW" ? EntryKind::kView : EntryKind::kTable,
                       .metadata_location = row[2].value_or("")});
  }
  return entries;
}

std::vector<std::string> CatalogRows::select_values(const std::string& sql, const Database::Row& parameters) {
  return layout() == Layout::kNone ? std::vector<std::string>() : database_->first_column(sql, parameters);
}

std::optional<CatalogEntry> CatalogRows::find(const Identifier& name) {
  std::vector<CatalogEntry> entries =
      select_entries(kHasKey, {catalog_name_, name.parent.to_string(), name.name});
  if (entries.empty()) return std::nullopt;
  return std::move(entries.front());
}

std::vector<CatalogEntry> CatalogRows::entries_in(const Namespace& parent) {
  return select_entries("catalog_name = ? AND table_namespace = ?", {catalog_name_, parent.to_string()});
}

std::vector<CatalogEntry> CatalogRows::entries_named(std::span<const std::string> names) {
  Database::Row parameters{catalog_name_};
  parameters.insert(parameters.end(), names.begin(), names.end());
  if (names.empty()) return select_entries("catalog_name = ?", parameters);
  const std::vector<std::string> marks(names.size(), "?");
  return select_entries(formatted("catalog_name = ? AND lower(table_name) IN ({})", join(marks, ", ")),
                        parameters);
}

std::vector<CatalogEntry> CatalogRows::all_entries() {
  return select_entries("metadata_location IS NOT NULL", {});
}

std::set<std::string> CatalogRows::catalog_names() {
  const std::vector<std::string> names = select_values(
      "SELECT catalog_name FROM iceberg_tables UNION SELECT catalog_name FROM iceberg_namespace_properties",
      {});
  return {names.begin(), names.end()};
}

std::vector<Namespace> CatalogRows::namespaces() {
  std::vector<Namespace> names;
  for (const std::string& text :
       select_values("SELECT table_namespace FROM iceberg_tables WHERE catalog_name = ? UNION "
                     "SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?",
                     {catalog_name_, catalog_name_})) {
    names.push_back(split_namespace(text));
  }
  return names;
}

Properties CatalogRows::properties_of(const Namespace& name) {
  Properties properties;
  if (layout() == Layout::kNone) return properties;
  for (const Database::Row& row :
       database_->query("SELECT property_key, property_value FROM iceberg_namespace_properties "
                        "WHERE catalog_name = ? AND namespace = ?",
                        {catalog_name_, name.to_string()})) {
    properties.emplace(row[0].value_or(""), row[1].value_or(""));
  }
  return properties;
}

void CatalogRows::insert(const CatalogEntry& entry) {
  const bool is_view = entry.kind == EntryKind::kView;
  if (is_view && layout() == Layout::kWithoutType) {
    database_->execute("ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)", {});
  }
  Database::Row values = {catalog_name_, entry.name.parent.to_string(), entry.name.name,
                          entry.metadata_location};
  const bool has_type = layout() == Layout::kWithType;
  if (has_type) values.emplace_back(is_view ? "VIEW" : "TABLE");
  database_->execute(formatted("INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "
                               "metadata_location{}) VALUES (?, ?, ?, ?{})",
                               has_type ? ", iceberg_type" : "", has_type ? ", ?" : ""),
                     values);
}

bool CatalogRows::swap(const CatalogEntry& entry, const std::string& new_location) {
  return database_->execute(formatted("UPDATE iceberg_tables SET metadata_location = ?, "
                                      "previous_metadata_location = ? WHERE {} AND metadata_location = ?",
                                      kHasKey),
                            {new_location, entry.metadata_location, catalog_name_,
                             entry.name.parent.to_string(), entry.name.name, entry.metadata_location}) == 1;
}

bool CatalogRows::erase(const CatalogEntry& entry) {
  return database_->execute(
             formatted("DELETE FROM iceberg_tables WHERE {} AND COALESCE(metadata_location, '') = ?",
                       kHasKey),
             {catalog_name_, entry.name.parent.to_string(), entry.name.name, entry.metadata_location}) == 1;
}

void CatalogRows::rename(const Identifier& from, const Identifier& to) {
  database_->execute(
      formatted("UPDATE iceberg_tables SET table_namespace = ?, table_name = ? WHERE {}", kHasKey),
      {to.parent.to_string(), to.name, catalog_name_, from.parent.to_string(), from.name});
}

void CatalogRows::store_properties(const Namespace& name, const Properties& properties) {
  database_->execute("DELETE FROM iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?",
                     {catalog_name_, name.to_string()});
  for (const auto& [key, value] : properties) {
    database_->execute(
        "INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) "
        "VALUES (?, ?, ?, ?)",
        {catalog_name_, name.to_string(), key, value});
  }
}

}  // namespace bergy::catalog
