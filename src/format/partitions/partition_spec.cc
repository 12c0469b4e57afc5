#include "bergy/spec/partition_spec.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/error.h"
#include "bergy/spec/schemas.h"
#include "bergy/spec/transforms.h"
#include "bergy/spec/value_text.h"
#include "bergy/spec/values.h"

namespace bergy {
namespace {

std::string unquote(std::string_view name) {
  name = trim(name);
  const bool quoted = name.size() >= 2 && name.front() == name.back() && (name[0] == '`' || name[0] == '"');
  return std::string(quoted ? name.substr(1, name.size() - 2) : name);
}

}  // namespace

bool PartitionSpec::is_unpartitioned() const {
  return std::ranges::all_of(
      fields, [](const PartitionField& field) { return field.transform.kind == TransformKind::kVoid; });
}

PartitionTerm PartitionTerm::parse(std::string_view text) {
  text = trim(text);
  const size_t open = text.find_first_of("(`\"");
  if (open == std::string_view::npos || text[open] != '(') return {.column = unquote(text)};

  std::string name = to_lower(trim(text.substr(0, open)));
  if (name.ends_with('s')) name.pop_back();
  if (name == "date") name = "day";
  if (name == "date_hour") name = "hour";
  std::string_view column = text.substr(open + 1, text.size() - open - 2);
  if (name == "bucket" || name == "truncate") {
    // Spark puts the number first and Trino last.
    const std::string_view first = trim(column.substr(0, column.find(',')));
    const bool number_first = parse_integer(first).has_value();
    const size_t comma = number_first ? column.find(',') : column.rfind(',');
    if (comma != std::string_view::npos) {
      name += formatted("[{}]", number_first ? first : column.substr(comma + 1));
      column = number_first ? column.substr(comma + 1) : column.substr(0, comma);
    }
  }
  PartitionTerm term{.column = unquote(column), .transform = Transform::parse(name)};
  if (!text.ends_with(')') || term.transform.kind == TransformKind::kUnknown) {
    throw InvalidInputError(formatted(
        "cannot partition by '{}': give a column, or year(c), month(c), day(c), hour(c), bucket(N, c) or "
        "truncate(N, c)",
        text));
  }
  return term;
}

namespace {

// File systems allow 255 bytes in a name.
constexpr size_t kMaxEscapedPart = 120;

void check_source(const Transform& transform, int32_t source_id, const Schema& schema) {
  const std::vector<const Field*> path = path_to_field(schema.fields, source_id);
  if (path.empty()) {
    throw InvalidInputError(formatted("the column with id {} that {} needs is not in the schema", source_id,
                                      transform.to_string()));
  }
  const std::string term = describe_transform(transform, full_name(schema, source_id));
  if (is_repeated(path))
    throw InvalidInputError(formatted("cannot use {}: it lies in a list or a map", term));
  if (!can_transform(transform, path.back()->type)) {
    throw InvalidInputError(formatted("cannot use {}: {} does not apply to the type {}", term,
                                      transform.to_string(), path.back()->type.to_string()));
  }
}

std::string usual_name(const Transform& transform, const std::string& column) {
  switch (transform.kind) {
    case TransformKind::kIdentity: return column;
    case TransformKind::kBucket: return column + "_bucket";
    case TransformKind::kTruncate: return column + "_trunc";
    case TransformKind::kVoid: return column + "_null";
    default: return column + "_" + transform.to_string();
  }
}

// As Java's URLEncoder does it.
std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (escaped.size() >= kMaxEscapedPart) break;
    escaped += c == ' ' ? "+" : percent_encode({&c, 1}, "*");
  }
  return escaped;
}

}  // namespace

PartitionField bind_partition_term(const PartitionTerm& term, const Schema& schema) {
  const int32_t source_id = require_field(schema, term.column).id;
  check_source(term.transform, source_id, schema);
  return {.source_id = source_id,
          .name = term.name.empty() ? usual_name(term.transform, full_name(schema, source_id)) : term.name,
          .transform = term.transform};
}

SortField bind_sort_term(const SortTerm& term, const Schema& schema) {
  const int32_t source_id = require_field(schema, term.column).id;
  check_source(term.transform, source_id, schema);
  return {source_id, term.transform, term.descending, term.nulls_first};
}

void validate_spec(const PartitionSpec& spec, const Schema& schema) {
  for (auto field = spec.fields.begin(); field != spec.fields.end(); ++field) {
    const TransformKind kind = field->transform.kind;
    const bool inert = kind == TransformKind::kVoid || kind == TransformKind::kUnknown;
    if (!inert) check_source(field->transform, field->source_id, schema);
    for (const PartitionField& earlier : std::span(spec.fields.begin(), field)) {
      if (!inert && earlier.source_id == field->source_id && earlier.transform == field->transform) {
        throw InvalidInputError(
            formatted("the table would be partitioned twice by {}",
                      describe_transform(field->transform, full_name(schema, field->source_id))));
      }
      if (earlier.name == field->name) {
        throw InvalidInputError(formatted("two partition fields are named '{}'", field->name));
      }
    }
    const auto namesake = std::ranges::find(schema.fields, field->name, &Field::name);
    const bool is_its_column = namesake != schema.fields.end() && kind == TransformKind::kIdentity &&
                               namesake->id == field->source_id;
    if (!inert && namesake != schema.fields.end() && !is_its_column) {
      throw InvalidInputError(formatted("the partition field '{}' has the name of a column", field->name));
    }
  }
}

std::string describe_transform(const Transform& transform, const std::string& column) {
  switch (transform.kind) {
    case TransformKind::kIdentity: return column;
    case TransformKind::kBucket: return formatted("bucket({}, {})", transform.parameter, column);
    case TransformKind::kTruncate: return formatted("truncate({}, {})", transform.parameter, column);
    default: return formatted("{}({})", transform.to_string(), column);
  }
}

std::string partition_value_text(const Transform& transform, const Value& value, const Type& type) {
  if (value.is_bytes() && (type.kind() == TypeKind::kBinary || type.kind() == TypeKind::kFixed)) {
    return to_base64(value.as_bytes());
  }
  if (!value.is_integer()) return to_text(value, type);
  const int64_t ordinal = value.as_integer();
  switch (transform.kind) {
    case TransformKind::kYear: return formatted("{:04}", 1970 + ordinal);
    case TransformKind::kMonth:
      return formatted("{:04}-{:02}", 1970 + floor_div<int64_t>(ordinal, 12),
                       floor_mod<int64_t>(ordinal, 12) + 1);
    case TransformKind::kHour:
      return formatted("{}-{:02}", to_text(floor_div<int64_t>(ordinal, 24), types::date()),
                       floor_mod<int64_t>(ordinal, 24));
    default: return to_text(value, type);
  }
}

std::string partition_path(const PartitionSpec& spec, std::span<const Field> types,
                           std::span<const Value> partition) {
  std::vector<std::string> folders;
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    folders.push_back(escape(field.name) + "=" +
                      escape(partition_value_text(field.transform, partition[i], types[i].type)));
  }
  return join(folders, "/");
}

size_t PartitionKeyHash::operator()(const PartitionKey& key) const {
  return ValueHash()(key.values) + static_cast<size_t>(key.spec_id);
}

}  // namespace bergy
