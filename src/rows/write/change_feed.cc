#include "rows/write/change_feed.h"

#include <format>

#include "bergy/error.h"
#include "data/arrow_io.h"
#include "data/arrow_status.h"
#include "data/arrow_values.h"
#include "data/write/conform.h"
#include "data/write/partitioned_writer.h"
#include "format/schema.h"
#include "format/text.h"
#include "format/values.h"

namespace bergy::rows {
namespace {

using data::BatchPtr;
using format::Filter;
using format::Op;

/// Beyond this many values a list costs more in planning than it prunes.
constexpr size_t kMostListedValues = 1000;
constexpr int64_t kRowsPerBatch = 65'536;

/// An event that deletes has only its key.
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
      fields, [&](const auto& field) { return format::equals_ignoring_case(field->name(), name); });
  return found == fields.end() ? nullptr : found->get();
}

/// A key that the input lacked would take its default, and every row would then have the same one.
void require_in_input(const arrow::Schema& input, const Schema& schema, int32_t field_id,
                      std::string_view role) {
  const arrow::FieldVector* fields = &input.fields();
  for (const Field* step : format::path_to_field(schema.fields, field_id)) {
    const arrow::Field* found = find_by_name(*fields, step->name);
    if (found == nullptr) {
      throw InvalidInputError(
          std::format("the input lacks the {} column '{}'", role, format::full_name(schema, field_id)));
    }
    fields = &found->type()->fields();
  }
}

bool is_comparable(const Schema& schema, const Field& field) {
  const TypeKind kind = field.type.kind();
  return kind > TypeKind::kUnknown && kind <= TypeKind::kBinary &&
         !format::is_repeated(format::path_to_field(schema.fields, field.id));
}

}  // namespace

std::optional<bool> operation_deletes(std::string_view operation) {
  static constexpr std::array kStoring = {"c", "u", "r", "i", "create", "update", "read", "insert", "upsert"};
  const auto is = [&](std::string_view name) { return format::equals_ignoring_case(operation, name); };
  if (is("d") || is("delete")) return true;
  if (std::ranges::any_of(kStoring, is)) return false;
  return std::nullopt;
}

ChangeFeed::ChangeFeed(const Schema& table_schema, arrow::RecordBatchReader& rows,
                       const UpsertOptions& upsert, const WriteOptions& options)
    : table_schema_(table_schema),
      input_schema_(table_schema),
      rows_(options.spill_directory, options.memory_limit / 8,
            [options] { data::check_cancelled(options); }) {
  make_optional(input_schema_.fields);
  bind_keys(upsert);
  bind_input(*rows.schema(), upsert);
  while (const BatchPtr batch = data::next_batch(rows)) {
    for (int64_t offset = 0; offset < batch->num_rows(); offset += kRowsPerBatch) {
      data::check_cancelled(options);
      add(*batch->Slice(offset, kRowsPerBatch), options.memory_limit);
    }
  }
  require_even_numbers();
}

void ChangeFeed::bind_keys(const UpsertOptions& upsert) {
  for (const std::string& name : upsert.keys)
    key_ids_.push_back(format::require_field(table_schema_, name).id);
  if (key_ids_.empty()) key_ids_ = table_schema_.identifier_field_ids;
  if (key_ids_.empty()) {
    throw InvalidInputError(
        "an upsert needs a key: name its columns, or give the table some with ALTER TABLE ... SET IDENTIFIER "
        "FIELDS");
  }
  std::ranges::sort(key_ids_);
  key_ids_.erase(std::ranges::unique(key_ids_).begin(), key_ids_.end());
  for (const int32_t id : key_ids_) {
    const Field& field = *table_schema_.find(id);
    if (is_comparable(table_schema_, field) && !format::is_floating_point(field.type)) continue;
    throw InvalidInputError(
        std::format("column '{}' cannot be a key: a key is of a primitive type other than float and double, "
                    "in no list or map",
                    format::full_name(table_schema_, id)));
  }
  key_values_.resize(key_ids_.size());
}

