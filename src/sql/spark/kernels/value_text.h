// Values as Spark casts them to text, and as it orders them.
#pragma once

#include "sql/spark/kernels/kernel.h"
#include "sql/spark/kernels/zones.h"

namespace bergy::sql::spark {

std::string value_text(const Datum& value, const Zone& zone);

/// Bytes that compare as Spark compares the values: NULL first at any depth, NaN last, and the zeros equal.
std::string order_key(const Datum& value);

/// The elements of an array, the fields of a struct, or the entries of a map.
const duckdb::vector<Datum>& members_of(const Datum& value);

}  // namespace bergy::sql::spark
