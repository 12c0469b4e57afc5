#include "data/write/metrics.h"

#include <algorithm>
#include <utility>

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
#include "data/write/shape_statistics.h"
#include "data/write/variants/variant_bounds.h"
#include "table/properties.h"

namespace bergy::data {
namespace {

constexpr MetricsMode kNoMetrics = {.counts = false, .bounds = false};
constexpr MetricsMode kUsualMetrics = {.truncate_to = 16};

std::optional<MetricsMode> mode_property(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  if (found == properties.end()) return std::nullopt;
  const std::string text = to_lower(trim(found->second));
  if (text == "none") return kNoMetrics;
  if (text == "counts") return MetricsMode{.bounds = false};
  if (text == "full") return MetricsMode{};
  constexpr std::string_view kPrefix = "truncate(";
  if (text.starts_with(kPrefix) && text.ends_with(')')) {
    const auto length = parse_integer(text.substr(kPrefix.size(), text.size() - kPrefix.size() - 1));
    if (length && *length > 0 && *length <= INT32_MAX) return MetricsMode{.truncate_to = *length};
  }
  throw InvalidInputError(formatted("table property {} is '{}'; it must be none, counts, truncate(N) or full",
                                    key, found->second));
}

/// A struct's own leaves come before those of its nested fields, which decides who keeps metrics in a
/// wide table.
void list_leaves(const std::vector<Field>& fields, std::vector<int32_t>& ids) {
  for (const Field& field : fields) {
    if (!field.type.is_nested()) ids.push_back(field.id);
  }
  for (const Field& field : fields) list_leaves(field.type.fields(), ids);
}

/// x and y, then z and m as far as the shapes have them.
std::string corner_bytes(const parquet::geospatial::EncodedGeoStatistics& box, std::array<double, 4> corner) {
  std::string bytes = little_endian(corner[0]) + little_endian(corner[1]);
  if (box.z_bounds_present || box.m_bounds_present)
    append_little_endian(bytes, box.z_bounds_present ? corner[2] : std::numeric_limits<double>::quiet_NaN());
  if (box.m_bounds_present) append_little_endian(bytes, corner[3]);
  return bytes;
}

void add_shapes(const arrow::BinaryArray& values, ShapeStatistics& shapes) {
  for (int64_t row = 0; row < values.length(); ++row) {
    if (values.IsValid(row)) shapes.add(values.GetView(row));
  }
}

std::optional<std::string> bound_bytes(const Value& bound, const Type& type) {
  if (bound.is_null()) return std::nullopt;
  return to_bytes(bound, type);
}

}  // namespace

MetricsModes metrics_modes(const TableMetadata& metadata) {
  const Properties& properties = metadata.properties;
  const auto configured = mode_property(properties, "write.metadata.metrics.default");
  const int64_t most_inferred =
      integer_property(properties, "write.metadata.metrics.max-inferred-column-defaults", 100);
  std::vector<int32_t> leaves;
  list_leaves(metadata.schema().fields, leaves);

  MetricsModes modes;
  for (const int32_t id : leaves) {
    const bool inferred = std::ssize(modes) < most_inferred;
    modes.emplace(id, configured.value_or(inferred ? kUsualMetrics : kNoMetrics));
  }
  for (const SortField& field : metadata.sort_order().fields) {
    const auto mode = modes.find(field.source_id);
    const bool keeps_order = field.transform.kind != TransformKind::kBucket;
    if (mode != modes.end() && keeps_order && !mode->second.bounds) mode->second = kUsualMetrics;
  }
  const std::string prefix = "write.metadata.metrics.column.";
  for (auto entry = properties.lower_bound(prefix); entry != properties.end(); ++entry) {
    if (!entry->first.starts_with(prefix)) break;
    const auto mode = mode_property(properties, entry->first);
    const Field* field = metadata.schema().find(std::string_view(entry->first).substr(prefix.size()));
    if (field != nullptr && mode) modes[field->id] = *mode;
  }
  return modes;
}

MetricsCollector::MetricsCollector(const Schema& schema, const MetricsModes& modes, ExtremesFrom source)
    : source_(source) {
  for (const Field& field : schema.fields) columns_.push_back(make_node(field, modes, false));
}

MetricsCollector::Node MetricsCollector::make_node(const Field& field, const MetricsModes& modes,
                                                   bool repeated) {
  Node node{.field = &field, .repeated = repeated};
  if (const auto mode = modes.find(field.id); mode != modes.end()) node.mode = mode->second;
  if (field.type.kind() == TypeKind::kUnknown) node.mode = kNoMetrics;
  if (is_geospatial(field.type)) node.shapes = std::make_shared<ShapeStatistics>(field.type);
  if (field.type.is_nested()) node.mode.bounds = false;
  for (const Field& child : field.type.fields()) {
    node.children.push_back(make_node(child, modes, repeated || field.type.kind() != TypeKind::kStruct));
  }
  return node;
}

void MetricsCollector::add(size_t index, const arrow::Array& values) { add_values(columns_[index], values); }

void MetricsCollector::add_values(Node& node, const arrow::Array& values) const {
  const Type& type = node.field->type;
  if (type.kind() == TypeKind::kStruct) {
    for (size_t index = 0; index < node.children.size(); ++index) {
      add_values(node.children[index], *struct_field(values, static_cast<int>(index)));
    }
  }
  if (type.is_nested() || !node.mode.counts) return;
  node.values += values.length();
  node.nulls += values.null_count();
  if (!type.is_primitive() || (!node.mode.bounds && !is_floating_point(type))) return;
  if (node.shapes) return add_shapes(static_cast<const arrow::BinaryArray&>(values), *node.shapes);
  if (source_ == ExtremesFrom::kRows) node.extremes.add(find_extremes(values, type));
}

FileStats MetricsCollector::finish(const EncodedColumns& encoded) const {
  FileStats stats;
  for (const Node& column : columns_) report(column, encoded, stats);
  return stats;
}

void MetricsCollector::report(const Node& node, const EncodedColumns& encoded, FileStats& stats) {
  const Type& type = node.field->type;
  for (const Node& child : node.children) report(child, encoded, stats);
  ColumnStats column{.field_id = node.field->id};
  const std::optional<VariantBounds> fields = variant_bounds(encoded, column.field_id, node.mode);
  if (fields) {
    column.lower_bound = fields->lower;
    column.upper_bound = fields->upper;
    if (!node.mode.counts) stats.add(column);
  }
  if (type.is_nested() || !node.mode.counts) return;

  Extremes found = node.extremes;
  if (const auto stored = encoded.find(column.field_id); stored != encoded.end()) {
    column.size_in_bytes = stored->second.size;
    if (!node.repeated) found.add(stored->second.extremes);
  }
  if (!node.repeated) {
    column.value_count = node.values;
    column.null_count = node.nulls;
    if (is_floating_point(type)) column.nan_count = found.nans;
  }
  std::optional<std::string> lower;
  std::optional<std::string> upper;
  if (node.mode.bounds && node.shapes) {
    if (const auto box = node.shapes->encode(); box && box->xy_bounds_present) {
      lower = corner_bytes(*box, {box->xmin, box->ymin, box->zmin, box->mmin});
      upper = corner_bytes(*box, {box->xmax, box->ymax, box->zmax, box->mmax});
    }
  } else if (node.mode.bounds && !found.lower.is_null()) {
    const auto length = node.mode.truncate_to;
    lower = bound_bytes(length ? truncate_lower_bound(found.lower, type, *length) : found.lower, type);
    upper = bound_bytes(length ? truncate_upper_bound(found.upper, type, *length) : found.upper, type);
  }
  if (lower) column.lower_bound = *lower;
  if (upper) column.upper_bound = *upper;
  stats.add(column);
}

}  // namespace bergy::data