void ChangeFeed::bind_input(const arrow::Schema& input, const UpsertOptions& upsert) {
  for (const int32_t id : key_ids_) require_in_input(input, table_schema_, id, "key");
  const auto bind = [&](const std::string& name, std::string_view role) {
    if (input_schema_.find(name) == nullptr) {
      const arrow::Field* given = find_by_name(input.fields(), name);
      input_schema_.fields.push_back(
          {.id = format::highest_field_id(input_schema_.fields) + 1,
           .name = name,
           .type = given != nullptr ? data::from_arrow_field(*given).type : Type()});
    }
    const Field& field = *input_schema_.find(name);
    require_in_input(input, input_schema_, field.id, role);
    if (role == "operation" ? field.type.kind() != TypeKind::kString : !is_comparable(input_schema_, field)) {
      throw InvalidInputError(
          std::format("the {} column '{}' cannot be of type {}", role, name, field.type.to_string()));
    }
    return field.id;
  };
  if (!upsert.operation_column.empty()) input_operation_id_ = bind(upsert.operation_column, "operation");
  if (upsert.ordering_column.empty()) return;
  input_ordering_id_ = bind(upsert.ordering_column, "ordering");
  if (table_schema_.find(upsert.ordering_column) != nullptr) ordering_id_ = input_ordering_id_;
}

data::KeyArray ChangeFeed::keys_of(const arrow::RecordBatch& batch, const Schema& schema) const {
  std::vector<data::KeyColumn> columns;
  columns.reserve(key_ids_.size());
  for (const int32_t id : key_ids_) columns.push_back({data::column_of(batch, schema, id)});
  return data::encode_keys(columns);
}

data::KeyArray ChangeFeed::orders_of(const arrow::RecordBatch& batch) {
  if (!input_ordering_id_) return nullptr;
  const data::ArrayPtr values = data::column_of(batch, input_schema_, *input_ordering_id_);
  for (int64_t row = 0; row < values->length() && values->null_count() > 0; ++row) {
    if (values->IsValid(row)) continue;
    throw InvalidInputError(std::format("row {} of the input has NULL in the ordering column '{}'",
                                        row_count_ + row + 1,
                                        format::full_name(input_schema_, *input_ordering_id_)));
  }
  if (values->type_id() == arrow::Type::STRING) note_ordering_texts(*values);
  return data::encode_keys({{values}});
}

void ChangeFeed::note_ordering_texts(const arrow::Array& texts) {
  OrderingTexts& seen = ordering_texts_;
  for (int64_t row = 0; row < texts.length() && seen.are_numbers; ++row) {
    const std::string_view text = static_cast<const arrow::StringArray&>(texts).GetView(row);
    seen.are_numbers = !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
    if (seen.first.empty()) seen.first = text;
    if (seen.of_other_length.empty() && text.size() != seen.first.size()) seen.of_other_length = text;
  }
}

void ChangeFeed::require_even_numbers() const {
  if (!ordering_texts_.are_numbers || ordering_texts_.of_other_length.empty()) return;
  throw InvalidInputError(
      std::format("the ordering column '{}' holds numbers as text ('{}', '{}'), which would be ordered "
                  "by their first digits; give it a numeric type",
                  format::full_name(input_schema_, *input_ordering_id_), ordering_texts_.first,
                  ordering_texts_.of_other_length));
}

bool ChangeFeed::deletes(const arrow::Array& operations, int64_t row) const {
  const std::string_view given =
      operations.IsValid(row) ? static_cast<const arrow::StringArray&>(operations).GetView(row) : "NULL";
  if (const std::optional<bool> answer = operation_deletes(given)) return *answer;
  throw InvalidInputError(std::format("row {} of the input has the operation '{}'; it must be {}",
                                      row_count_ + row + 1, given, kOperationNames));
}

