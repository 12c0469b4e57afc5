#include "ingest/records/record_cells.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "ingest/new_fields.h"
#include "ingest/records/message_kind.h"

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
    const Field* field = find_by_path(stored, key);
    if (field != nullptr && !find_field(stored, key)) continue;
    const TypeKind kind = field != nullptr ? field->type.kind() : TypeKind::kUnknown;
    keys_.push_back({key, key, kind == TypeKind::kBinary || kind == TypeKind::kFixed});
  }
  if (upsert->missing_columns == MissingColumns::kKeep) kept_ = names_of(stored);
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
    if (upsert_ && !context_.options.format && kind_of(given, record, context_) >= MessageKind::kMarker) {
      throw CellError(
          "it is from Debezium, and the table's first record was not; say which kind is meant, with "
          "`options.format = debezium` or json");
    }
    row_.items = given.items;
    rename_members(row_, context_.options.rename_keys);
  } else {
    row_.items.clear();
  }
  add_record_columns(record);
  if (upsert_) {
    add_missing_keys(record);
    if (record.follows_gap && record.value) require_whole_row();
    add_operation(!record.value);
  }
  visit(row_);
  return true;
}

bool RecordCells::visit_events(const StreamRecord& record, const Visitor& visit) {
  if (!record.value) {
    if (record.follows_gap && !context_.options.source_table.empty()) throw tombstone_of_unknown_table();
    return false;
  }
  const Cell& message = context_.values.parse_value(*record.value);
  if (const AvroLayout* layout = context_.values.layout()) {
    for (const std::string& column : layout->unmarked_arrays) events_->add_unmarked_array(column);
  }
  bool has_rows = false;
  read_event_(message, [&](const Cell& row) {
    has_rows = true;
    if (context_.columns.empty() && !record.follows_gap) return visit(row);
    row_ = row;
    if (record.follows_gap) forget_unchanged_values();
    add_record_columns(record);
    visit(row_);
  });
  return has_rows;
}

void RecordCells::forget_unchanged_values() {
  if (row_.needs_next || text_at(row_, kDebeziumOperationColumn) == "d") return;
  for (Cell& cell : row_.items) {
    if (!std::exchange(cell.is_unchanged, false) || upsert_->missing_columns == MissingColumns::kNull)
      continue;
    throw InvalidInputError(formatted(
        "the event leaves out '{}' as unchanged, and the topic's compaction may have removed the event that "
        "last changed it. `options.missing_columns = null` stores NULL. To avoid this, give the source table "
        "REPLICA IDENTITY FULL, or the topic a min.compaction.lag.ms that the sync never lags by",
        cell.name));
  }
}

void RecordCells::require_whole_row() const {
  if (kept_.empty()) return;
  const Cell* operation = row_.find(upsert_->operation_column);
  if (operation != nullptr && operation_deletes(operation->text) == true) return;
  const Names lacked = without_names(kept_, kept_, names_of(row_.items));
  if (lacked.empty()) return;
  throw InvalidInputError(formatted(
      "the record lacks '{}', and the topic's compaction may have removed the record that last changed it, "
      "so "
      "the value to keep is not known. `options.missing_columns = null` takes each record for a whole row",
      lacked.front()));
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
  key_ = nullptr;
  for (Needed& needed : keys_) {
    if (needed.find_in(row_) == nullptr)
      row_.items.emplace_back(part_of_key(record, needed)).name = needed.name;
  }
}

Cell RecordCells::part_of_key(const StreamRecord& record, Needed& needed) {
  static const Type kText = types::string();
  // Events have bytes in base64.
  const bool needs_encoding = needed.takes_bytes && !context_.has_had_events;
  const std::string_view bytes = record.key.value_or("");
  if (needs_encoding && record.key && key_count_ == 1 && context_.has_registry && !has_schema_id(bytes) &&
      !bytes.starts_with('{') && !bytes.starts_with('"'))
    return {.kind = Cell::Kind::kString, .text = bytes, .declared = &kText};

  if (key_ == nullptr && record.key) {
    key_ = &context_.key_of(record);
    if (!context_.options.rename_keys.empty() && !context_.has_had_events) {
      rename_members(renamed_key_ = *key_, context_.options.rename_keys);
      key_ = &renamed_key_;
    }
  }
  const Cell* part = key_count_ == 1 ? key_ : nullptr;
  if (key_ != nullptr && key_->is_nested()) part = needed.find_in(*key_);
  if (part == nullptr) {
    throw CellError(record.value ? "it is part of the key, and is in neither the record's value nor its key"
                                 : "it is part of the key, and this tombstone's key lacks it",
                    needed.name);
  }
  if (needs_encoding && part->declared == nullptr) {
    throw CellError(
        "it holds bytes, and the record's key has no schema to say whether they are plain, in hexadecimal or "
        "in base64",
        needed.name);
  }
  return *part;
}

}  // namespace bergy::ingest
