#include "server/explorer/verdicts.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/partition_spec.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"

namespace bergy::server {
namespace {

std::string showable(std::string text) {
  constexpr size_t kLongestText = 300;
  if (!is_valid_utf8(text)) text = to_hex(text);
  const std::string_view start = utf8_prefix(text, kLongestText);
  return start.size() < text.size() ? std::string(start) + "…" : text;
}

std::string span_of(const std::string& lower, const std::string& upper) {
  return lower == upper ? lower : lower + " to " + upper;
}

}  // namespace

std::string display_text(const Value& value, const Type& type) { return showable(to_text(value, type)); }

Verdicts::Verdicts(const Filter& filter, const TableMetadata& metadata, const Schema& schema)
    : metadata_(metadata), schema_(schema) {
  for (const Filter& side : filter.op == Op::kAnd ? filter.children : std::vector{filter})
    conditions_.push_back({side, Pruners(side, metadata)});
}

std::string Verdicts::why_skipped(const ManifestFile& manifest) {
  for (Condition& condition : conditions_) {
    if (condition.pruners.of(manifest.spec_id).may_match(manifest)) continue;
    return showable(formatted("No partition in it can have {}: it holds {}",
                              to_string(condition.filter, schema_), join(ranges_of(manifest), ", ")));
  }
  return "";
}

std::string Verdicts::why_skipped(const DataFile& file) {
  for (Condition& condition : conditions_) {
    if (!condition.pruners.of(file.spec_id).partition_may_match(file.partition))
      return showable(formatted("The partition {} cannot have {}", partition_of(file),
                                to_string(condition.filter, schema_)));
  }
  for (Condition& condition : conditions_) {
    if (condition.pruners.of(file.spec_id).may_match(file)) continue;
    std::vector<std::string> facts;
    for (const int32_t id : referenced_fields(condition.filter)) facts.push_back(bounds_of(file, id));
    return showable(
        formatted("Its statistics rule out {}: {}", to_string(condition.filter, schema_), join(facts, "; ")));
  }
  return "";
}

std::string Verdicts::bounds_of(const DataFile& file, int32_t field_id) const {
  const std::string name = full_name(schema_, field_id);
  const std::optional<ColumnStats> stats = file.stats.find(field_id);
  if (!stats) return name + " has none";
  const Type& type = schema_.find(field_id)->type;
  const ValueRange range = range_of(*stats, type, file.record_count);
  if (!range.may_have_ordinary) return name + " is only NULL or NaN";
  return formatted("{} is {}{}", name,
                   span_of(display_text(range.lower, type), display_text(range.upper, type)),
                   range.may_have_null ? "" : ", never NULL");
}

std::vector<std::string> Verdicts::ranges_of(const ManifestFile& manifest) const {
  const PartitionSpec& spec = metadata_.spec(manifest.spec_id);
  const std::vector<Field> fields = metadata_.partition_fields(spec);
  std::vector<std::string> ranges;
  for (size_t i = 0; i < std::min(fields.size(), manifest.partitions.size()); ++i) {
    const auto text = [&](const std::optional<std::string>& bound) {
      return showable(partition_value_text(
          spec.fields[i].transform, bound ? from_bytes(*bound, fields[i].type) : Value(), fields[i].type));
    };
    ranges.push_back(formatted(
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
    parts.push_back(
        formatted("{}={}", fields[i].name,
                  partition_value_text(spec.fields[i].transform, file.partition[i], fields[i].type)));
  return showable(join(parts, ", "));
}

}  // namespace bergy::server
