#include "sync/postgres/tables/source_table.h"

#include "sync/postgres/protocol/connection.h"

namespace bergy::syncing::postgres {

std::string TableName::to_sql() const { return quoted_name(schema) + "." + quoted_name(name); }

const Column* SourceTable::find_column(int number) const {
  const auto found = std::ranges::lower_bound(columns, number, {}, &Column::number);
  return found != columns.end() && found->number == number ? &*found : nullptr;
}

const Partition* SourceTable::find_partition(Oid partition) const {
  const auto found = std::ranges::lower_bound(partitions, partition, {}, &Partition::oid);
  return found != partitions.end() && found->oid == partition ? &*found : nullptr;
}

bool SourceTable::is_in_key(int number) const { return std::ranges::binary_search(key, number); }

std::vector<std::string> SourceTable::key_names() const {
  std::vector<std::string> names;
  for (const int number : key) names.push_back(find_column(number)->name);
  return names;
}

std::string SourceTable::own_rows_sql() const { return (is_partitioned ? "" : "ONLY ") + name.to_sql(); }

}  // namespace bergy::syncing::postgres
