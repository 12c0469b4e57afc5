#include "maintain/hive/values.h"

#include <arrow/api.h>

#include <algorithm>

#include "base/formatted.h"
#include "bergy/arrow/conform.h"
#include "bergy/arrow/status.h"
#include "bergy/error.h"
#include "bergy/spec/pruning.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/transforms.h"
#include "data/read/columns/column_selection.h"
#include "data/read/columns/convert.h"
#include "data/read/columns/stored_values.h"
#include "data/read/file_rows.h"
#include "data/write/keys.h"

namespace bergy::maintain {
namespace {

using data::FileColumn;

bool has_required_part(const Type& type) {
  return std::ranges::any_of(type.fields(), [&](const Field& part) {
    // No format lets a map's key be NULL.
    const bool is_key = type.kind() == TypeKind::kMap && &part == &type.fields().front();
    return (part.required && !is_key) || has_required_part(part.type);
  });
}

class ValueCheck {
 public:
  ValueCheck(const ScanContext& context, const DataFile& file)
      : context_(context), schema_(context.table().metadata->schema()), file_(file) {}

  std::set<int32_t> run(data::FileReader& footer) {
    const FileColumn& root = footer.root();
    std::vector<bool> is_unread;
    bool is_hybrid = false;
    for (const FileColumn& column : root.children) is_unread.push_back(!column.selected);
    data::for_each_leaf(
        root, [&](const FileColumn& leaf) { is_hybrid |= footer.gregorian_from(leaf).has_value(); });
    if (is_hybrid) data::check_calendar(*open(), is_unread);
    convert_all(doubtful_columns(root));
    check_required();
    return too_fine_;
  }

 private:
  std::unique_ptr<data::FileReader> open() const { return data::open_reader(context_, file_); }

  std::unique_ptr<data::FileReader> open_for(const std::vector<Field>& columns) const {
    std::unique_ptr<data::FileReader> reader = open();
    data::select_columns(reader->root(), columns,
                         data::constants_of(*context_.table().metadata, file_, columns), context_,
                         file_.format);
    return reader;
  }

  /// The primitive field that the column is read as, or null.
  const Field* field_of(const FileColumn& leaf) const {
    return leaf.field_id ? schema_.find(*leaf.field_id) : nullptr;
  }

  /// The top-level columns in which some value of the stored type would not fit.
  std::vector<Field> doubtful_columns(const FileColumn& root) const {
    std::set<int32_t> ids;
    const auto judge = [&](const FileColumn& leaf, const arrow::DataType& stored) {
      const Field* field = field_of(leaf);
      if (field == nullptr) return;
      refuse_bare_numbers(leaf, stored, *field);
      if (leaf.has_wide_timestamps ||
          !data::always_converts(is_text(leaf) ? *arrow::utf8() : stored, field->type))
        ids.insert(path_to_field(schema_.fields, field->id).front()->id);
    };
    if (file_.format == FileFormat::kParquet) {
      data::for_each_leaf(root, [&](const FileColumn& leaf) { judge(leaf, *leaf.stored_type); });
    } else {
      const std::unique_ptr<data::FileReader> reader = open_for(schema_.fields);
      reader->start({});
      data::for_each_leaf(
          reader->root(), reader->next().value(),
          [&](const FileColumn& leaf, const data::ArrayPtr& values) { judge(leaf, *values->type()); });
    }
    std::vector<Field> columns;
    for (const int32_t id : ids) columns.push_back(*schema_.find(id));
    return columns;
  }

  static bool is_text(const FileColumn& leaf) { return leaf.meaning == types::string(); }

  /// A scan takes them for days or microseconds, as Iceberg's writers mean them; others may not.
  static void refuse_bare_numbers(const FileColumn& leaf, const arrow::DataType& stored, const Field& field) {
    if (leaf.stored_id || leaf.meaning || !arrow::is_integer(stored.id()) ||
        !arrow::is_temporal(data::to_arrow_type(field.type)->id()))
      return;
    throw InvalidInputError(
        formatted("it stores {} as plain integers, and does not say in which unit they are a {}", field.name,
                  field.type.to_string()));
  }

