#include "server/explorer/verdicts.h"

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/schemas.h"
#include "server/explorer/labels.h"

namespace bergy::server {

Verdicts::Verdicts(const Inspection& inspection)
    : metadata_(*inspection.table.metadata),
      schema_(inspection.schema),
      skipping_(inspection.skipping),
      planned_(skipping_.filter, metadata_),
      at_run_time_(skipping_.run_time_filter, metadata_) {
  for (const Filter* filter : {&skipping_.filter, &skipping_.run_time_filter}) {
    for (const Filter& side : filter->op == Op::kAnd ? filter->children : std::vector{*filter})
      conditions_.push_back({side, Pruners(side, metadata_)});
  }
}

bool Verdicts::is_opened(const ManifestFile& manifest) {
  return planned_.of(manifest.spec_id).may_match(manifest);
}

Fate Verdicts::fate_of(const DataFile& file) {
  const Pruner& pruner = planned_.of(file.spec_id);
  if (!pruner.partition_may_match(file.partition)) return Fate::kSkippedByPartition;
  if (!pruner.may_match(file) || !failed_test(file).empty()) return Fate::kSkippedByStatistics;
  return !file.is_data() || at_run_time_.of(file.spec_id).may_match(file) ? Fate::kRead
                                                                          : Fate::kSkippedAtRunTime;
}

std::string Verdicts::why_skipped(const ManifestFile& manifest) {
  if (is_opened(manifest)) return "";
  const Filter* reason =
      find_reason(manifest.spec_id, [&](const Pruner& pruner) { return pruner.may_match(manifest); });
  if (reason == nullptr || reason->is_never()) return "No row in it can pass the filter";
  return formatted("No partition in it can have {}: it holds {}", showable(to_string(*reason, schema_)),
                   ranges_label(metadata_, manifest));
}

std::string Verdicts::why_skipped(const DataFile& file) {
  if (fate_of(file) == Fate::kRead) return "";
  if (skipping_.filter.is_never()) return "No row in it can pass the filter";
  const auto by_partition = [&](const Pruner& pruner) { return pruner.partition_may_match(file.partition); };
  if (const Filter* reason = find_reason(file.spec_id, by_partition)) {
    return formatted("The partition {} cannot have {}",
                     partition_label(metadata_, file.spec_id, file.partition).named,
                     showable(to_string(*reason, schema_)));
  }
  const auto by_statistics = [&](const Pruner& pruner) { return pruner.may_match(file); };
  if (const Filter* reason = find_reason(file.spec_id, by_statistics)) {
    std::vector<std::string> facts;
    for (const int32_t id : referenced_fields(*reason)) facts.push_back(bounds_of(file, id));
    return formatted("Its statistics rule out {}: {}", showable(to_string(*reason, schema_)),
                     join(facts, "; "));
  }
  const std::string test = failed_test(file);
  return "Its statistics show that no row has " + (test.empty() ? "what the filter asks" : showable(test));
}

const Filter* Verdicts::find_reason(int32_t spec_id, const std::function<bool(const Pruner&)>& may_match) {
  for (Condition& condition : conditions_) {
    if (!may_match(condition.pruners.of(spec_id))) return &condition.filter;
  }
  return nullptr;
}

std::string Verdicts::failed_test(const DataFile& file) const {
  return skipping_.failed_test && file.is_data() ? skipping_.failed_test(file) : "";
}

std::string Verdicts::bounds_of(const DataFile& file, int32_t field_id) const {
  const std::string name = full_name(schema_, field_id);
  const std::optional<ColumnStats> stats = file.stats.find(field_id);
  if (!stats) return name + " has none";
  const Type& type = schema_.find(field_id)->type;
  const ValueRange range = range_of(*stats, type, file.record_count);
  if (!range.may_have_ordinary) return name + (range.may_have_nan ? " is only NULL or NaN" : " is only NULL");
  if (const std::optional<Box>& box = range.box)
    return formatted("{} lies within ({:g}, {:g}, {:g}, {:g})", name, box->xmin, box->ymin, box->xmax,
                     box->ymax);
  const auto label = [&](const Value& bound) {
    return bound.is_null() ? "anything" : value_label(bound, type);
  };
  return formatted("{} is {}{}", name, span_label(label(range.lower), label(range.upper)),
                   range.may_have_null ? "" : ", never NULL");
}

}  // namespace bergy::server
