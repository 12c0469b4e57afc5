// Turns one batch of records into a table's rows, and finds the columns that they add.
#include <arrow/record_batch.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/errors.h"
#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "bergy/engine/stream_records.h"
#include "bergy/engine/target_table.h"
#include "bergy/spec/schemas.h"
#include "ingest/feed.h"
#include "ingest/infer/findings.h"
#include "ingest/new_fields.h"
#include "ingest/records/message_kind.h"
#include "ingest/records/record_cells.h"
#include "ingest/records/record_chunk.h"
#include "ingest/records/record_write.h"
#include "ingest/variant_columns.h"

namespace bergy::ingest {

class RecordCollector {
 public:
  RecordCollector(std::shared_ptr<RecordContext> context, RecordTarget target)
      : context_(std::move(context)), options_(context_->options), target_(std::move(target)) {
    if (!target_.schema) target_.format_version = planned_format_version(properties_of_new_table(options_));
    if (target_.schema) write_.columns = *target_.schema;
    if (!options_.upsert || options_.format) {
      settle(options_.format == InputFormat::kDebezium);
    } else if (target_.has_events) {
      settle(*target_.has_events);
    }
  }

  void add(const StreamRecord& record) {
    if (!is_settled_ && !settle_by(record)) return;
    if (!chunk_.has_room_for(record)) end_chunk();
    chunk_.add(record);
  }

  RecordChange finish() {
    if (!chunk_.records().empty()) end_chunk();
    const bool has_shown_kind = is_settled_;
    if (!is_settled_) settle(false);
    const bool has_columns = waiting_.empty() ? target_.schema.has_value() : find_columns();
    for (RecordChunk& chunk : waiting_) {
      if (has_columns) {
        build(chunk.records(), write_.upsert, events_.get(), write_.rows);
      } else {
        reject_values(chunk);
      }
      chunk = {};
    }
    if (has_columns) remove_lone_keys();
    context_->schemas.forget_faults();

    change_.has_events = target_.has_events;
    if (options_.upsert && has_shown_kind && change_.row_count > 0) change_.has_events = events_ != nullptr;
    if (change_.row_count == 0)
      change_ = {.rejected = std::move(change_.rejected), .has_events = change_.has_events};
    change_.fits = [known = target_.schema, planned = write_.columns.fields](const Schema& table) {
      if (known)
        return table.fields == known->fields && table.identifier_field_ids == known->identifier_field_ids;
      // The catalog may number a new table's fields in its own way.
      return storable_fields(table.fields, kNewestFormatVersion) ==
             storable_fields(planned, kNewestFormatVersion);
    };
    if (change_.row_count > 0) {
      change_.notes = context_->untold(target_.name, notes_.lines());
      write_.events = events_;
      change_.write = [write = std::make_shared<const RecordWrite>(std::move(write_))](
                          Transaction& transaction, const WriteOptions& options) {
        write->stage(transaction, options);
      };
    }
    return std::move(change_);
  }

 private:
  /// Above the ids of any table, and below the reserved ones.
  static constexpr int32_t kLastRealFieldId = 2'000'000'000;

  static constexpr const char* kHasNoValue = "it has no value that a column could be made of";

  const Schema* table() const { return target_.schema ? &*target_.schema : nullptr; }

  /// Fixes how the records are read, once it is known whether they are change events.
  void settle(bool has_events) {
    is_settled_ = true;
    spelling_ = {.has_events = has_events, .given = options_.spelling(), .is_settled = true};
    if (!options_.upsert) return;
    context_->has_had_events |= has_events;
    if (has_events) events_ = std::make_shared<EventSource>(options_.source_table);
    UpsertOptions upsert = has_events ? for_change_events(options_.upsert) : *options_.upsert;
    if (upsert.operation_column.empty()) upsert.operation_column = kRecordOperationColumn;
    // A stream seldom repeats a row, and comparing would keep a fingerprint of each stored one.
    upsert.skip_unchanged = false;
    if (upsert.keys.empty() && target_.schema) {
      for (const int32_t id : upsert_key_ids(*target_.schema, upsert))
        upsert.keys.push_back(full_name(*target_.schema, id));
    }
    write_.upsert = with_names_of(write_.columns, std::move(upsert));
  }

