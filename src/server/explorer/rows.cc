// Gives the first rows of a snapshot or of one of its files, as text.
#include "base/json.h"
#include "server/explorer/inspection.h"

namespace bergy::server {
namespace {

ScanPlan plan_of_file(const TableState& table, const Snapshot* snapshot, const std::string& path) {
  ScanPlan plan;
  plan_files(table, {.snapshot = snapshot}, [&](std::vector<ScanTask> tasks) {
    for (ScanTask& task : tasks) {
      if (task.file.path == path) plan.tasks.push_back(std::move(task));
    }
  });
  if (plan.tasks.empty()) throw NotFoundError("the snapshot has no such data file");
  return plan;
}

}  // namespace

std::string sample_rows(const Question& question, const TableState& table, const SelectedSnapshot& selected,
                        const SqlFunctions& sql) {
  constexpr size_t kSampleRows = 100;
  // A value is never cut, so large ones make for fewer rows.
  constexpr size_t kEnoughBytes = 8 << 20;
  const TextRows rows =
      question.file.empty()
          ? sql.matching_rows(table, selected, question.filter, kSampleRows + 1)
          : sql.planned_rows(table, selected, plan_of_file(table, selected.snapshot, question.file),
                             kSampleRows + 1);
  JsonWriter out;
  out.begin_object().key("rows").begin_array();
  size_t count = 0;
  for (size_t bytes = 0; count < std::min(rows.size(), kSampleRows) && bytes < kEnoughBytes; ++count) {
    out.begin_array();
    for (const std::optional<std::string>& cell : rows[count]) {
      cell ? out.string(*cell) : out.raw("null");
      bytes += cell ? cell->size() : 0;
    }
    out.end_array();
  }
  return out.end_array().key("hasMore").boolean(count < rows.size()).end_object().finish();
}

}  // namespace bergy::server