void ChangeFeed::add(const arrow::RecordBatch& input, int64_t memory_limit) {
  BatchPtr batch = data::conform(input, input_schema_);
  const data::KeyArray keys = keys_of(*batch, input_schema_);
  const data::KeyArray orders = orders_.emplace_back(orders_of(*batch));
  const data::ArrayPtr operations =
      input_operation_id_ ? data::column_of(*batch, input_schema_, *input_operation_id_) : nullptr;
  for (int64_t row = 0; row < batch->num_rows(); ++row) {
    const Event event{.row = row_count_ + row,
                      .order = orders ? orders->GetView(row) : std::string_view(),
                      .deletes = operations && deletes(*operations, row)};
    const int64_t index = event_of_key_.at(keys->GetView(row), std::ssize(events_));
    if (index == std::ssize(events_)) {
      events_.push_back(event);
    } else if (event.order >= events_[index].order) {
      events_[index] = event;
    }
  }
  row_count_ += batch->num_rows();
  note_key_values(*batch);

  while (batch->num_columns() > std::ssize(table_schema_.fields)) {
    batch = data::unwrap(batch->RemoveColumn(batch->num_columns() - 1));
  }
  rows_.add({.batch = batch, .segments = {{0, 0, batch->num_rows()}}});
  if (rows_.held_bytes() > memory_limit / 4) rows_.spill(0);
}

void ChangeFeed::note_key_values(const arrow::RecordBatch& batch) {
  for (size_t index = 0; index < key_ids_.size(); ++index) {
    KeyValues& values = key_values_[index];
    const data::ArrayPtr column = data::column_of(batch, input_schema_, key_ids_[index]);
    const Type& type = table_schema_.find(key_ids_[index])->type;
    values.has_null = values.has_null || column->null_count() > 0;
    for (int64_t row = 0; row < column->length(); ++row) {
      Value value = data::value_at(*column, row, type);
      if (value.is_null()) continue;
      if (values.lower.is_null() || format::compare(value, values.lower) < 0) values.lower = value;
      if (values.upper.is_null() || format::compare(value, values.upper) > 0) values.upper = value;
      if (values.listed.size() > kMostListedValues) continue;
      const auto place = std::ranges::lower_bound(
          values.listed, value,
          [](const Value& left, const Value& right) { return format::compare(left, right) < 0; });
      if (place == values.listed.end() || *place != value) values.listed.insert(place, std::move(value));
    }
  }
}

Filter ChangeFeed::filter(bool brief) const {
  std::vector<Filter> columns;
  for (size_t index = 0; index < key_ids_.size(); ++index) {
    const KeyValues& values = key_values_[index];
    const Field& field = *table_schema_.find(key_ids_[index]);
    std::vector<Filter> choices;
    if (values.has_null) choices.push_back(Filter::test(Op::kIsNull, field));
    if (values.listed.size() > (brief ? 1 : kMostListedValues)) {
      choices.push_back(Filter::all_of({Filter::test(Op::kGreaterEqual, field, {values.lower}),
                                        Filter::test(Op::kLessEqual, field, {values.upper})}));
    } else if (!values.listed.empty()) {
      choices.push_back(Filter::test(Op::kIn, field, values.listed));
    }
    columns.push_back(Filter::any_of(std::move(choices)));
  }
  return Filter::all_of(std::move(columns));
}

ChangeFeed::Event* ChangeFeed::find(std::string_view key) {
  const int64_t* index = event_of_key_.find(key);
  return index == nullptr ? nullptr : &events_[*index];
}

void ChangeFeed::replay(const std::function<void(const BatchPtr&, std::span<const Event* const>)>& consume) {
  std::vector<const Event*> by_row(row_count_);
  for (const Event& event : events_) by_row[event.row] = &event;
  int64_t first = 0;
  rows_.drain(0, [&](const BatchPtr& rows) {
    consume(rows, std::span(by_row).subspan(first, rows->num_rows()));
    first += rows->num_rows();
  });
}

}  // namespace bergy::rows
