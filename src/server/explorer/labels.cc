#include "server/explorer/labels.h"

#include <algorithm>
#include <cctype>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"

namespace bergy::server {
namespace {

bool is_plain_word(std::string_view text) {
  return !text.empty() && !equals_ignoring_case(text, "null") &&
         std::ranges::all_of(text, [](unsigned char c) {
           return c < 0x80 && (std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.');
         });
}

std::string partition_value_label(const PartitionField& field, const Value& value, const Type& type) {
  // A day, month or hour is stored as a number.
  return value.is_integer() ? partition_value_text(field.transform, value, type) : value_label(value, type);
}

/// Version 1 keeps a field that was dropped, with no values.
bool is_dropped(const PartitionField& field) { return field.transform.kind == TransformKind::kVoid; }

}  // namespace

std::string showable(std::string text) {
  constexpr size_t kLongestText = 300;
  if (!is_valid_utf8(text)) text = to_hex(text);
  const std::string_view start = utf8_prefix(text, kLongestText);
  return start.size() < text.size() ? std::string(start) + "…" : text;
}

std::string value_label(const Value& value, const Type& type) {
  if (value.is_null()) return "NULL";
  std::string text = showable(to_text(value, type));
  if (!value.is_bytes() || is_plain_word(text)) return text;
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' ? 2 : 1, c);
  return quoted + "'";
}

std::string span_label(const std::string& lower, const std::string& upper) {
  return lower == upper ? lower : lower + " to " + upper;
}

PartitionLabel partition_label(const TableMetadata& metadata, int32_t spec_id,
                               std::span<const Value> values) {
  const PartitionSpec& spec = metadata.spec(spec_id);
  const std::vector<Field> fields = metadata.partition_fields(spec);
  std::vector<std::string> named;
  std::vector<std::string> bare;
  for (size_t i = 0; i < std::min(fields.size(), values.size()); ++i) {
    if (is_dropped(spec.fields[i])) continue;
    bare.push_back(partition_value_label(spec.fields[i], values[i], fields[i].type));
    named.push_back(formatted("{}={}", fields[i].name, bare.back()));
  }
  return {join(named, ", "), join(bare, ", ")};
}

std::string ranges_label(const TableMetadata& metadata, const ManifestFile& manifest) {
  const PartitionSpec& spec = metadata.spec(manifest.spec_id);
  const std::vector<Field> fields = metadata.partition_fields(spec);
  std::vector<std::string> ranges;
  for (size_t i = 0; i < std::min(fields.size(), manifest.partitions.size()); ++i) {
    if (is_dropped(spec.fields[i])) continue;
    const PartitionSummary& summary = manifest.partitions[i];
    const auto label = [&](const std::string& bound) {
      return partition_value_label(spec.fields[i], from_bytes(bound, fields[i].type), fields[i].type);
    };
    std::vector<std::string> values;
    if (summary.lower_bound && summary.upper_bound)
      values.push_back(span_label(label(*summary.lower_bound), label(*summary.upper_bound)));
    if (summary.contains_nan == true) values.emplace_back("NaN");
    if (summary.contains_null) values.emplace_back("NULL");
    if (!values.empty()) ranges.push_back(formatted("{} {}", fields[i].name, join(values, " or ")));
  }
  return join(ranges, ", ");
}

}  // namespace bergy::server
