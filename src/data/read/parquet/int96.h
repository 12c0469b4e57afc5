// Looks through Parquet's INT96 timestamps for values that Arrow would cut or wrap around.
#pragma once

namespace parquet {
class RowGroupReader;
}

namespace bergy::data {

/// Arrow silently cuts INT96 timestamps to its unit, or wraps them around, so their values must be looked at
/// for what they need of a unit.
struct Int96Needs {
  bool has_nanoseconds = false;
  /// Outside 1677 to 2262, which is all that a count of nanoseconds reaches.
  bool has_far_years = false;

  /// Takes in the values of one column, if it is of that type.
  void add(parquet::RowGroupReader& group, int leaf);
};

}  // namespace bergy::data
