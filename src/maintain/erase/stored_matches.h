// Counts the rows in a file that an erasure must remove, deleted ones and dropped columns included.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/engine/reading.h"
#include "bergy/spec/filter.h"

namespace bergy::maintain {

struct StoredMatches {
  int64_t all = 0;
  /// Those that a query with the filter would find, if no delete applied.
  int64_t matching = 0;
  /// Those that match in an earlier column of the same name, as one that was dropped and added again.
  int64_t matching_earlier = 0;
};

/// Tests every row that a file stores. It trusts no statistics, and applies no deletes.
class StoredRowTest {
 public:
  /// Throws as `bind_filter`.
  StoredRowTest(const TableState& table, const Expression& where);

  const Filter& filter() const { return filter_; }
  bool has_earlier_columns() const { return !earlier_.empty(); }
  /// Throws InvalidInputError if the file stores a column of such a name that cannot be tested.
  /// Safe to call from several threads.
  StoredMatches count(const ScanContext& context, const DataFile& file) const;

 private:
  /// What the filter means in a schema that gave its names to other fields.
  struct EarlierMeaning {
    /// For each of those fields' ids, the id that has its name now.
    std::map<int32_t, int32_t> successors;
    Filter filter;
    /// Why there is no filter, if there is none.
    std::string obstacle;

    bool operator==(const EarlierMeaning&) const = default;
  };

  void add_meaning_in(const Schema& earlier, const Expression& where);
  bool applies_to(const EarlierMeaning& meaning, const ScanContext& context, const DataFile& file) const;
  void refuse_forgotten_columns(const ScanContext& context, const DataFile& file) const;

  std::shared_ptr<const TableMetadata> metadata_;
  Filter filter_;
  std::vector<EarlierMeaning> earlier_;
  /// Whether field ids were given out whose schemas have been removed.
  bool has_forgotten_ids_ = false;
};

}  // namespace bergy::maintain