  void convert_all(const std::vector<Field>& columns) {
    if (columns.empty()) return;
    const std::unique_ptr<data::FileReader> reader = open_for(columns);
    reader->start({});
    while (const std::optional<data::FileBatch> batch = reader->next()) {
      data::for_each_leaf(reader->root(), *batch, [&](const FileColumn& leaf, const data::ArrayPtr& values) {
        if (const Field* field = field_of(leaf)) convert(values, *field);
      });
    }
    data::for_each_leaf(reader->root(), [&](const FileColumn& leaf) {
      if (leaf.field_id && leaf.has_wide_timestamps && reader->has_cut_nanoseconds(leaf))
        too_fine_.insert(*leaf.field_id);
    });
  }

  void convert(const data::ArrayPtr& stored, const Field& field) {
    if (data::cuts_nanoseconds(*stored, field.type)) too_fine_.insert(field.id);
    try {
      const data::ArrayPtr values = data::convert_primitive(stored, field.type);
      if (!values) throw InvalidInputError("the types differ");
      // Bytes become a string unseen.
      if (field.type.kind() == TypeKind::kString) data::check(values->ValidateFull());
    } catch (const Error& error) {
      throw InvalidInputError(formatted("it stores {} as {}, which cannot be read as {}: {}",
                                        full_name(schema_, field.id), stored->type()->ToString(),
                                        field.type.to_string(), error.what()));
    }
  }

  void check_required() const {
    Schema unproven;
    for (const Field& column : schema_.fields) {
      const bool has_no_null = file_.stats.find(column.id).value_or(ColumnStats{}).null_count == 0;
      if ((column.required && !has_no_null) || has_required_part(column.type))
        unproven.fields.push_back(column);
    }
    if (unproven.fields.empty()) return;
    data::FileRows rows(context_, file_, unproven, {});
    while (const std::optional<data::FileBatch> batch = rows.next()) {
      for (size_t i = 0; i < batch->columns.size(); ++i)
        data::conform(batch->columns[i], unproven.fields[i], unproven.fields[i].name);
    }
  }

  const ScanContext& context_;
  const Schema& schema_;
  const DataFile& file_;
  std::set<int32_t> too_fine_;
};

/// Nothing if the statistics leave it open, as the cut bounds of long strings do.
std::optional<Value> partition_by_statistics(const DataFile& file, const PartitionField& field,
                                             const Type& type) {
  const std::optional<ColumnStats> stats = file.stats.find(field.source_id);
  if (!stats) return std::nullopt;
  const ValueRange range = range_of(*stats, type, file.record_count);
  if (!range.may_have_ordinary && !range.may_have_nan) return Value();
  if (range.may_have_null || range.may_have_nan || range.lower.is_null() || range.upper.is_null())
    return std::nullopt;
  // Values between two of one bucket may be in any other.
  if (field.transform.kind == TransformKind::kBucket && range.lower != range.upper) return std::nullopt;
  Value value = apply_transform(field.transform, range.lower, type);
  if (value != apply_transform(field.transform, range.upper, type)) return std::nullopt;
  return value;
}

}  // namespace

std::set<int32_t> check_values(const ScanContext& context, const DataFile& file, data::FileReader& footer) {
  return file.record_count > 0 ? ValueCheck(context, file).run(footer) : std::set<int32_t>();
}

std::optional<Value> only_partition_value(const ScanContext& context, const DataFile& file,
                                          const PartitionField& field) {
  if (field.transform.kind == TransformKind::kVoid) return Value();
  const Schema source = select_fields(context.table().metadata->schema(), std::array{field.source_id});
  // It refuses a transform that it does not know, and a column that was dropped.
  data::Partitioner partitioner(source, {.fields = {field}});
  if (auto value = partition_by_statistics(file, field, source.find(field.source_id)->type)) return value;
  const auto arrow_schema = data::to_arrow_schema(source);
  const DataFile unplaced{.format = file.format,
                          .path = file.path,
                          .spec_id = file.spec_id,
                          .file_size_in_bytes = file.file_size_in_bytes};
  data::FileRows rows(context, unplaced, source, {});
  while (const std::optional<data::FileBatch> batch = rows.next()) {
    const std::vector<uint32_t> partitions =
        partitioner.assign(*arrow::RecordBatch::Make(arrow_schema, batch->length, batch->columns));
    if (std::ranges::any_of(partitions, [](uint32_t number) { return number != 0; })) return std::nullopt;
  }
  return partitioner.partition(0).values.front();
}

}  // namespace bergy::maintain
