// The filter that finds the stored rows of an upsert's keys.
#pragma once

#include <vector>

#include "bergy/arrow/types.h"
#include "bergy/data_file.h"
#include "bergy/spec/filter.h"

namespace bergy::rows {

/// Gathers the values that the input has in one key column.
class KeyValues {
 public:
  /// The field must outlast this.
  explicit KeyValues(const Field& field) : field_(&field) {}

  void add(const arrow::Array& values);
  /// Every one of the values passes it. `brief` gives a range where the other may list them.
  Filter filter(bool brief) const;
  /// Whether their range takes in half of the file's or more. Where its bounds do not tell, any range does.
  bool spans_most_of(const DataFile& file) const;

 private:
  const Field* field_;
  Value lower_;
  Value upper_;
  /// In order. Not all, if there are many.
  std::vector<Value> listed_;
  bool has_null_ = false;
};

}  // namespace bergy::rows
