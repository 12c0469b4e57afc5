#include "server/explorer/inspection.h"

#include "table/scan/manifests.h"

namespace bergy::server {

std::string answer(const Question& question, const TableState& table, const SqlFunctions* sql) {
  SelectedSnapshot selected = select_snapshot(table, {.snapshot_id = question.snapshot_id});
  if (question.has_current_columns) selected.schema = &table.metadata->schema();
  if (question.kind == Question::Kind::kRows) return sample_rows(question, table, selected, *sql);

  Inspection inspection{table, *selected.schema};
  if (question.needs_sql()) inspection.skipping = sql->skipping_of(table, inspection.schema, question.filter);
  inspection.manifests = table::load_manifests_if_any(table, selected.snapshot);
  return question.kind == Question::Kind::kTotals
             ? total_files(inspection)
             : list_manifest_entries(inspection, question.manifest, question.offset);
}

}  // namespace bergy::server
