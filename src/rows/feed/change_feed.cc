#include "rows/feed/change_feed.h"

#include <arrow/compute/cast.h>

#include <numeric>

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/arrow/conform.h"
#include "bergy/arrow/io.h"
#include "bergy/arrow/status.h"
#include "bergy/arrow/values.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "data/write/partitioned_writer.h"
#include "rows/feed/postgresql_rows.h"
#include "rows/index/row_marks.h"

namespace bergy::rows {
namespace {

using data::BatchPtr;

constexpr int64_t kRowsPerBatch = 65'536;
constexpr int64_t kKeysAhead = 16;

void make_optional(std::vector<Field>& fields) {
  for (Field& field : fields) {
    field.required = false;
    if (field.type.kind() != TypeKind::kStruct) continue;
    std::vector<Field> children = field.type.fields();
    make_optional(children);
    field.type = field.type.with_fields(std::move(children));
  }
}

const arrow::Field* find_by_name(const arrow::FieldVector& fields, std::string_view name) {
  const auto found = std::ranges::find_if(
      fields, [&](const auto& field) { return equals_ignoring_case(field->name(), name); });
  return found == fields.end() ? nullptr : found->get();
}

/// A key that the input lacked would take its default, and every row would then have the same one.
void require_in_input(const arrow::Schema& input, const Schema& schema, int32_t field_id,
                      std::string_view role) {
  const arrow::FieldVector* fields = &input.fields();
  for (const Field* step : path_to_field(schema.fields, field_id)) {
    const arrow::Field* found = find_by_name(*fields, step->name);
    if (found == nullptr) {
      throw InvalidInputError(
          formatted("the input lacks the {} column '{}'", role, full_name(schema, field_id)));
    }
    fields = &found->type()->fields();
  }
}

/// Keys are remembered as bytes, which must not change when their column is widened.
data::KeyArray encode_widest(std::span<const data::ArrayPtr> key_columns) {
  std::vector<data::KeyColumn> columns;
  columns.reserve(key_columns.size());
  for (const data::ArrayPtr& values : key_columns) {
    const bool is_narrow = values->type_id() == arrow::Type::INT32;
    columns.push_back({is_narrow ? data::unwrap(arrow::compute::Cast(*values, arrow::int64())) : values});
  }
  return data::encode_keys(columns);
}

std::string widest_type_name(const Type& type) {
  if (type.kind() == TypeKind::kDecimal) return formatted("decimal {}", type.scale());
  return (type.kind() == TypeKind::kInt ? types::int64() : type).to_string();
}

}  // namespace

bool is_comparable(const Schema& schema, const Field& field) {
  return has_order(field.type) && !is_repeated(path_to_field(schema.fields, field.id));
}

bool can_be_key(const Schema& schema, const Field& field) {
  return is_comparable(schema, field) && !is_floating_point(field.type);
}

ChangeFeed::ChangeFeed(const Schema& table_schema, arrow::RecordBatchReader& rows,
                       const UpsertOptions& upsert, const WriteOptions& options, const EventSource* source)
    : table_schema_(table_schema),
      log_(source != nullptr ? std::optional(source->log()) : std::nullopt),
      row_schema_(table_schema),
      key_ids_(upsert_key_ids(table_schema, upsert)),
      rows_(options.spill_directory, options.memory_limit / 4),
      gaps_(table_schema, key_ids_, upsert.missing_columns != MissingColumns::kNull) {
  make_optional(row_schema_.fields);
  bind_input(*rows.schema(), upsert);
  while (const BatchPtr batch = data::next_batch(rows)) {
    if (source != nullptr) log_ = source->log();
    for (int64_t offset = 0; offset < batch->num_rows(); offset += kRowsPerBatch) {
      data::check_cancelled(options);
      add(*batch->Slice(offset, kRowsPerBatch));
    }
  }
  if (source != nullptr) source->warn_if_all_were_skipped();
}

void ChangeFeed::bind_input(const arrow::Schema& input, const UpsertOptions& upsert) {
  for (const int32_t id : key_ids_) {
    require_in_input(input, table_schema_, id, "key");
    key_values_.emplace_back(*table_schema_.find(id));
  }
  input_schema_ = row_schema_;
  const auto bind = [&](const std::string& name, std::string_view role) {
    if (input_schema_.find(name) == nullptr) {
      const arrow::Field* given = find_by_name(input.fields(), name);
      input_schema_.fields.push_back(
          {.id = highest_field_id(input_schema_.fields) + 1,
           .name = name,
           .type = given != nullptr ? data::from_arrow_field(*given).type : Type()});
    }
    const Field& field = *input_schema_.find(name);
    require_in_input(input, input_schema_, field.id, role);
    if (role == "operation" ? field.type.kind() != TypeKind::kString : !is_comparable(input_schema_, field)) {
      throw InvalidInputError(
          formatted("the {} column '{}' cannot be of type {}", role, name, field.type.to_string()));
    }
    return field.id;
  };
  if (!upsert.operation_column.empty()) input_operation_id_ = bind(upsert.operation_column, "operation");
  if (!upsert.ordering_column.empty()) input_ordering_id_ = bind(upsert.ordering_column, "ordering");
  if (input_ordering_id_ && table_schema_.find(*input_ordering_id_) != nullptr)
    ordering_id_ = input_ordering_id_;
  if (log_) input_schema_.fields.push_back({.name = std::string(kPositionColumn), .type = types::binary()});
  input_schema_.fields.push_back(gaps_field());
}

void ChangeFeed::add(const arrow::RecordBatch& input) {
  if (std::ssize(events_) + input.num_rows() > INT32_MAX)
    throw UnsupportedError("an upsert takes at most 2^31 rows; split the input");
  const BatchPtr batch = data::conform_with_gaps(input, input_schema_);
  const int last = batch->num_columns() - 1;
  if (log_) add_positions(static_cast<const arrow::BinaryArray&>(*batch->column(last - 1)));
  if (input_ordering_id_) add_versions(data::column_of(*batch, input_schema_, *input_ordering_id_));
  add_events(*batch);
  for (size_t index = 0; index < key_ids_.size(); ++index)
    key_values_[index].add(*data::column_of(*batch, input_schema_, key_ids_[index]));

  std::vector<int> stored(table_schema_.fields.size());
  std::iota(stored.begin(), stored.end(), 0);
  rows_.add(data::unwrap(batch->SelectColumns(stored)));
}

void ChangeFeed::add_events(const arrow::RecordBatch& batch) {
  std::vector<data::ArrayPtr> key_columns;
  key_columns.reserve(key_ids_.size());
  for (const int32_t id : key_ids_) key_columns.push_back(data::column_of(batch, input_schema_, id));
  const data::KeyArray keys = encode_widest(key_columns);
  const std::vector<uint32_t> hashes = hash_rows(key_columns);
  const data::ArrayPtr operations =
      input_operation_id_ ? data::column_of(batch, input_schema_, *input_operation_id_) : nullptr;
  const auto gaps = std::static_pointer_cast<arrow::ListArray>(batch.columns().back());
  const int32_t* gap_ids = gaps->values()->data()->GetValues<int32_t>(1);
  const std::vector<int> doubtful_columns =
      columns_with_doubtful_nulls(table_schema_, log_.value_or(SourceLog()));
  const std::array steering_ids{ordering_id_.value_or(0), input_operation_id_.value_or(0)};
  std::vector<int32_t> doubtful;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    Event event{.key = add_key(*keys, row, hashes[row]),
                .action = operations ? action_of(*operations, row) : Action::kStore};
    doubtful.clear();
    for (const int column : doubtful_columns) {
      const arrow::Array& values = *batch.columns()[column];
      // If the old row has the value, the source logs whole rows.
      const bool is_logged = row > 0 && events_.back().deletes() && values.IsValid(row - 1);
      if (values.IsNull(row) && !is_logged && event.action != Action::kSnapshotRead)
        doubtful.push_back(table_schema_.fields[column].id);
    }
    event.gaps =
        gaps_.number_of({gap_ids + gaps->value_offset(row), gap_ids + gaps->value_offset(row + 1)}, doubtful);
    if (const int32_t id = gaps_[event.gaps].lacked_key; id != 0) {
      throw InvalidInputError(formatted("row {} of the input lacks the key column '{}'", events_.size() + 1,
                                        full_name(table_schema_, id)));
    }
    event.may_lack_key = event.deletes() && log_ && log_->is_postgresql &&
                         may_have_filler_for_key(batch, row, table_schema_, key_ids_, steering_ids);
    has_gaps_ = has_gaps_ || (event.gaps != 0 && !event.deletes());
    events_.push_back(event);
  }
}

