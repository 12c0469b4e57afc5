// Makes the local folders of tables that are only staged, and removes those that stay empty.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bergy/identifier.h"
#include "bergy/spec/table_metadata.h"
#include "catalog/sql/database.h"

namespace bergy::server {

/// DuckDB writes a staged table's files only if its folders are there. The database remembers which folders
/// the server has made, so that no one else's is reused or removed. A folder that holds a file is never
/// touched: its client may still commit.
class StagedFolders {
 public:
  /// How long an empty one waits for its client.
  static constexpr std::chrono::hours kLifetime{24};

  StagedFolders(std::shared_ptr<catalog::Database> database, std::string catalog_name);

  /// One directly in `parent` that was chosen for this name and is still empty. The catalog itself would pass
  /// over it, as it does over any folder that exists, and so each failed attempt would leave another.
  std::optional<std::string> find_unused(const Identifier& name, const std::string& parent);
  /// Makes those of a table's folders that are local and missing, and clears away those past their lifetime.
  /// `chosen_for` is the table's name if the server chose its location.
  void make(const TableMetadata& staged, const std::optional<Identifier>& chosen_for);

 private:
  std::vector<std::string> folders_where(const std::string& condition, const std::string& value);

  std::shared_ptr<catalog::Database> database_;
  std::string catalog_name_;
};

}  // namespace bergy::server
