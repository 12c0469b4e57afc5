// Turns DuckDB's VARIANT values into the bytes that a table stores.
#pragma once

#include <duckdb.hpp>

#include <string>

namespace bergy::sql {

struct EncodedVariant {
  std::string metadata;
  std::string value;
};

/// Puts DuckDB's VARIANT values into Parquet's encoding. DuckDB's own function for this empties a string of
/// 64 bytes, and leaves the keys of an object unsorted.
class VariantEncoder {
 public:
  /// `variants` must outlive it.
  VariantEncoder(duckdb::Vector& variants, duckdb::idx_t count);

  /// The row must not be NULL. Throws InvalidInputError for a value that the encoding cannot hold exactly.
  EncodedVariant encode(duckdb::idx_t row) const;

 private:
  duckdb::RecursiveUnifiedVectorFormat format_;
};

}  // namespace bergy::sql
