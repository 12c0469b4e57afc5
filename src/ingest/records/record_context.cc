#include "ingest/records/record_context.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "bergy/engine/table_state.h"
#include "bergy/runtime.h"
#include "ingest/records/message_kind.h"
#include "ingest/table_changes.h"
#include "ingest/text/debezium.h"

namespace bergy::ingest {
namespace {

ReadOptions record_read_options(const RecordOptions& given) {
  const LoadOptions& load = given.load;
  check_options(load);
  const auto refuse = [](bool is_set, std::string_view name) {
    if (is_set) throw InvalidInputError(formatted("`options.{}` is for files, and not for records", name));
  };
  refuse(!load.encoding.empty(), "encoding");
  refuse(!load.sheet.empty(), "sheet");
  refuse(load.delimiter.has_value(), "delimiter");
  refuse(load.quote.has_value(), "quote");
  refuse(load.escape != Escapes::kNone, "escape");
  refuse(load.header_line.has_value(), "header_line");
  refuse(load.data_line.has_value(), "data_line");
  refuse(load.skip_footer.has_value(), "skip_footer");
  refuse(load.totals != Totals::kRefuse, "totals");
  refuse(!load.columns.empty(), "columns");
  refuse(!load.variant_column.empty(), "variant_column");
  refuse(!load.file_column.empty(), "file_column");
  refuse(load.no_folder_columns, "no_folder_columns");
  refuse(load.keep_quoted, "keep_quoted");
  refuse(load.fill_merged, "fill_merged");
  const InputFormat format = load.format.value_or(InputFormat::kJson);
  if (format != InputFormat::kJson && format != InputFormat::kDebezium && format != InputFormat::kAvro)
    throw InvalidInputError("for records, `options.format` takes json, avro or debezium");
  if (format == InputFormat::kAvro && !given.find_schema)
    throw InvalidInputError("records in Avro need `options.schema_registry`");
  if (format == InputFormat::kDebezium) for_change_events(load.upsert);  // For its error.

  ReadOptions options{load};
  if (options.memory_limit == 0) options.memory_limit = Runtime::current().limits().memory_limit;
  // Each record shows its encoding, and events may be in Avro too.
  if (format == InputFormat::kAvro) options.format.reset();
  return options;
}

std::vector<RecordColumn> parse_record_columns(const std::vector<std::string>& texts) {
  // In the order of RecordColumn::Part.
  constexpr std::array<std::string_view, 5> kParts{"topic", "partition", "offset", "timestamp", "key"};
  std::vector<RecordColumn> columns;
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    const auto* const part = std::ranges::find(kParts, text.substr(0, equals));
    std::string name = equals == std::string::npos ? "kafka_" + text : text.substr(equals + 1);
    if (part == kParts.end() || name.empty()) {
      throw InvalidInputError(
          formatted("`options.record_columns` takes topic, partition, offset, timestamp and key, each alone "
                    "or as PART=COLUMN, not {}",
                    quote_value(text)));
    }
    if (std::ranges::count(columns, name, &RecordColumn::name) > 0)
      throw InvalidInputError(formatted("`options.record_columns` names the column {} twice", name));
    columns.push_back({static_cast<RecordColumn::Part>(part - kParts.begin()), std::move(name)});
  }
  return columns;
}

std::string cause_of(const CellError& fault) {
  return fault.column().empty() ? fault.what() : formatted("column {}: {}", fault.column(), fault.what());
}

const Cell* field_of_key(RecordContext& context, const StreamRecord& record, std::string_view field) {
  return record.key ? find_path(context.key_of(record), field) : nullptr;
}

std::optional<std::string> text_of_field(RecordContext& context, const StreamRecord& record,
                                         std::string_view field) {
  const bool is_upsert = context.options.upsert.has_value();
  const Cell* found = nullptr;
  if (record.value) {
    const Cell& row = payload_of(context.values.parse_value(*record.value));
    if (is_upsert && !context.options.format) {
      const MessageKind kind = kind_of(row, record, context);
      if (kind == MessageKind::kMarker) return std::nullopt;
      context.has_had_events |= kind == MessageKind::kEvent;
    }
    if (context.has_had_events && carries_no_row(row)) return std::nullopt;
    found = row.find(field);
    if (found == nullptr) found = find_path(row, field);
  } else if (!is_upsert) {
    context.skip_tombstone_of_append(record);
    return std::nullopt;
  } else if (context.has_had_events) {
    if (!record.follows_gap) return std::nullopt;
    if (field_of_key(context, record, field) == nullptr) throw tombstone_of_unknown_table();
  }
  if (found == nullptr) found = field_of_key(context, record, field);
  if (found == nullptr || found->kind == Cell::Kind::kNull || found->is_nested()) {
    throw CellError(formatted("{} no single value for {}, which chooses its table",
                              record.value ? "it has" : "it is a tombstone, and its key has", field));
  }
  return std::string(found->text);
}

}  // namespace

