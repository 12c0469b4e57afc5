#include "catalog/rest/reading/plan_question.h"

#include <algorithm>
#include <map>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "format/rest/predicate_json.h"
#include "format/types/schema_json.h"

namespace bergy::catalog::rest {
namespace {

constexpr const char* kEveryRow = "true";

/// Implementations differ on NaN, -0.0, the order of UUIDs and bytes, and the spelling of decimals.
bool is_compared_alike(const Type& type) {
  using enum TypeKind;
  const TypeKind kind = type.kind();
  return kind == kInt || kind == kLong || kind == kDate || kind == kTimestamp || kind == kTimestampTz ||
         kind == kString;
}

std::string_view predicate_type(const Filter& test) {
  static const std::map<Op, std::string_view> kTypes{{Op::kIsNull, "is-null"},
                                                     {Op::kNotNull, "not-null"},
                                                     {Op::kLess, "lt"},
                                                     {Op::kLessEqual, "lt-eq"},
                                                     {Op::kGreater, "gt"},
                                                     {Op::kGreaterEqual, "gt-eq"},
                                                     {Op::kIn, "eq"},
                                                     {Op::kNotIn, "not-eq"},
                                                     {Op::kStartsWith, "starts-with"},
                                                     {Op::kNotStartsWith, "not-starts-with"}};
  if (test.values.size() > 1) return test.op == Op::kIn ? "in" : "not-in";
  return kTypes.at(test.op);
}

/// The protocol joins two at a time. Halving keeps a long list shallow.
std::string junction_json(std::string_view type, std::span<const std::string> operands) {
  if (operands.size() == 1) return operands.front();
  const size_t half = operands.size() / 2;
  return formatted(R"({{"type":"{}","left":{},"right":{}}})", type, junction_json(type, operands.first(half)),
                   junction_json(type, operands.subspan(half)));
}

}  // namespace

PlanQuestion::PlanQuestion(const TableMetadata& metadata, const PlanRequest& request)
    : schema_(metadata.schema()), snapshot_schema_(&schema_) {
  for (const Schema& schema : metadata.schemas) {
    if (schema.schema_id == request.snapshot->schema_id) snapshot_schema_ = &schema;
  }
  JsonWriter out;
  out.begin_object();
  if (request.appended_after_snapshot_id)
    out.key("start-snapshot-id").integer(*request.appended_after_snapshot_id);
  out.key(request.appended_after_snapshot_id ? "end-snapshot-id" : "snapshot-id")
      .integer(request.snapshot->snapshot_id);
  if (const std::string filter = predicate(request.filter); filter != kEveryRow)
    out.key("filter").raw(filter);

  std::vector<int32_t> ids = referenced_fields(request.filter);
  if (request.stats_of) {
    ids.insert(ids.end(), request.stats_of->begin(), request.stats_of->end());
  } else {
    for_each_field(schema_.fields, [&](const Field& field) { ids.push_back(field.id); });
  }
  std::set<std::string> names;
  for (const int32_t id : ids) {
    // A server would pass on the wrong bounds that old writers gave decimals.
    if (std::string name = name_of(id); !name.empty() && schema_.find(id)->type.kind() != TypeKind::kDecimal)
      names.insert(std::move(name));
  }
  if (!names.empty()) out.key("stats-fields").strings(std::vector(names.begin(), names.end()));
  body_ = out.end_object().finish();
}

/// Servers look a name up in the table's schema or in the snapshot's. Empty unless both lead to this column.
std::string PlanQuestion::name_of(int32_t field_id) const {
  const std::vector<const Field*> path = path_to_field(schema_.fields, field_id);
  if (path.empty() || !path.back()->type.is_primitive() || is_repeated(path)) return "";
  std::string name = full_name(schema_, field_id);
  for (const Schema* schema : {&schema_, snapshot_schema_}) {
    const Field* field = schema->find(name);
    if (field == nullptr || field->id != field_id || field->type != path.back()->type ||
        full_name(*schema, field_id) != name)
      return "";
  }
  return name;
}

std::string PlanQuestion::predicate(const Filter& filter) {
  if (filter.is_always() || filter.is_never()) return kEveryRow;
  if (filter.op != Op::kAnd && filter.op != Op::kOr) return test(filter);
  std::vector<std::string> operands;
  for (const Filter& child : filter.children) operands.push_back(predicate(child));
  const bool has_open_operand = std::erase(operands, kEveryRow) > 0;
  if (operands.empty() || (filter.op == Op::kOr && has_open_operand)) return kEveryRow;
  return junction_json(filter.op == Op::kAnd ? "and" : "or", operands);
}

std::string PlanQuestion::test(const Filter& filter) {
  constexpr size_t kMostValues = 200;  // Java prunes nothing by a longer list.
  const std::string name = name_of(filter.field_id);
  if (name.empty() || filter.values.size() > kMostValues || schema_.find(name)->type != filter.type ||
      (!filter.values.empty() && !is_compared_alike(filter.type)))
    return kEveryRow;
  JsonWriter out;
  out.begin_object().key("type").string(predicate_type(filter)).key("term").string(name);
  if (filter.values.size() == 1) out.key("value");
  if (filter.values.size() > 1) out.key("values").begin_array();
  try {
    for (const Value& value : filter.values) write_json(out, value, filter.type);
  } catch (const InvalidInputError&) {
    return kEveryRow;  // JSON cannot hold it.
  }
  if (filter.values.size() > 1) out.end_array();
  std::string json = out.end_object().finish();
  const Filter as_read = filter_from_json(JsonDocument(json).root(), schema_);
  if (as_read.is_always()) return kEveryRow;
  tests_sent_.push_back(as_read);
  return json;
}

bool PlanQuestion::covers(Json residual) {
  std::string text = residual.to_text();
  if (covered_.contains(text)) return true;
  const std::string type = residual.is_bool() ? text : residual["type"].as_string();
  bool is_covered = type == "true" || (type == "literal" && residual["value"].to_text() == "true");
  if (type == "and" || type == "or") {
    is_covered = covers(residual["left"]) && covers(residual["right"]);
  } else if (!is_covered) {
    try {
      is_covered = std::ranges::count(tests_sent_, filter_from_json(residual, schema_)) > 0;
    } catch (const InvalidInputError&) {
      // It names a column or a test that we do not know, so we did not send it.
    }
  }
  if (is_covered) covered_.insert(std::move(text));
  return is_covered;
}

}  // namespace bergy::catalog::rest
