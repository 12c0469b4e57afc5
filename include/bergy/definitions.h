// What callers say to open a catalog, or to make a table, a view or a ref.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bergy/identifier.h"
#include "bergy/partitioning.h"
#include "bergy/snapshot.h"
#include "bergy/types.h"

namespace bergy {

struct CatalogOptions {
  /// The folder for new tables. Empty means the folder of the catalog's database, or `./warehouse`.
  std::string warehouse;
  /// `sqlite:FILE`, `dir:FOLDER`, `postgresql://...`, `https://...`, `thrift://...` or `glue:`. Empty means
  /// the SQLite file `catalog.db` in the warehouse.
  std::string uri;
  /// A SQL catalog's database may hold several catalogs. Other engines must use the same name.
  std::string name = "default";
  /// Iceberg's catalog and storage properties, such as `credential` and `s3.endpoint`.
  Properties properties;
};

/// What CREATE TABLE says.
struct TableDefinition {
  /// Field ids are assigned afresh.
  Schema schema;
  std::vector<PartitionTerm> partition_by;
  std::vector<SortTerm> sort_by;
  /// The columns that identify a row, by name. If empty, the schema's own `identifier_field_ids` count.
  std::vector<std::string> identifier_fields;
  /// `format-version` chooses the version, 2 by default, and is not stored. `comment` describes the table.
  Properties properties;
  /// Empty lets the catalog choose.
  std::string location;
};

/// A view's query in one engine's dialect.
struct ViewQuery {
  std::string sql;
  std::string dialect;

  bool operator==(const ViewQuery&) const = default;
};

/// One version of a view.
struct ViewDefinition {
  /// The columns of the query's result.
  Schema schema;
  /// At least one, and one at most for each dialect.
  std::vector<ViewQuery> queries;
  /// Where the query's unqualified names are looked up.
  Namespace default_namespace;
  /// Empty for the catalog that holds the view.
  std::string default_catalog;
  Properties properties;
};

/// How long snapshot expiry keeps a branch or tag, and a branch's history. Unset means the table's default.
struct Retention {
  std::optional<int64_t> max_ref_age_ms;
  /// These two are for branches only.
  std::optional<int64_t> max_snapshot_age_ms;
  std::optional<int32_t> min_snapshots_to_keep;
};

}  // namespace bergy
