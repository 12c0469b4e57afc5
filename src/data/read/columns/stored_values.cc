#include "data/read/columns/stored_values.h"

#include <arrow/api.h>

#include <map>

#include "base/formatted.h"
#include "base/time/calendar.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "data/read/columns/convert.h"

namespace bergy::data {
namespace {

using LeafVisitor = std::function<void(const FileColumn&, const ArrayPtr&)>;

/// `arrays` has one for each selected child.
void visit_children(const FileColumn& parent, const arrow::ArrayVector& arrays, const LeafVisitor& visit) {
  size_t position = 0;
  for (const FileColumn& column : parent.children) {
    if (!column.selected) continue;
    ArrayPtr values = arrays.at(position++);
    if (column.kind == FileColumn::Kind::kPrimitive) {
      visit(column, values);
      continue;
    }
    if (column.kind != FileColumn::Kind::kStruct) {
      const auto& lists = static_cast<const arrow::ListArray&>(*values);
      const int64_t first = lists.length() > 0 ? lists.value_offset(0) : 0;
      const int64_t end = lists.length() > 0 ? lists.value_offset(lists.length()) : 0;
      values = lists.values()->Slice(first, end - first);
    }
    visit_children(column,
                   column.kind == FileColumn::Kind::kList
                       ? arrow::ArrayVector{values}
                       : unwrap(static_cast<const arrow::StructArray&>(*values).Flatten()),
                   visit);
  }
}

void require_gregorian(std::string_view column, int64_t day, int64_t first_day) {
  if (day >= first_day) return;
  const CivilDate first = civil_from_days(first_day);
  throw UnsupportedError(
      formatted("its column {} has a value before {}-{:02}-{:02} in the hybrid Julian calendar of Spark "
                "and Hive, which "
                "would read as another day or time. Have Spark write the rows again, as Parquet with "
                "spark.sql.parquet.datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED",
                column, first.year, first.month, first.day));
}

}  // namespace

void for_each_leaf(const FileColumn& column, const std::function<void(const FileColumn&)>& visit) {
  if (column.kind == FileColumn::Kind::kPrimitive) visit(column);
  for (const FileColumn& child : column.children) for_each_leaf(child, visit);
}

void for_each_leaf(const FileColumn& root, const FileBatch& batch, const LeafVisitor& visit) {
  visit_children(root, batch.columns, visit);
}

void check_calendar(FileReader& reader, const std::vector<bool>& skipped) {
  std::map<const FileColumn*, int64_t> first_days;
  for (size_t i = 0; i < reader.root().children.size(); ++i) {
    if (!skipped.empty() && skipped.at(i)) continue;
    FileColumn& column = reader.root().children[i];
    const size_t before = first_days.size();
    for_each_leaf(column, [&](const FileColumn& leaf) {
      if (const std::optional<int64_t> day = reader.gregorian_from(leaf)) first_days.emplace(&leaf, *day);
    });
    if (first_days.size() > before) select_everything(column);
  }
  if (first_days.empty()) return;
  reader.start({});
  while (const std::optional<FileBatch> batch = reader.next()) {
    for_each_leaf(reader.root(), *batch, [&](const FileColumn& leaf, const ArrayPtr& values) {
      const auto first = first_days.find(&leaf);
      const bool is_dated =
          values->type_id() == arrow::Type::DATE32 || values->type_id() == arrow::Type::TIMESTAMP;
      if (first != first_days.end() && is_dated)
        require_gregorian(leaf.name, earliest_day(*values).value_or(first->second), first->second);
    });
  }
}

}  // namespace bergy::data
