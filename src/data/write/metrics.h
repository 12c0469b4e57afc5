// Collects the counts and bounds that a manifest records for each column of a new file.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "bergy/data_file.h"
#include "bergy/spec/table_metadata.h"
#include "bergy/types.h"
#include "data/write/columns.h"

namespace parquet::geospatial {
class GeoStatistics;
}

namespace bergy::data {

/// How much a manifest records of a column.
struct MetricsMode {
  bool counts = true;
  bool bounds = true;
  std::optional<int> truncate_to;
};

/// By field id. A field that is not listed is recorded in full.
using MetricsModes = std::map<int32_t, MetricsMode>;

/// From the table's `write.metadata.metrics.*`. Throws InvalidInputError.
MetricsModes metrics_modes(const TableMetadata& metadata);

/// Gathers the statistics of one file from its rows, so that they are the same in every format and do not
/// depend on what the format keeps. As in Java, a field inside a list or map has only its size.
class MetricsCollector {
 public:
  /// Both must outlive the collector.
  MetricsCollector(const Schema& schema, const MetricsModes& modes);

  /// Takes the values of the schema's column `index`. Different columns may be added at once.
  void add(size_t index, const arrow::Array& values);
  /// `sizes` are the bytes in the file, by field id.
  FileStats finish(const std::map<int32_t, int64_t>& sizes) const;

 private:
  struct Node {
    const Field* field = nullptr;
    MetricsMode mode;
    bool repeated = false;
    int64_t values = 0;
    int64_t nulls = 0;
    int64_t nans = 0;
    Value lower;
    Value upper;
    std::shared_ptr<parquet::geospatial::GeoStatistics> shapes;
    std::vector<Node> children;
  };

  static Node make_node(const Field& field, const MetricsModes& modes, bool repeated);
  static void add_values(Node& node, const arrow::Array& values);
  static void report(const Node& node, const std::map<int32_t, int64_t>& sizes, FileStats& stats);

  std::vector<Node> columns_;
};

}  // namespace bergy::data