RecordContext::RecordContext(RecordOptions given)
    : options(record_read_options(given)),
      topic(std::move(given.topic)),
      columns(parse_record_columns(given.record_columns)),
      has_registry(given.find_schema != nullptr),
      sets_bad_aside(given.sets_bad_aside),
      schemas(std::move(given.find_schema)),
      values(schemas, options),
      keys(schemas, options),
      has_had_events(options.format == InputFormat::kDebezium) {}

Place RecordContext::place_of(const StreamRecord& record) {
  std::string& name = partition_names_[record.partition];
  if (name.empty()) name = formatted("topic {}, partition {}", topic, record.partition);
  return {name, "offset", record.offset};
}

RejectedRow RecordContext::rejected(const StreamRecord& record, std::string cause) {
  return {describe_place(place_of(record)), std::move(cause),
          std::string(record.value.value_or(record.key.value_or("")))};
}

RejectedRow RecordContext::rejected(const StreamRecord& record, const CellError& fault) {
  return rejected(record, cause_of(fault));
}

const Cell& RecordContext::key_of(const StreamRecord& record) try {
  return keys.parse_key(record.key.value());
} catch (const CellError& error) {
  throw CellError("in the record's key, " + cause_of(error));
}

void RecordContext::skip_tombstone_of_append(const StreamRecord& record) {
  if (std::exchange(has_skipped_tombstone_, true)) return;
  warn(formatted(
      "the record at {} is a tombstone. An append leaves tombstones out; with `options.upsert` they delete "
      "their key",
      describe_place(place_of(record))));
}

std::vector<std::string> RecordContext::untold(const Identifier& table, std::vector<std::string> notes) {
  constexpr size_t kMostRemembered = 10'000;
  if (told_.size() >= kMostRemembered) told_.clear();
  std::erase_if(notes, [&](const std::string& note) { return !told_.emplace(table, note).second; });
  return notes;
}

CellError tombstone_of_unknown_table() {
  return CellError(
      "it is a tombstone whose delete event the topic's compaction may have removed, and it does not say "
      "which "
      "table it is of");
}

}  // namespace bergy::ingest

namespace bergy {

RecordReader::RecordReader(RecordOptions options)
    : context_(std::make_shared<ingest::RecordContext>(std::move(options))) {}

void RecordReader::check_table(const Table& table) const {
  ingest::require_as_defined(*state_of(table).metadata, table.name(), {}, context_->options);
}

std::optional<std::string> RecordReader::text_of(const StreamRecord& record, std::string_view field) try {
  return ingest::text_of_field(*context_, record, field);
} catch (const ingest::CellError& error) {
  throw BadRecordError(ingest::cause_of(error));
}

void RecordReader::expect_events() { context_->has_had_events = context_->options.upsert.has_value(); }

RejectedRow RecordReader::rejected(const StreamRecord& record, std::string cause) const {
  return context_->rejected(record, std::move(cause));
}

}  // namespace bergy
