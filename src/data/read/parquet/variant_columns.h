// Finds the Parquet columns that hold a scan's variant parts, and what their statistics say of those.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "bergy/spec/variant_fields.h"
#include "data/read/file_reader.h"
#include "data/read/parquet/row_group_columns.h"

namespace bergy::data {

/// The one column that has all of a part's values in a row group.
struct TypedLeaf {
  int index = 0;
  variant::Primitive stored = variant::Primitive::kNull;
  Type type;
};

// For these two, the part's column has been looked for in `root`.
std::optional<TypedLeaf> typed_leaf(const ParquetFooter& footer, const FileColumn& root, int row_group,
                                    const VariantPart& part);
ValueRange range_of_part(const ParquetFooter& footer, const FileColumn& root, int row_group,
                         const VariantPart& part);

/// Decodes only the columns at the parts' paths, and of those only the ones that have values.
class VariantColumns {
 public:
  /// All three must outlive it.
  VariantColumns(const ParquetFooter& footer, const FileColumn& root, const std::vector<VariantPart>& parts)
      : footer_(footer), root_(root), parts_(parts) {}

  /// Adds those that may be decoded to `leaves`, which stays in order.
  void add_leaves(int row_group, std::vector<int>& leaves) const;

  /// `columns` must last until the next call.
  void start_row_group(int row_group, RowGroupColumns& columns);
  /// Rows count from the start of the row group. Nothing if the file lacks the variant.
  std::optional<StoredPath> read(const VariantPart& part, RowRange rows) const;

 private:
  /// By their numbers in `columns_`.
  struct Numbers {
    size_t metadata = 0;
    std::optional<size_t> value;
    std::optional<size_t> typed;
    size_t depth = 0;
  };

  const ParquetFooter& footer_;
  const FileColumn& root_;
  const std::vector<VariantPart>& parts_;
  RowGroupColumns* columns_ = nullptr;
  std::map<int32_t, Numbers> by_part_;
  std::map<const FileColumn*, std::vector<int>> leaves_;
};

}  // namespace bergy::data
