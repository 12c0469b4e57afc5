// Maps each Iceberg type to its one canonical Arrow type, and anyone's Arrow types back.
#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "bergy/types.h"

namespace bergy::data {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;

/// Inside the library every Iceberg type has one Arrow type, called canonical:
///
///   decimal              decimal128            string; binary         utf8; binary
///   date; time           date32; time64[us]    uuid; fixed            fixed_size_binary
///   timestamp(tz)(_ns)   timestamp[us or ns], in "UTC" if it has a zone
///   geometry, geography  binary, holding WKB   unknown                null
///   variant              struct<metadata: binary not null, value: binary not null>
///   struct, list, map    the same, with the Iceberg names
///
/// A field is nullable unless it is required, and has its id under the metadata key `PARQUET:field_id`.
/// Where a struct is NULL, its children may hold anything, NULLs in required fields included.
std::shared_ptr<arrow::DataType> to_arrow_type(const Type& type);
std::shared_ptr<arrow::Field> to_arrow_field(const Field& field);
std::shared_ptr<arrow::Schema> to_arrow_schema(const Schema& schema);

/// The canonical schema, for rows that leave the library: field metadata also names the extension types
/// `arrow.uuid`, `arrow.parquet.variant` and `geoarrow.wkb`.
std::shared_ptr<arrow::Schema> to_exported_schema(const Schema& schema);

/// The Iceberg type that holds every value of anyone's Arrow field: large, view, dictionary and extension
/// types, small and unsigned integers (uint64 is decimal(20, 0)), any time unit (nanosecond timestamps give
/// the `_ns` types). Ids come from the metadata, or are 0. Throws UnsupportedError, naming the field.
Field from_arrow_field(const arrow::Field& field);
Schema from_arrow_schema(const arrow::Schema& schema);

std::optional<int32_t> field_id_of(const arrow::Field& field);

}  // namespace bergy::data
