#include "ingest/records/record_cells.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "ingest/new_fields.h"

namespace bergy::ingest {

RecordCells::RecordCells(RecordContext& context, const Schema* table,
                         const std::optional<UpsertOptions>& upsert, EventSource* events)
    : context_(context), upsert_(upsert), events_(events) {
  if (events != nullptr) read_event_ = debezium_reader(context.options, *events);
  const std::vector<Field> stored = table != nullptr ? table->fields : std::vector<Field>();
  for (const RecordColumn& column : context.columns) {
    if (column.part != RecordColumn::Part::kKey) continue;
    const Field* field = find_by_path(stored, column.name);
    if (field == nullptr) field = find_by_path(context.options.types, column.name);
    stores_key_as_bytes_ = field != nullptr && field->type == types::binary();
  }
  if (!upsert) return;
  key_count_ = upsert->keys.size();
  if (!upsert->ordering_column.empty()) order_ = {upsert->ordering_column, upsert->ordering_column};
  for (const std::string& key : upsert->keys) {
    // The record's key gives only whole columns, and no field of a struct.
    if (find_field(stored, key) || find_by_path(stored, key) == nullptr) keys_.push_back({key, key});
  }
  for (const Field& field : stored) {
    if (field.required && field.write_default.is_null() && upsert->missing_columns != MissingColumns::kKeep)
      required_.push_back({field.name, field.name});
  }
}

const Cell* RecordCells::Needed::find_in(const Cell& object) {
  if (const Cell* same = object.find(spelling)) return same;
  const std::optional<size_t> index = find_name(names_of(object.items), name);
  if (!index) return nullptr;
  spelling = object.items[*index].name;
  return &object.items[*index];
}

bool RecordCells::visit_rows(const StreamRecord& record, const Visitor& visit) {
  if (events_ != nullptr) return visit_events(record, visit);
  if (!record.value && !upsert_) {
    context_.skip_tombstone_of_append(record);
    return false;
  }
  row_.kind = Cell::Kind::kObject;
  if (record.value) {
    const Cell& given = context_.values.unwrapped(context_.values.parse_value(*record.value));
    if (given.kind != Cell::Kind::kObject)
      throw CellError(formatted("{} is not an object", quote_value(to_json(given))));
    if (!upsert_ && context_.columns.empty() && context_.options.rename_keys.empty()) {
      visit(given);
      return true;
    }
    row_.items = given.items;
    rename_members(row_, context_.options.rename_keys);
  } else {
    row_.items.clear();
  }
  add_record_columns(record);
  if (upsert_) {
    add_missing_keys(record);
    add_operation(!record.value);
  }
  visit(row_);
  return true;
}

bool RecordCells::visit_events(const StreamRecord& record, const Visitor& visit) {
  if (!record.value) return false;
  const Cell& message = context_.values.parse_value(*record.value);
  if (const AvroLayout* layout = context_.values.layout()) {
    for (const std::string& column : layout->unmarked_arrays) events_->add_unmarked_array(column);
  }
  bool has_rows = false;
  read_event_(message, [&](const Cell& row) {
    has_rows = true;
    if (context_.columns.empty()) return visit(row);
    row_ = row;
    add_record_columns(record);
    visit(row_);
  });
  return has_rows;
}

void RecordCells::add_record_columns(const StreamRecord& record) {
  using Part = RecordColumn::Part;
  static const Type kText = types::string();
  static const Type kInt = types::int32();
  static const Type kLong = types::int64();
  static const Type kInstant = types::timestamptz();
  const auto typed = [&](const Type& type, Value value) {
    return Cell{
        .kind = Cell::Kind::kNumber, .declared = &type, .value = &values_.emplace_back(std::move(value))};
  };
  values_.clear();
  for (const RecordColumn& column : context_.columns) {
    Cell cell;
    switch (column.part) {
      case Part::kTopic:
        cell = {.kind = Cell::Kind::kString, .text = context_.topic, .declared = &kText};
        break;
      case Part::kPartition: cell = typed(kInt, record.partition); break;
      case Part::kOffset: cell = typed(kLong, record.offset); break;
      case Part::kKey: cell = key_column(record); break;
      case Part::kTimestamp:
        if (int64_t micros = 0; !record.time_ms) {
          cell.declared = &kInstant;
        } else if (__builtin_mul_overflow(*record.time_ms, 1000, &micros)) {
          throw CellError(formatted("the record's timestamp, {} ms, is out of range", *record.time_ms),
                          column.name);
        } else {
          cell = typed(kInstant, micros);
        }
    }
    cell.name = column.name;
    row_.items.push_back(std::move(cell));
  }
}

Cell RecordCells::key_column(const StreamRecord& record) {
  static const Type kText = types::string();
  static const Type kBytes = types::binary();
  Cell cell{.declared = stores_key_as_bytes_ ? &kBytes : &kText};
  if (!record.key) return cell;
  cell.kind = Cell::Kind::kString;
  if (stores_key_as_bytes_) {
    cell.value = &values_.emplace_back(std::string(*record.key));
  } else if (has_schema_id(*record.key)) {
    const Cell& key = context_.key_of(record);
    cell.text = values_.emplace_back(key.is_nested() ? to_json(key) : std::string(key.text)).as_bytes();
  } else if (is_valid_utf8(*record.key)) {
    cell.text = *record.key;
  } else {
    throw CellError(
        "the record's key is no text; a column of the type binary takes it, as by `options.types`");
  }
  return cell;
}

void RecordCells::add_operation(bool deletes) {
  const std::string& column = upsert_->operation_column;
  // For each of these two faults, the upsert would refuse the whole batch.
  if (order_ && order_->find_in(row_) == nullptr) {
    throw CellError(
        formatted("it orders the upsert, and this {} has no value for it", deletes ? "tombstone" : "record"),
        order_->name);
  }
  if (!deletes && column != kRecordOperationColumn) return;
  for (Needed& needed : required_) {
    if (!deletes && needed.find_in(row_) == nullptr)
      throw CellError("the column is required, and this row has no value for it", needed.name);
  }
  row_.items.push_back({.kind = Cell::Kind::kString, .name = column, .text = deletes ? "d" : "u"});
}

void RecordCells::add_missing_keys(const StreamRecord& record) {
  const Cell* key = nullptr;
  for (Needed& needed : keys_) {
    if (needed.find_in(row_) != nullptr) continue;
    if (key == nullptr && record.key) key = &context_.key_of(record);
    const Cell* part = key_count_ == 1 ? key : nullptr;
    if (key != nullptr && key->is_nested()) part = needed.find_in(*key);
    if (part == nullptr) {
      throw CellError(record.value ? "it is part of the key, and is in neither the record's value nor its key"
                                   : "it is part of the key, and this tombstone's key lacks it",
                      needed.name);
    }
    row_.items.emplace_back(*part).name = needed.name;
  }
}

}  // namespace bergy::ingest
