// Declares each metadata table, and the helpers that build their schemas and rows.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/spec/manifests.h"
#include "rows/read/table_reader.h"

/// What the metadata tables share.
namespace bergy::rows::metadata {

using Row = std::vector<Value>;

/// What a metadata table describes. The snapshots point into the table's metadata.
struct Subject {
  TableState table;
  /// The chosen one, or all of them.
  std::vector<const Snapshot*> snapshots;
  bool is_all_snapshots = false;
};

inline Field required(std::string name, Type type) {
  return {.name = std::move(name), .type = std::move(type), .required = true};
}
inline Field optional(std::string name, Type type) {
  return {.name = std::move(name), .type = std::move(type)};
}
/// Numbers the fields.
Schema schema_of(std::vector<Field> fields);

template <typename T>
Value or_null(const std::optional<T>& value) {
  return value ? Value(*value) : Value();
}
inline Value or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }
inline Value time_of(int64_t timestamp_ms) { return timestamp_ms * 1000; }
inline Value pair_of(Value key, Value value) { return Value(Value::List{std::move(key), std::move(value)}); }
/// A struct, from a value for each of its fields.
Value struct_of(const Type& type, Row values);
/// A bound as a value that can be shown. A string that was cut inside a character ends in U+FFFD.
Value readable_bound(std::optional<std::string_view> bytes, const Type& type);

/// Each once.
std::vector<ManifestFile> manifests_of(const Subject& subject, std::optional<ManifestContent> content);

/// The rows are made at the first read.
RowStream stream_of(const Schema& schema, std::function<std::vector<Row>()> make_rows);

RowStream snapshots(const Subject& subject);
RowStream history(const Subject& subject);
RowStream refs(const Subject& subject);
RowStream metadata_log_entries(const Subject& subject);
RowStream manifests(const Subject& subject);
RowStream entries(const Subject& subject);
RowStream files(const Subject& subject);
RowStream data_files(const Subject& subject);
RowStream delete_files(const Subject& subject);
RowStream partitions(const Subject& subject);
RowStream position_deletes(const Subject& subject);

}  // namespace bergy::rows::metadata
