// Makes the columns of a scan's variant parts from what a file stores at their paths.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "bergy/spec/variant_fields.h"
#include "data/read/file_reader.h"

namespace bergy::data {

/// Of a variant that is canonical, and so not shredded.
StoredPath stored_path(const ArrayPtr& variants);

/// A part's column may be compact, or of Arrow's null type if it has no value. One thread at a time.
class VariantPartReader {
 public:
  using Fetch = std::function<StoredPath(const VariantPart& part, RowRange rows)>;

  explicit VariantPartReader(Fetch fetch) : fetch_(std::move(fetch)) {}

  /// If any are `picked`, only those of the rows. Throws CorruptFileError.
  ArrayPtr column(const VariantPart& part, RowRange rows, std::span<const uint32_t> picked);

 private:
  /// The values that convert and those that do not are found in one pass, and asked for in turn.
  struct Split {
    VariantPart part;
    RowRange rows;
    ArrayPtr converted;
    ArrayPtr unconverted;
  };

  const Split& split_for(const VariantPart& part, RowRange rows);

  Fetch fetch_;
  std::vector<Split> splits_;
};

}  // namespace bergy::data
