#include "table/evolve/statistics.h"

#include "base/json.h"
#include "bergy/error.h"
#include "format/metadata/metadata_json.h"
#include "table/evolve/refs.h"

// The record of progress is listed among the statistics too, under ids that no snapshot has. Insisting on a
// snapshot keeps a caller from changing it.
namespace bergy::table {

void list_statistics(Transaction& transaction, const std::string& entry_json) {
  StatisticsFile file;
  try {
    file = statistics_from_json(JsonDocument(entry_json).root());
  } catch (const CorruptFileError& error) {
    throw InvalidInputError(error.what());
  }
  transaction.edit("the statistics", [file](const TableState& table) {
    require_snapshot(table, file.snapshot_id);
    return MetadataUpdates{update::SetStatistics{file}};
  });
}

void unlist_statistics(Transaction& transaction, int64_t snapshot_id) {
  require_snapshot(transaction.state(), snapshot_id);
  transaction.edit("the statistics", [snapshot_id](const TableState& /*table*/) {
    return MetadataUpdates{update::RemoveStatistics{snapshot_id}};
  });
}

}  // namespace bergy::table