  /// The first record that could be a row decides, so that it does not matter where batches end. Returns
  /// false for a record that needs no more reading.
  bool settle_by(const StreamRecord& record) {
    MessageKind kind = MessageKind::kPlain;
    const auto look = [&] {
      kind = kind_of(payload_of(context_->values.parse_value(*record.value)), record, *context_);
    };
    // One that is bad is rejected when it is read.
    if (!record.value || fault_in(record, look)) return true;
    if (kind == MessageKind::kUnclear) {
      change_.rejected.push_back(context_->rejected(
          record,
          "it has the fields of a message of Debezium's, but no source.connector; say what it is, with "
          "`options.format = debezium` or json"));
    }
    if (kind == MessageKind::kUnclear || kind == MessageKind::kMarker) return false;
    settle(kind == MessageKind::kEvent);
    if (kind == MessageKind::kEvent) return true;
    RecordCells cells(*context_, table(), write_.upsert, nullptr);
    is_settled_ = (record.key || !write_.upsert->keys.empty()) &&
                  !fault_in(record, [&] { cells.visit_rows(record, [](const Cell&) {}); });
    return true;
  }

  void end_chunk() {
    throw_if_cancelled();
    // After one chunk has had to wait all do, since a NULL in a column that is yet to be added would be lost.
    if (is_settled_ && waiting_.empty() && has_steering_columns() && build_in_known_columns()) {
      chunk_.clear();
    } else {
      waiting_.push_back(std::exchange(chunk_, {}));
    }
  }

  bool has_steering_columns() const {
    if (!target_.schema || !write_.upsert) return target_.schema.has_value();
    const auto has = [&](const std::string& name) {
      return name.empty() || target_.schema->find(name) != nullptr;
    };
    return std::ranges::all_of(write_.upsert->keys, has) && has(write_.upsert->ordering_column);
  }

  /// False, with nothing kept, if a record is bad or asks for other columns.
  bool build_in_known_columns() {
    RecordCells cells(*context_, table(), write_.upsert, events_.get());
    Profile declared;
    int64_t count = 0;
    data::BatchPtr batch;
    try {
      batch = build_batch(std::ssize(chunk_.records()), write_.upsert, events_ != nullptr,
                          [&](const auto& append) {
                            const StreamRecord* current = nullptr;
                            // A record's own schema may add or widen a column though its values fit.
                            const RecordCells::Visitor take = [&](const Cell& row) {
                              if (current->value && context_->values.has_schema())
                                declared.observe_row(row, spelling_, options_, {});
                              append(row);
                            };
                            for (const StreamRecord& record : chunk_.records())
                              count += cells.visit_rows(*(current = &record), take);
                          });
    } catch (const InvalidInputError&) {
      return false;
    }
    Notes unused;
    if (!declared.members.empty() && fields_with(declared, unused) != write_.columns.fields) return false;
    if (batch->num_rows() > 0) write_.rows.push_back(std::move(batch));
    change_.row_count += count;
    if (events_) note_lone_tombstones(chunk_.records());
    return true;
  }

  data::BatchPtr build_batch(int64_t count, const std::optional<UpsertOptions>& upsert, bool has_events,
                             const std::function<void(const RecordCells::Visitor&)>& give_rows) {
    return build_rows(give_rows, count, record_schema(write_.columns, upsert, has_events), options_,
                      spelling_, notes_, upsert ? feed_check(write_.columns, *upsert) : nullptr);
  }

  /// Rejects the records that are bad.
  void build(std::span<const StreamRecord> records, const std::optional<UpsertOptions>& upsert,
             EventSource* events, std::vector<data::BatchPtr>& batches) {
    throw_if_cancelled();
    RecordCells cells(*context_, &write_.columns, upsert, events);
    data::BatchPtr batch =
        build_batch(std::ssize(records), upsert, events != nullptr, [&](const auto& append) {
          for (const StreamRecord& record : records) {
            const RecordCells::Visitor take = [&](const Cell& row) {
              if (!target_.schema && !upsert) reject_as_without_table(record, row);
              append(row);
            };
            if (const auto fault =
                    fault_in(record, [&] { change_.row_count += cells.visit_rows(record, take); }))
              change_.rejected.push_back(context_->rejected(record, *fault));
          }
        });
    if (batch->num_rows() > 0) batches.push_back(std::move(batch));
    if (events != nullptr) note_lone_tombstones(records);
  }

