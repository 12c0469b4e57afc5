// Spark's functions that read and write JSON.
#include <cmath>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/text.h"
#include "sql/spark/kernels/lenient_json.h"
#include "sql/spark/kernels/number_text.h"
#include "sql/spark/kernels/time_pattern.h"
#include "sql/spark/kernels/value_text.h"

namespace bergy::sql::spark {
namespace {

using JsonKind = JsonNode::Kind;

std::optional<JsonNode> json_argument(const KernelRow& row) {
  return parse_json(row.text(0), {.allows_controls = true});
}

/// `$.a[0]['b c'][*]`
struct JsonPath {
  struct Step {
    std::optional<std::string> name;
    /// With neither, every element.
    std::optional<int64_t> index;
  };

  explicit JsonPath(std::string_view path) : is_valid(path.starts_with('$')) {
    if (path.find(".*") != std::string_view::npos || path.find("'*'") != std::string_view::npos ||
        std::ranges::count(path, '*') > 1 || path.find(". ") != std::string_view::npos ||
        path.find("' ") != std::string_view::npos || path.find(" [") != std::string_view::npos ||
        path.find("[ ") != std::string_view::npos || path.starts_with(' ') || path.ends_with(' '))
      throw_unsupported(formatted("the JSON path '{}'", path));
    for (path.remove_prefix(is_valid ? 1 : 0); is_valid && !path.empty();) {
      const bool is_quoted = path.starts_with("['");
      const size_t start = is_quoted ? 2 : 1;
      const size_t end = std::min(path.size(), path.find_first_of(is_quoted             ? "'?"
                                                                  : path.front() == '.' ? ".["
                                                                                        : "]",
                                                                  start));
      const std::string_view inside = path.substr(start, end - start);
      const std::string_view close = is_quoted ? "']" : path.front() == '[' ? "]" : "";
      const bool is_name = is_quoted || path.front() == '.';
      steps.push_back(is_name ? Step{std::string(inside)} : Step{.index = parse_integer(inside)});
      is_valid =
          !inside.empty() && path.substr(end).starts_with(close) &&
          (is_name || (path.front() == '[' && (inside == "*" || steps.back().index.value_or(-1) >= 0)));
      path.remove_prefix(std::min(path.size(), end + close.size()));
    }
  }