int32_t ChangeFeed::add_key(const arrow::BinaryArray& keys, int64_t row, uint32_t hash) {
  if (row + kKeysAhead < keys.length()) number_of_key_.expect(keys.GetView(row + kKeysAhead));
  const std::string_view key = keys.GetView(row);
  const auto number = static_cast<int32_t>(number_of_key_.at(key, key_count_));
  if (number < key_count_) return number;
  key_hashes_.push_back(hash);
  if (is_ordered_feed()) fingerprints_.push_back(fingerprint(key));
  return key_count_++;
}

void ChangeFeed::add_positions(const arrow::BinaryArray& positions) {
  if (events_.empty()) has_positions_ = positions.IsValid(0);
  if (positions.null_count() != (has_positions_ ? 0 : positions.length())) {
    throw InvalidInputError(
        "only some of the events say where they are in the source's log, so their order is not known; load "
        "the others apart");
  }
  for (int64_t row = 0; has_positions_ && row < positions.length(); ++row) {
    const std::string_view position = positions.GetView(row);
    if (position.size() < 3 * sizeof(int64_t))
      throw InvalidInputError(formatted("an event's '{}' is no position in a log", kPositionColumn));
    const size_t time_at = position.size() - sizeof(int64_t);
    positions_.push_back(position.substr(0, time_at));
    times_ms_.push_back(read_little_endian<int64_t>(position.substr(time_at)));
  }
}

