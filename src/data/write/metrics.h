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
#include "data/write/file_encoder.h"

namespace bergy::data {

class ShapeStatistics;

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

/// An encoder that finds the extremes for its own statistics saves a pass over the rows.
enum class ExtremesFrom : uint8_t { kRows, kEncoder };

/// Gathers the statistics of one file, so that they are the same in every format and do not
/// depend on what the format keeps. As in Java, a field inside a list or map has only its size.
class MetricsCollector {
 public:
  /// Both must outlive the collector.
  MetricsCollector(const Schema& schema, const MetricsModes& modes,
                   ExtremesFrom source = ExtremesFrom::kRows);

  /// Takes the values of the schema's column `index`. Different columns may be added at once.
  void add(size_t index, const arrow::Array& values);
  FileStats finish(const EncodedColumns& encoded) const;

 private:
  struct Node {
    const Field* field = nullptr;
    MetricsMode mode;
    bool repeated = false;
    int64_t values = 0;
    int64_t nulls = 0;
    Extremes extremes;
    std::shared_ptr<ShapeStatistics> shapes;
    std::vector<Node> children;
  };

  static Node make_node(const Field& field, const MetricsModes& modes, bool repeated);
  void add_values(Node& node, const arrow::Array& values) const;
  static void report(const Node& node, const EncodedColumns& encoded, FileStats& stats);

  ExtremesFrom source_;
  std::vector<Node> columns_;
};

}  // namespace bergy::data