  bool is_valid;
  std::vector<Step> steps;
};

/// Strings keep their quotes only among several results.
std::optional<std::string> follow_path(const JsonNode& node, std::span<const JsonPath::Step> steps,
                                       bool quotes) {
  if (steps.empty()) return node.kind == JsonKind::kString && !quotes ? node.text : json_text(node);
  const JsonPath::Step& step = steps.front();
  if (node.kind != (step.name ? JsonKind::kObject : JsonKind::kArray)) return std::nullopt;
  if (step.index) {
    if (*step.index >= std::ssize(node.members)) return std::nullopt;
    const bool precedes_all = steps.size() > 1 && !steps[1].name && !steps[1].index;
    return follow_path(node.members[*step.index], steps.subspan(1), quotes || precedes_all);
  }
  std::vector<std::string> found;
  for (const JsonNode& member : node.members) {
    if (step.name && (member.name != *step.name || member.kind == JsonKind::kNull)) continue;
    std::optional<std::string> text = follow_path(member, steps.subspan(1), quotes || !step.name);
    if (text && step.name) return text;
    if (text) found.push_back(std::move(*text));
  }
  if (found.empty()) return std::nullopt;
  return found.size() == 1 && !quotes ? found.front() : "[" + join(found, ",") + "]";
}

void get_json_object(KernelRow& row) {
  const auto& path = row.prepared<JsonPath>(1);
  const std::optional<JsonNode> root = path.is_valid ? json_argument(row) : std::nullopt;
  const std::optional<std::string> text = root ? follow_path(*root, path.steps, false) : std::nullopt;
  text ? row.set_text(*text) : row.set_null();
}

/// The result is a struct with a field for each of the other arguments.
void json_tuple(KernelRow& row) {
  duckdb::vector<Datum> values(row.size() - 1, Datum(LogicalType::VARCHAR));
  const std::optional<JsonNode> root = row.is_null(0) ? std::nullopt : json_argument(row);
  for (size_t i = 1; root && root->kind == JsonKind::kObject && i < row.size(); ++i) {
    for (const JsonNode& member : root->members) {
      if (!row.is_null(i) && member.name == row.text(i) && member.kind != JsonKind::kNull)
        values[i - 1] = follow_path(member, {}, false).value();
    }
  }
  row.set_value(Datum::STRUCT(row.result_type(), std::move(values)));
}

std::string value_json(const Datum& value, const Zone& zone) {
  static const TimePattern kInstant("yyyy-MM-dd'T'HH:mm:ss.SSSXXX");
  static const TimePattern kLocal("yyyy-MM-dd'T'HH:mm:ss.SSS");
  if (value.IsNull()) return "null";
  const LogicalType& type = value.type();
  using enum LogicalTypeId;
  std::vector<std::string> texts;
  switch (type.id()) {
    case LIST:
      for (const Datum& element : members_of(value)) texts.push_back(value_json(element, zone));
      return "[" + join(texts, ",") + "]";
    case MAP:
      for (const Datum& entry : members_of(value)) {
        const Datum& key = members_of(entry)[0];
        if (key.type().id() != VARCHAR && !key.type().IsIntegral())
          throw_unsupported("to_json of a map with such keys");
        texts.push_back(json_string(key.ToString()) + ":" + value_json(members_of(entry)[1], zone));
      }
      return "{" + join(texts, ",") + "}";
    case STRUCT:
      for (size_t i = 0; const Datum& field : members_of(value)) {
        const std::string& name = duckdb::StructType::GetChildName(type, i++);
        if (!field.IsNull()) texts.push_back(json_string(name) + ":" + value_json(field, zone));
      }
      return "{" + join(texts, ",") + "}";
    case DECIMAL: return big_decimal_text(unscaled_of(value), scale_of(type));
    case BLOB: return json_string(to_base64(duckdb::StringValue::Get(value)));
    case TIMESTAMP: return json_string(kLocal.format(value.GetValueUnsafe<int64_t>(), std::nullopt));
    case TIMESTAMP_TZ: {
      const auto instant = value.GetValueUnsafe<int64_t>();
      return json_string(kInstant.format(zone.to_local(instant), zone.offset_at(instant)));
    }
    default: {
      const bool is_bare = type.id() == BOOLEAN || type.IsIntegral() ||
                           (type.IsFloating() && std::isfinite(value.GetValue<double>()));
      return is_bare ? value_text(value, zone) : json_string(value_text(value, zone));
    }
  }
}

/// Nothing where the JSON does not fit the type.
std::optional<Datum> scalar_from_json(const JsonNode& node, const LogicalType& type, const Zone& zone) {
  using enum LogicalTypeId;
  const bool is_number = node.kind == JsonKind::kInteger || node.kind == JsonKind::kReal;
  if (type.id() == VARCHAR) return Datum(node.kind == JsonKind::kString ? node.text : json_text(node));
  if (type.id() == BOOLEAN)
    return node.kind == JsonKind::kBoolean ? std::optional(Datum::BOOLEAN(node.text == "true"))
                                           : std::nullopt;
  if (type.IsIntegral()) {
    Datum number(node.text);
    if (type.id() == TINYINT) throw_unsupported("a TINYINT in from_json");
    return node.kind == JsonKind::kInteger && number.DefaultTryCastAs(type) ? std::optional(number)
                                                                            : std::nullopt;
  }
  if (type.IsFloating()) {
    const bool is_special = node.text == "NaN" || node.text == "Infinity" || node.text == "+Infinity" ||
                            node.text == "-Infinity" || node.text == "+INF" || node.text == "-INF";
    if (!is_number && !is_special) return std::nullopt;
    const double number = parse_real(node.text, type.id() == FLOAT).value();
    return type.id() == FLOAT ? Datum::FLOAT(static_cast<float>(number)) : Datum::DOUBLE(number);
  }
  if (type.id() == DECIMAL) {
    std::string text = node.text;
    std::erase(text, ',');
    const auto digits =
        is_number || node.kind == JsonKind::kString ? DecimalDigits::parse(text) : std::nullopt;
    const auto unscaled = digits ? digits->unscaled(scale_of(type)) : std::nullopt;
    Datum number(decimal_text(unscaled.value_or(0), scale_of(type)));
    return unscaled && number.DefaultTryCastAs(type) ? std::optional(number) : std::nullopt;
  }
  if (node.kind == JsonKind::kString && type.id() == DATE) {
    if (const auto days = parse_date(node.text); days && std::abs(*days) < INT32_MAX)
      return Datum::Numeric(type, *days);
  } else if (const auto time = node.kind == JsonKind::kString && type.id() != BLOB
                                   ? parse_timestamp(node.text)
                                   : std::nullopt) {
    if (type.id() == TIMESTAMP_TZ)
      return Datum::Numeric(type, time->zone.value_or(zone).to_instant(time->local));
    if (!time->zone) return Datum::Numeric(type, time->local);
  }
  throw_unsupported(
      formatted("reading {} as a {} in from_json", utf8_prefix(node.text, 100), type.ToString()));
}

/// A field of a struct that does not fit is NULL. An array or a map with such an element does not fit either.
std::optional<Datum> value_from_json(const JsonNode& node, const LogicalType& type, const Zone& zone,
                                     bool& is_whole) {
  if (node.kind == JsonKind::kNull) return Datum(type);
  if (!type.IsNested()) return scalar_from_json(node, type, zone);
  if (node.kind != (type.id() == LogicalTypeId::LIST ? JsonKind::kArray : JsonKind::kObject))
    return std::nullopt;
  duckdb::vector<Datum> values;
  if (type.id() == LogicalTypeId::STRUCT) {
    for (const auto& [name, field_type] : duckdb::StructType::GetChildTypes(type)) {
      values.emplace_back(field_type);
      for (const JsonNode& member : node.members) {
        if (member.name != name) continue;
        std::optional<Datum> value = value_from_json(member, field_type, zone, is_whole);
        // Spark then goes on from the middle of the value, with results that depend on what follows.
        if (!value && field_type.IsNested() && !member.members.empty())
          throw_unsupported(formatted("from_json of a field {} that does not fit its type", name));
        is_whole = is_whole && value;
        if (value) values.back() = std::move(*value);
      }
    }
    return Datum::STRUCT(type, std::move(values));
  }
  const bool is_map = type.id() == LogicalTypeId::MAP;
  const LogicalType& element =
      is_map ? duckdb::MapType::ValueType(type) : duckdb::ListType::GetChildType(type);
  duckdb::vector<Datum> keys;
  std::set<std::string_view> names;
  for (const JsonNode& member : node.members) {
    bool is_element_whole = true;
    std::optional<Datum> value = value_from_json(member, element, zone, is_element_whole);
    if (!value && !is_map) return std::nullopt;
    if (!value || (is_map && !names.insert(member.name).second))
      throw_unsupported("from_json of a map with a repeated key, or a value of another type,");
    is_whole = is_whole && is_element_whole;
    keys.emplace_back(member.name);
    values.push_back(std::move(*value));
  }
  return is_map ? Datum::MAP(LogicalType::VARCHAR, element, std::move(keys), std::move(values))
                : Datum::LIST(element, std::move(values));
}

void from_json(KernelRow& row) {
  const LogicalType& type = row.result_type();
  if (trim(row.text(0)).empty()) return row.set_null();
  std::optional<JsonNode> root = parse_json(row.text(0), {.allows_non_numbers = true});
  const bool is_struct = type.id() == LogicalTypeId::STRUCT;
  if (!root && row.text(0).find(',') != std::string_view::npos && trim(row.text(0)).find_first_of("{[") == 0)
    throw_unsupported("from_json of broken JSON, of which Spark may keep a part,");
  const bool takes_one_for_many =
      type.id() == LogicalTypeId::LIST && duckdb::ListType::GetChildType(type).id() == LogicalTypeId::STRUCT;
  if (root && root->kind == JsonKind::kObject && takes_one_for_many)
    root = JsonNode{.kind = JsonKind::kArray, .members = {*root}};
  bool is_whole = true;
  const bool has_value = root && root->kind != JsonKind::kNull;
  std::optional<Datum> value =
      has_value ? value_from_json(*root, type, row.prepared<Zone>(1), is_whole) : std::nullopt;
  if (!value && is_struct)
    value = value_from_json({.kind = JsonKind::kObject}, type, row.prepared<Zone>(1), is_whole);
  if (!is_whole && !is_struct && !takes_one_for_many)
    throw_unsupported("from_json of a value that fits its type only in part");
  value ? row.set_value(*value) : row.set_null();
}

constexpr auto kJsonKernels = std::to_array<Kernel>({
    {"get_json_object", get_json_object},
    {"json_tuple", json_tuple, true},
    {"from_json", from_json},
    {"to_json", [](KernelRow& row) { row.set_text(value_json(row.value(0), row.prepared<Zone>(1))); }},
    {"json_array_length",
     [](KernelRow& row) {
       const std::optional<JsonNode> root = json_argument(row);
       root && root->kind == JsonKind::kArray ? row.set_integer(std::ssize(root->members)) : row.set_null();
     }},
    {"json_object_keys",
     [](KernelRow& row) {
       const std::optional<JsonNode> root = json_argument(row);
       if (!root || root->kind != JsonKind::kObject) return row.set_null();
       std::vector<std::string> names;
       for (const JsonNode& member : root->members) names.push_back(member.name);
       row.set_texts(names);
     }},
});

}  // namespace

std::span<const Kernel> json_kernels() { return kJsonKernels; }

}  // namespace bergy::sql::spark