void ChangeFeed::add_versions(const data::ArrayPtr& values) {
  std::string version;
  for (int64_t row = 0; row < values->length(); ++row) {
    if (values->IsNull(row) && !has_positions_) {
      throw InvalidInputError(formatted("row {} of the input has NULL in the ordering column '{}'",
                                        std::ssize(events_) + row + 1,
                                        full_name(input_schema_, input_ordering_id_.value_or(0))));
    }
    order_kind_ = require_common_kind(order_kind_, encode_order(*values, row, version), "the input");
    versions_.push_back(version);
  }
}

OrderKind ChangeFeed::require_common_kind(OrderKind own, OrderKind other, std::string_view where) const {
  if (const std::optional<OrderKind> common = common_kind(own, other)) return *common;
  const std::string beside = other.form == OrderKind::Form::kProse ? "" : ", beside " + own.describe();
  throw InvalidInputError(
      formatted("the ordering column '{}' has {} in {}{}, so the order is not known. It must be all "
                "numbers, all ISO 8601 times, or codes of one length",
                full_name(input_schema_, input_ordering_id_.value_or(0)), other.describe(), where, beside));
}

ChangeFeed::Action ChangeFeed::action_of(const arrow::Array& operations, int64_t row) const {
  const std::string_view given =
      operations.IsValid(row) ? static_cast<const arrow::StringArray&>(operations).GetView(row) : "NULL";
  // Also without a log, it takes its unchanged values from a row that was deleted just before it.
  if (given == "c") return Action::kCreate;
  if (log_) {
    if (given == "r") return Action::kSnapshotRead;
    if (given == kOldRowOperation) return Action::kOldRow;
  }
  if (const std::optional<bool> deletes = operation_deletes(given))
    return *deletes ? Action::kDelete : Action::kStore;
  throw InvalidInputError(formatted("row {} of the input has the operation '{}'; it must be {}",
                                    events_.size() + 1, given, kOperationNames));
}