  /// Only a table can keep a position, so the batch that creates it may have records that an earlier one has
  /// set aside: those without a value that a partition begins with.
  void reject_as_without_table(const StreamRecord& record, const Cell& row) {
    if (!context_->sets_bad_aside || partitions_with_values_.contains(record.partition)) return;
    const auto makes_column = [&](const Cell& member) {
      return !options_.types.empty() || (has_value(member) && !find_name(options_.ignore, member.name));
    };
    if (std::ranges::none_of(row.items, makes_column)) throw CellError(kHasNoValue);
    partitions_with_values_.insert(record.partition);
  }

  static bool has_value(const Cell& cell) {
    if (cell.declared != nullptr) return true;
    return cell.is_nested() ? std::ranges::any_of(cell.items, has_value) : cell.kind != Cell::Kind::kNull;
  }

  /// Throws CellError for a row that would give a new column of the key a type that no key can have.
  void require_possible_key(const Cell& row) const {
    if (!write_.upsert) return;
    for (const std::string& key : write_.upsert->keys) {
      if (find_by_path(write_.columns.fields, key) != nullptr || find_by_path(options_.types, key) != nullptr)
        continue;
      const Cell* cell = row.find(key);
      if (const auto index = cell == nullptr ? find_name(names_of(row.items), key) : std::nullopt)
        cell = &row.items[*index];
      if (cell == nullptr) continue;
      const bool is_floating = cell->declared != nullptr
                                   ? is_floating_point(*cell->declared)
                                   : cell->kind == Cell::Kind::kNumber &&
                                         cell->text.find_first_of(".eE") != std::string_view::npos;
      if (!is_floating && !cell->is_nested()) continue;
      throw CellError(
          formatted("{} can only be a key in a column that `options.types` makes a string or a decimal",
                    quote_value(to_json(*cell))),
          key);
    }
  }

  template <typename Read>
  std::optional<CellError> fault_in(const StreamRecord& record, const Read& read) try {
    read();
    return std::nullopt;
  } catch (const CellError& fault) {
    return fault;
  } catch (const InvalidInputError&) {
    rethrow_with_context(describe_place(context_->place_of(record)));
  }

  /// Where there is no table, and no record has a value to make a column of.
  void reject_values(const RecordChunk& chunk) {
    RecordCells cells(*context_, nullptr, write_.upsert, events_.get());
    const auto refuse = [&](const Cell& row) {
      require_possible_key(row);
      throw CellError(kHasNoValue);
    };
    for (const StreamRecord& record : chunk.records()) {
      if (!record.value && write_.upsert) continue;
      if (const auto fault = fault_in(record, [&] { cells.visit_rows(record, refuse); }))
        change_.rejected.push_back(context_->rejected(record, *fault));
    }
  }

  /// The table's fields, with those that the rows add or widen.
  std::vector<Field> fields_with(Profile& rows, Notes& notes) const {
    std::vector<Field> fields = write_.columns.fields;
    const Type known = types::struct_of(fields);
    rows.members = without_names(rows.members, names_of(rows.members), options_.ignore);
    rows.expect(&known, options_.types);
    Problems problems("");
    std::vector<Field> found = choose_types(rows, spelling_.given, target_.format_version, notes, problems);
    problems.raise();
    for (const Field& field : options_.types) set_type(found, field.name, field.type);
    if (write_.upsert) found = without_steering_fields(std::move(found), *write_.upsert);
    note_changes(fields, found, notes);
    add_fields(fields, found);
    return fields;
  }

