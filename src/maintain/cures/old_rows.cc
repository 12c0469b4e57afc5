#include "maintain/cures/old_rows.h"

#include <arrow/record_batch.h>

#include "base/time/calendar.h"
#include "bergy/arrow/io.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "rows/read/table_reader.h"
#include "rows/write/row_changes.h"

namespace bergy::maintain {
namespace {

/// Rounded down, so that a date stays until all of its day is too old.
int64_t in_units_of(const Type& type, int64_t time_ms) {
  constexpr int64_t kNanosPerMs = 1'000'000;
  if (type.kind() == TypeKind::kDate) return floor_div(time_ms, kDayMs);
  if (type.kind() == TypeKind::kTimestamp || type.kind() == TypeKind::kTimestampTz) return time_ms * 1000;
  return std::max(time_ms, INT64_MIN / kNanosPerMs) * kNanosPerMs;
}

}  // namespace

OldRows::OldRows(Survey& survey, int64_t steps_ago) {
  const int64_t keep_ms = survey.policy.keep_rows_ms.value();
  step_ms = keep_ms >= 2 * kDayMs ? kDayMs : kDayMs / 24;
  cutoff_ms = (floor_div(survey.now - keep_ms, step_ms) - steps_ago) * step_ms;
  const Field& column = require_field(survey.metadata().schema(), survey.policy.row_time_column);
  filter = Filter::test(Op::kLess, column, {in_units_of(column.type, cutoff_ms)});
  Pruners pruners(filter, survey.metadata());
  for (const ScanTask& task : survey.tasks()) {
    if (pruners.of(task.file.spec_id).may_match(task.file)) tasks.push_back(task);
  }
}

int64_t count_old_rows(const Survey& survey, const OldRows& old, int64_t enough) {
  const rows::RowStream stream =
      rows::read_table(survey.table, old.tasks,
                       select_fields(survey.metadata().schema(), referenced_fields(old.filter)), old.filter);
  int64_t count = 0;
  while (const data::BatchPtr batch = data::next_batch(*stream.batches)) {
    survey.job.check_cancelled();
    count += batch->num_rows();
    if (count >= enough) break;
  }
  return count;
}

int64_t delete_old_rows(const Survey& survey, const OldRows& old) {
  WriteOptions options = survey.job.write_options();
  options.snapshot_properties[std::string(table::kUpkeepSummaryKey)] = "expire_rows";
  table::Transaction transaction = survey.job.begin(survey.table);
  const WriteResult result = rows::delete_where(transaction, old.filter, options);
  if (transaction.has_changes()) transaction.commit();
  return result.rows_deleted;
}

}  // namespace bergy::maintain
