#include "data/write/metrics.h"

#include <parquet/geospatial/statistics.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/values.h"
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

template <typename Element>
inline bool comes_before(Element left, Element right) {
  if constexpr (std::is_floating_point_v<Element>) {
    if (left == right) return std::signbit(left) && !std::signbit(right);
  }
  return left < right;
}

template <typename Element>
Value to_value(Element element, const Type& type) {
  if constexpr (std::is_same_v<Element, Int128>) {
    return Decimal{element, type.scale()};
  } else if constexpr (std::is_same_v<Element, std::string_view>) {
    return std::string(element);
  } else {
    return element;
  }
}

struct Extremes {
  Value lower;
  Value upper;
  int64_t nans = 0;
};

template <typename Get>
Extremes find_extremes(const arrow::Array& values, const Type& type, Get get) {
  if constexpr (std::is_integral_v<ValueOf<Get>> || std::is_same_v<ValueOf<Get>, Int128>) {
    if (values.null_count() == 0 && values.length() > 0) {
      auto lower = get(0);
      auto upper = lower;
      for (int64_t row = 1, rows = values.length(); row < rows; ++row) {
        lower = std::min(lower, get(row));
        upper = std::max(upper, get(row));
      }
      return {to_value(lower, type), to_value(upper, type)};
    }
  }
  const Validity valid(values);
  ValueOf<Get> lower{};
  ValueOf<Get> upper{};
  bool found = false;
  int64_t nans = 0;
  for (int64_t row = 0, rows = values.length(); row < rows; ++row) {
    if (!valid(row)) continue;
    const auto value = get(row);
    if constexpr (std::is_floating_point_v<ValueOf<Get>>) {
      if (std::isnan(value)) {
        ++nans;
        continue;
      }
    }
    if (!found || comes_before(value, lower)) lower = value;
    if (!found || comes_before(upper, value)) upper = value;
    found = true;
  }
  if (!found) return {.nans = nans};
  return {to_value(lower, type), to_value(upper, type), nans};
}

/// Most values are told apart by a number: their first 15 bytes, and then their length up to 16.
Extremes find_byte_extremes(const arrow::BinaryArray& values) {
  if (values.null_count() == values.length()) return {};
  __extension__ using Key = unsigned __int128;
  constexpr size_t kKeyBytes = sizeof(Key);
  const char* const end =
      reinterpret_cast<const char*>(values.raw_data()) + values.value_offset(values.length());
  const auto key_of = [&](std::string_view value) {
    std::array<uint64_t, 2> words{};
    const size_t length = std::min(value.size(), kKeyBytes);
    if (std::cmp_greater_equal(end - value.data(), kKeyBytes)) {
      std::memcpy(words.data(), value.data(), kKeyBytes);
    } else {
      std::copy_n(value.data(), length, reinterpret_cast<char*>(words.data()));
    }
    const Key bytes = (Key{__builtin_bswap64(words[0])} << 64) | __builtin_bswap64(words[1]);
    return (bytes & ~(~Key{0} >> (8 * std::min(length, kKeyBytes - 1)))) | length;
  };

  const Validity valid(values);
  int64_t row = 0;
  while (!valid(row)) ++row;
  std::string_view lower = values.GetView(row);
  std::string_view upper = lower;
  Key lower_key = key_of(lower);
  Key upper_key = lower_key;
  for (const int64_t rows = values.length(); row < rows; ++row) {
    if (!valid(row)) continue;
    const std::string_view value = values.GetView(row);
    const Key key = key_of(value);
    const Key is_cut = value.size() >= kKeyBytes ? 1 : 0;
    if (key < lower_key + is_cut && value < lower) std::tie(lower, lower_key) = std::tie(value, key);
    if (key + is_cut > upper_key && value > upper) std::tie(upper, upper_key) = std::tie(value, key);
  }
  return {std::string(lower), std::string(upper)};
}

