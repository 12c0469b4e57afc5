// Walks, searches, numbers and validates a schema's fields, and holds the reserved field ids.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/types.h"

namespace bergy {

/// The specification's reserved field ids.
namespace field_ids {
inline constexpr int32_t kFile = 2147483646;
inline constexpr int32_t kPos = 2147483645;
inline constexpr int32_t kDeleted = 2147483644;
inline constexpr int32_t kSpecId = 2147483643;
inline constexpr int32_t kPartition = 2147483642;
inline constexpr int32_t kDeleteFilePath = 2147483546;
inline constexpr int32_t kDeletePos = 2147483545;
inline constexpr int32_t kDeleteRow = 2147483544;
inline constexpr int32_t kChangeType = 2147483543;
inline constexpr int32_t kChangeOrdinal = 2147483542;
inline constexpr int32_t kCommitSnapshotId = 2147483541;
inline constexpr int32_t kRowId = 2147483540;
inline constexpr int32_t kLastUpdatedSequenceNumber = 2147483539;
inline constexpr int32_t kFirstReserved = 2147483448;
}  // namespace field_ids

/// The specification's JSON. Parsing throws CorruptFileError or UnsupportedError.
std::string to_json(const Schema& schema);
Schema parse_schema(std::string_view json);

/// From the specification's spelling of a type that is not nested. Throws UnsupportedError.
Type parse_type(std::string_view text);

bool is_floating_point(const Type& type);
/// An int, long, float, double or decimal.
bool is_number(const Type& type);
/// With or without a zone, in microseconds or nanoseconds.
bool is_timestamp(const Type& type);
/// A date, time or timestamp.
bool is_temporal(const Type& type);
/// A string, uuid, fixed or binary.
bool is_bytes(const Type& type);
bool is_geospatial(const Type& type);
/// Whether values can be compared and sorted, so that a file's bounds are values too. That is every type but
/// `unknown`, `variant`, the geospatial and the nested ones.
bool has_order(const Type& type);
/// The fewest bytes that hold every decimal of this precision.
int decimal_byte_width(int precision);
/// Whether schema evolution may change `from` to `to`. True of equal primitive types.
bool can_promote(const Type& from, const Type& to, int format_version);

/// Calls `visit` for every field at every depth, parents first.
void for_each_field(const std::vector<Field>& fields, const std::function<void(const Field&)>& visit);
int32_t highest_field_id(const std::vector<Field>& fields);

/// The fields from a top-level column down to `field_id`; empty if there is none.
std::vector<const Field*> path_to_field(const std::vector<Field>& fields, int32_t field_id);
/// Whether the path leads through a list or a map, so that a row has any number of its values.
bool is_repeated(std::span<const Field* const> path);
/// Such as `address.city` or `tags.element`; empty if there is no such field.
std::string full_name(const Schema& schema, int32_t field_id);
/// As Schema::find, but throws InvalidInputError, with a suggestion, if there is no such field.
const Field& require_field(const Schema& schema, std::string_view name);

/// The schema cut down to these fields, whole, and the structs that lead to them, in the schema's order.
Schema select_fields(const Schema& schema, std::span<const int32_t> field_ids);

/// Numbers the fields as Java does (a struct's own fields, then their children) from `last_id` + 1,
/// and advances `last_id`. A field whose full name is in `keep_ids_of` takes the id that it has there.
/// Identifier fields follow their new ids.
Schema assign_fresh_ids(const Schema& schema, int32_t& last_id, const Schema* keep_ids_of = nullptr);

/// Throws InvalidInputError unless a table of this version may have this schema.
void validate_schema(const Schema& schema, int format_version);

}  // namespace bergy