  /// Returns false if there is neither a table, nor anything to make one of.
  bool find_columns() {
    if (write_.upsert && write_.upsert->keys.empty()) write_.upsert->keys = fields_of_first_key();
    RecordCells cells(*context_, table(), write_.upsert, events_.get());
    Profile rows;
    for (const RecordChunk& chunk : waiting_) {
      throw_if_cancelled();
      for (const StreamRecord& record : chunk.records()) {
        const auto observe = [&](const Cell& row) {
          require_possible_key(row);
          rows.observe_row(row, spelling_, options_, context_->place_of(record));
        };
        // A tombstone's key may be text for a column of numbers. Bad records are rejected later.
        if (record.value) fault_in(record, [&] { cells.visit_rows(record, observe); });
      }
    }
    if (!target_.schema && rows.members.empty()) return false;
    const std::vector<Field> fields = fields_with(rows, notes_);
    if (fields.empty()) return false;
    change_.changes_schema = fields != write_.columns.fields;
    change_.new_columns.assign(fields.begin() + std::ssize(write_.columns.fields), fields.end());
    if (target_.schema) {
      int32_t last_id = kLastRealFieldId;
      write_.columns.fields = assign_fresh_ids({.fields = fields}, last_id, table()).fields;
    } else {
      TableDefinition& definition =
          change_.definition.emplace(TableDefinition{.schema = {.fields = fields},
                                                     .partition_by = options_.partition_by,
                                                     .properties = properties_of_new_table(options_)});
      if (write_.upsert) require_keys(definition, target_.name, *write_.upsert);
      write_.columns = planned_schema(definition);
    }
    if (write_.upsert) write_.upsert = with_names_of(write_.columns, *write_.upsert);
    return true;
  }

  /// For a new table whose key the user has not named.
  Names fields_of_first_key() {
    for (const RecordChunk& chunk : waiting_) {
      for (const StreamRecord& record : chunk.records()) {
        if (!record.key || !record.value) continue;
        Names names;
        fault_in(record, [&] {
          if (events_ && !is_change_event(payload_of(context_->values.parse_value(*record.value)))) return;
          Cell key = context_->key_of(record);
          if (!events_) rename_members(key, options_.rename_keys);
          names = names_of(key.items);
        });
        // Debezium adds it to the keys of tables that share a topic.
        std::erase(names, "__dbz__physicalTableIdentifier");
        if (!names.empty()) return names;
      }
    }
    return {};
  }

  /// Debezium's tombstone only repeats the delete event before it, unless a compaction has removed that. It
  /// has no place in the source's log, so it is applied after the batch, if no later record has its key.
  void note_lone_tombstones(std::span<const StreamRecord> records) {
    for (const StreamRecord& record : records) {
      if (!record.key) continue;
      if (record.value) {
        if (!lone_tombstones_.empty()) lone_tombstones_.erase(std::string(*record.key));
      } else if (record.follows_gap && options_.source_table.empty()) {
        lone_tombstones_[std::string(*record.key)] = record;
      }
    }
  }

  void remove_lone_keys() {
    if (lone_tombstones_.empty()) return;
    const std::optional<UpsertOptions> removal = removal_by(*write_.upsert);
    RecordChunk chunk;
    for (auto& [key, record] : lone_tombstones_) {
      record.key = key;
      if (!chunk.has_room_for(record))
        build(std::exchange(chunk, {}).records(), removal, nullptr, write_.removed);
      chunk.add(record);
    }
    build(chunk.records(), removal, nullptr, write_.removed);
  }

  std::shared_ptr<RecordContext> context_;
  const ReadOptions& options_;
  RecordTarget target_;
  bool is_settled_ = false;
  FileSpelling spelling_;
  std::shared_ptr<EventSource> events_;
  Notes notes_;
  RecordChunk chunk_;
  /// Those that are read only once the batch's columns are known.
  std::vector<RecordChunk> waiting_;
  /// By their keys, to which the records no longer point.
  std::map<std::string, StreamRecord> lone_tombstones_;
  std::set<int32_t> partitions_with_values_;
  RecordWrite write_;
  RecordChange change_;
};

}  // namespace bergy::ingest

namespace bergy {

RecordRows::RecordRows(const RecordReader& reader, RecordTarget target)
    : collector_(std::make_shared<ingest::RecordCollector>(reader.context_, std::move(target))) {}

void RecordRows::add(const StreamRecord& record) { collector_->add(record); }

RecordChange RecordRows::finish() { return collector_->finish(); }

}  // namespace bergy
