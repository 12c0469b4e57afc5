// The tables in a Hive metastore that are not Iceberg's, which a migration reads and replaces.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "table/catalog.h"

namespace bergy::table {

/// A table in Hive's layout, as its metastore describes it.
struct HiveTable {
  struct Partition {
    std::vector<std::string> values;
    std::string location;
  };

  std::string location;
  /// Names, with Hive's types.
  std::vector<std::pair<std::string, std::string>> columns;
  std::vector<std::pair<std::string, std::string>> partition_keys;
  std::vector<Partition> partitions;
};

class HiveTables {
 public:
  virtual ~HiveTables() = default;

  /// Nothing unless the name is that of such a table.
  virtual std::optional<HiveTable> find_hive_table(const Identifier& name) = 0;
  /// Gives it another name, or with none drops it. Its files stay where they are. False if it is none.
  virtual bool set_hive_table_aside(const Identifier& name, const std::optional<Identifier>& to) = 0;
};

/// The same of any catalog. The second throws NotFoundError.
std::optional<HiveTable> find_hive_table(Catalog& catalog, const Identifier& name);
void set_hive_table_aside(Catalog& catalog, const Identifier& name, const std::optional<Identifier>& to);

}  // namespace bergy::table
