// Keeps the parts of variants that a scan gives as columns, and the filter on them.
#pragma once

#include <duckdb/planner/operator/logical_get.hpp>

#include <vector>

#include "bergy/spec/variant_fields.h"

namespace bergy::sql {

/// The filter is apart from the scan's own, since only the reader and `may_match` know the parts' ids.
class VariantScan {
 public:
  /// Where the scan's output has the part, which becomes a virtual column of it unless it is one already.
  /// `part.id` is set here.
  duckdb::idx_t add(duckdb::LogicalGet& get, VariantPart part, const std::string& column_name);

  /// Null for any other column.
  const Field* field_of(duckdb::column_t column) const;
  const std::vector<VariantPart>& parts() const { return parts_; }
  const Filter& filter() const { return filter_; }
  /// As SQL.
  std::string describe_filter(Schema schema) const;

  /// Narrows the filter by a condition over `columns`, and then leaves in the condition only what the filter
  /// does not see to. Returns whether this condition prunes.
  bool push_down(duckdb::ClientContext& context, duckdb::idx_t table_index, const std::vector<Field>& columns,
                 duckdb::unique_ptr<duckdb::Expression>& condition);

  /// The fields whose statistics `may_match` needs.
  std::vector<int32_t> tested_fields() const;
  bool may_match(const DataFile& file) const;

 private:
  std::vector<VariantPart> parts_;
  /// One for each part.
  std::vector<Field> fields_;
  Filter filter_;
};

/// Gives `converted` in the rows where the column `unconverted` is NULL, and `otherwise` in the rest.
duckdb::unique_ptr<duckdb::Expression> by_conversion(duckdb::unique_ptr<duckdb::Expression> unconverted,
                                                     duckdb::unique_ptr<duckdb::Expression> converted,
                                                     duckdb::unique_ptr<duckdb::Expression> otherwise);

}  // namespace bergy::sql