/// x and y, then z and m as far as the shapes have them.
std::optional<std::string> corner_bytes(const parquet::geospatial::GeoStatistics& shapes,
                                        std::array<double, 4> corner) {
  const auto empty = shapes.dimension_empty();
  if (!shapes.is_valid() || empty[0] || empty[1]) return std::nullopt;
  size_t dimensions = empty[2] ? 2 : 3;
  if (!empty[3]) dimensions = 4;
  if (empty[2]) corner[2] = std::numeric_limits<double>::quiet_NaN();
  return std::string(reinterpret_cast<const char*>(corner.data()), dimensions * sizeof(double));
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

MetricsCollector::MetricsCollector(const Schema& schema, const MetricsModes& modes) {
  for (const Field& field : schema.fields) columns_.push_back(make_node(field, modes, false));
}

MetricsCollector::Node MetricsCollector::make_node(const Field& field, const MetricsModes& modes,
                                                   bool repeated) {
  Node node{.field = &field, .repeated = repeated};
  if (const auto mode = modes.find(field.id); mode != modes.end()) node.mode = mode->second;
  if (field.type.kind() == TypeKind::kUnknown) node.mode = kNoMetrics;
  if (field.type.kind() == TypeKind::kGeometry) {
    node.shapes = std::make_shared<parquet::geospatial::GeoStatistics>();
  }
  // A box around a geography's points need not hold the arcs between them.
  if (field.type.kind() == TypeKind::kGeography || !field.type.is_primitive()) node.mode.bounds = false;
  for (const Field& child : field.type.fields()) {
    node.children.push_back(make_node(child, modes, repeated || field.type.kind() != TypeKind::kStruct));
  }
  return node;
}

void MetricsCollector::add(size_t index, const arrow::Array& values) { add_values(columns_[index], values); }

void MetricsCollector::add_values(Node& node, const arrow::Array& values) {
  const Type& type = node.field->type;
  if (type.kind() == TypeKind::kStruct) {
    for (size_t index = 0; index < node.children.size(); ++index) {
      add_values(node.children[index], *struct_field(values, static_cast<int>(index)));
    }
  }
  if (type.is_nested() || !node.mode.counts) return;
  node.values += values.length();
  node.nulls += values.null_count();
  if (!node.mode.bounds && !is_floating_point(type)) return;
  if (node.shapes) return node.shapes->Update(values);

  Extremes found;
  if (arrow::is_binary_like(values.type_id())) {
    found = find_byte_extremes(static_cast<const arrow::BinaryArray&>(values));
  } else {
    visit_values(values, [&](auto get) { found = find_extremes(values, type, get); });
  }
  node.nans += found.nans;
  if (found.lower.is_null()) return;
  if (node.lower.is_null() || compare_bounds(found.lower, node.lower) < 0) node.lower = found.lower;
  if (node.upper.is_null() || compare_bounds(found.upper, node.upper) > 0) node.upper = found.upper;
}

FileStats MetricsCollector::finish(const std::map<int32_t, int64_t>& sizes) const {
  FileStats stats;
  for (const Node& column : columns_) report(column, sizes, stats);
  return stats;
}

void MetricsCollector::report(const Node& node, const std::map<int32_t, int64_t>& sizes, FileStats& stats) {
  const Type& type = node.field->type;
  for (const Node& child : node.children) report(child, sizes, stats);
  if (type.is_nested() || !node.mode.counts) return;

  ColumnStats column{.field_id = node.field->id};
  if (const auto size = sizes.find(column.field_id); size != sizes.end()) column.size_in_bytes = size->second;
  if (!node.repeated) {
    column.value_count = node.values;
    column.null_count = node.nulls;
    if (is_floating_point(type)) column.nan_count = node.nans;
  }
  std::optional<std::string> lower;
  std::optional<std::string> upper;
  if (node.mode.bounds && node.shapes) {
    lower = corner_bytes(*node.shapes, node.shapes->lower_bound());
    upper = corner_bytes(*node.shapes, node.shapes->upper_bound());
  } else if (node.mode.bounds && !node.lower.is_null()) {
    const auto length = node.mode.truncate_to;
    lower = bound_bytes(length ? truncate_lower_bound(node.lower, type, *length) : node.lower, type);
    upper = bound_bytes(length ? truncate_upper_bound(node.upper, type, *length) : node.upper, type);
  }
  column.lower_bound = lower;
  column.upper_bound = upper;
  stats.add(column);
}

}  // namespace bergy::data
