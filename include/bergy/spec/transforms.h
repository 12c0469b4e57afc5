// Computes partition values: identity, bucket, truncate, year, month, day and hour.
#pragma once

#include <cstdint>
#include <string_view>

#include "bergy/partitioning.h"
#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy {

bool can_transform(const Transform& transform, const Type& source);
/// `unknown` for an unknown transform.
Type result_type(const Transform& transform, const Type& source);

/// NULL gives NULL. Throws InvalidInputError if the result does not fit its type.
Value apply_transform(const Transform& transform, const Value& value, const Type& source);
/// The same without a Value, for loops over integers, dates, times and timestamps. Not for `void`.
int64_t apply_transform(const Transform& transform, int64_t value, TypeKind source);

/// The specification's hash: 32-bit Murmur3 with seed 0.
int32_t hash_bytes(std::string_view bytes);
int32_t hash_integer(int64_t value);
inline int32_t bucket_of(int32_t hash, int32_t buckets) { return (hash & INT32_MAX) % buckets; }

}  // namespace bergy
