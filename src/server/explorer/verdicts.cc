#include "server/explorer/verdicts.h"

#include <format>
#include "format/partition_spec.h"
#include "format/schema.h"
#include "format/text.h"
#include "format/value_text.h"
#include "format/values.h"

namespace bergy::server {
namespace {

std::string showable(std::string text) {
  constexpr size_t kLongestText = 300;
  if (!format::is_valid_utf8(text)) text = format::to_hex(text);
  const std::string_view start = format::utf8_prefix(text, kLongestText);
  return start.size() < text.size() ? std::string(start) + "…" : text;
}

std::string span_of(const std::string& lower, const std::string& upper) {
  return lower == upper ? lower : lower + " to " + upper;
}

}  // namespace

std::string display_text(const Value& value, const Type& type) {
  return showable(format::to_text(value, type));
}

Verdicts::Verdicts(const format::Filter& filter, const format::TableMetadata& metadata, const Schema& schema)
    : metadata_(metadata), schema_(schema) {
  for (const format::Filter& side : filter.op == format::Op::kAnd ? filter.children : std::vector{filter})
    conditions_.push_back({side, format::Pruners(side, metadata)});
}

std::string Verdicts::why_skipped(const format::ManifestFile& manifest) {
  for (Condition& condition : conditions_) {
    if (condition.pruners.of(manifest.spec_id).may_match(manifest)) continue;
    return showable(std::format("No partition in it can have {}: it holds {}",
                                format::to_string(condition.filter, schema_),
                                format::join(ranges_of(manifest), ", ")));
  }
  return "";
}

std::string Verdicts::why_skipped(const DataFile& file) {
  for (Condition& condition : conditions_) {
    if (!condition.pruners.of(file.spec_id).partition_may_match(file.partition))
      return showable(std::format("The partition {} cannot have {}", partition_of(file),
                                  format::to_string(condition.filter, schema_)));
  }
  for (Condition& condition : conditions_) {
    if (condition.pruners.of(file.spec_id).may_match(file)) continue;
    std::vector<std::string> facts;
    for (const int32_t id : format::referenced_fields(condition.filter)) facts.push_back(bounds_of(file, id));
    return showable(std::format("Its statistics rule out {}: {}",
                                format::to_string(condition.filter, schema_), format::join(facts, "; ")));
  }
  return "";
}

std::string Verdicts::bounds_of(const DataFile& file, int32_t field_id) const {
  const std::string name = format::full_name(schema_, field_id);
  const std::optional<ColumnStats> stats = file.stats.find(field_id);
  if (!stats) return name + " has none";
  const Type& type = schema_.find(field_id)->type;
  const format::ValueRange range = format::range_of(*stats, type, file.record_count);
  if (!range.may_have_ordinary) return name + " is only NULL or NaN";
  return std::format("{} is {}{}", name,
                     span_of(display_text(range.lower, type), display_text(range.upper, type)),
                     range.may_have_null ? "" : ", never NULL");
}

std::vector<std::string> Verdicts::ranges_of(const format::ManifestFile& manifest) const {
  const PartitionSpec& spec = metadata_.spec(manifest.spec_id);
  const std::vector<Field> fields = metadata_.partition_fields(spec);
  std::vector<std::string> ranges;
  for (size_t i = 0; i < std::min(fields.size(), manifest.partitions.size()); ++i) {
    const auto text = [&](const std::optional<std::string>& bound) {
      return showable(format::partition_value_text(
          spec.fields[i].transform, bound ? format::from_bytes(*bound, fields[i].type) : Value(),
          fields[i].type));
    };
    ranges.push_back(std::format(
        "{} {}", fields[i].name,
        span_of(text(manifest.partitions[i].lower_bound), text(manifest.partitions[i].upper_bound))));
  }
  return ranges;
}

std::string Verdicts::partition_of(const DataFile& file) const {
  const PartitionSpec& spec = metadata_.spec(file.spec_id);
  const std::vector<Field> fields = metadata_.partition_fields(spec);
  std::vector<std::string> parts;
  for (size_t i = 0; i < fields.size(); ++i)
    parts.push_back(std::format(
        "{}={}", fields[i].name,
        format::partition_value_text(spec.fields[i].transform, file.partition[i], fields[i].type)));
  return showable(format::join(parts, ", "));
}

}  // namespace bergy::server