std::string ChangeFeed::place_after_snapshots(std::string earlier) {
  constexpr size_t kNumberBytes = sizeof(uint64_t);
  std::string latest = earlier;
  for (size_t event = 0; has_positions_ && event < events_.size(); ++event) {
    const std::string_view position = positions_[event];
    if (has_no_place(position)) continue;
    if (read_little_endian<uint64_t>(position) == kAfterSnapshot) {
      // It was committed after the snapshot, even if it was written to the log before.
      const std::string_view own = position.substr(kNumberBytes, kNumberBytes);
      std::ranges::copy(std::max<std::string_view>(own, latest), positions_.data(event));
    }
    if (events_[event].action != Action::kSnapshotRead) continue;
    latest = position.substr(0, kNumberBytes);
    if (latest > earlier) earlier = latest;
  }
  return earlier;
}

FeedBasis ChangeFeed::basis() const {
  FeedBasis basis{.key_ids = key_ids_};
  for (const int32_t id : key_ids_) basis.key_types += widest_type_name(table_schema_.find(id)->type) + ",";
  if (has_positions_) return basis;
  basis.ordering_name = to_lower(full_name(input_schema_, input_ordering_id_.value_or(0)));
  basis.ordering_id = ordering_id_.value_or(0);
  basis.order_kind = order_kind_;
  return basis;
}

Filter ChangeFeed::filter(bool brief) const {
  std::vector<Filter> columns;
  columns.reserve(key_values_.size());
  for (const KeyValues& values : key_values_) columns.push_back(values.filter(brief));
  return Filter::all_of(std::move(columns));
}

bool ChangeFeed::spans_most_of(const DataFile& file) const {
  return std::ranges::all_of(key_values_,
                             [&](const KeyValues& values) { return values.spans_most_of(file); });
}

std::vector<int32_t> ChangeFeed::find(std::span<const data::ArrayPtr> key_columns) const {
  const data::KeyArray encoded = encode_widest(key_columns);
  std::vector<std::string_view> keys(encoded->length());
  for (int64_t row = 0; row < encoded->length(); ++row) keys[row] = encoded->GetView(row);
  std::vector<int32_t> numbers(keys.size());
  std::ranges::transform(number_of_key_.find_all(keys), numbers.begin(), [](const int64_t* number) {
    return number == nullptr ? -1 : static_cast<int32_t>(*number);
  });
  return numbers;
}

}  // namespace bergy::rows

namespace bergy {

std::vector<int32_t> upsert_key_ids(const Schema& table, const UpsertOptions& upsert) {
  std::vector<int32_t> ids;
  ids.reserve(upsert.keys.size());
  for (const std::string& name : upsert.keys) ids.push_back(require_field(table, name).id);
  if (ids.empty()) ids = table.identifier_field_ids;
  if (ids.empty()) {
    throw InvalidInputError(
        "an upsert needs a key: name its columns, or give the table some with ALTER TABLE ... SET IDENTIFIER "
        "FIELDS");
  }
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  for (const int32_t id : ids) {
    if (rows::can_be_key(table, *table.find(id))) continue;
    throw InvalidInputError(
        formatted("column '{}' cannot be a key: a key is of a primitive type other than float and double, "
                  "in no list or map",
                  full_name(table, id)));
  }
  return ids;
}

std::optional<bool> operation_deletes(std::string_view operation) {
  static constexpr std::array kStoring = {"c", "u", "r", "i", "create", "update", "read", "insert", "upsert"};
  const auto is = [&](std::string_view name) { return equals_ignoring_case(operation, name); };
  if (is("d") || is("delete")) return true;
  if (std::ranges::any_of(kStoring, is)) return false;
  return std::nullopt;
}

}  // namespace bergy
