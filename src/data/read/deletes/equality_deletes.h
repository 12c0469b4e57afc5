// Finds the rows of a batch that a task's equality delete files remove.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "data/read/deletes/equality_keys.h"

namespace bergy::data {

/// The equality deletes that apply to one task.
class EqualityDeletes {
 public:
  /// Reads those that the scan has not read yet.
  EqualityDeletes(const ScanContext& context, const ScanTask& task);

  bool empty() const { return sets_.empty(); }
  /// What must be read of the data file, at the newest types, whichever schema the scan has.
  const std::vector<Field>& key_fields() const { return keys_.fields; }
  /// The rows of a batch that are deleted, in no order and perhaps repeated. `columns` are `key_fields()`.
  std::vector<uint32_t> deleted_rows(std::vector<ArrayPtr> columns) const;

 private:
  struct Set {
    std::vector<int32_t> key_ids;
    std::shared_ptr<EqualityKeys> keys;
  };

  int64_t sequence_number_;
  std::vector<Set> sets_;
  Schema keys_;
};

}  // namespace bergy::data
