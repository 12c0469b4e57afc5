#include "sql/spark/syntax/spark_types.h"

#include <duckdb/common/type_visitor.hpp>

#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "base/time/calendar.h"
#include "bergy/error.h"
#include "bergy/spec/type_limits.h"
#include "sql/spark/kernels/number_text.h"

namespace bergy::sql::spark {
namespace {

constexpr std::array<std::string_view, 6> kFieldNames = {"year", "month", "day", "hour", "minute", "second"};

/// The first spelling is the type's name.
constexpr auto kPlainTypes = std::to_array<std::pair<std::string_view, LogicalTypeId>>(
    {{"boolean", LogicalTypeId::BOOLEAN},
     {"tinyint byte", LogicalTypeId::TINYINT},
     {"smallint short", LogicalTypeId::SMALLINT},
     {"int integer", LogicalTypeId::INTEGER},
     {"bigint long", LogicalTypeId::BIGINT},
     {"float real", LogicalTypeId::FLOAT},
     {"double", LogicalTypeId::DOUBLE},
     {"string", LogicalTypeId::VARCHAR},
     {"binary", LogicalTypeId::BLOB},
     {"date", LogicalTypeId::DATE},
     {"timestamp timestamp_ltz", LogicalTypeId::TIMESTAMP_TZ},
     {"timestamp_ntz", LogicalTypeId::TIMESTAMP},
     {"void", LogicalTypeId::SQLNULL}});

bool is_unit(const Token& token, std::string_view name) {
  return token.is(name) || token.is(std::string(name) + "s");
}

std::optional<IntervalField> accept_field(Cursor& cursor) {
  for (size_t i = 0; i < kFieldNames.size(); ++i) {
    if (!is_unit(cursor.peek(), kFieldNames[i])) continue;
    cursor.next();
    return static_cast<IntervalField>(i);
  }
  return std::nullopt;
}

std::optional<IntervalFields> accept_fields(Cursor& cursor) {
  const std::optional<IntervalField> first = accept_field(cursor);
  if (!first) return std::nullopt;
  const std::optional<IntervalField> last = cursor.accept("TO") ? accept_field(cursor) : first;
  if (!last || *last < *first || (*first <= kMonths) != (*last <= kMonths))
    cursor.fail("a smaller unit of the same kind");
  return IntervalFields{*first, *last};
}

LogicalType read_nested_type(Cursor& cursor, const TypeVariables& variables, int depth);

LogicalType read_fields(Cursor& cursor, const TypeVariables& variables, int depth) {
  duckdb::child_list_t<LogicalType> fields;
  while (fields.empty() || cursor.accept(",")) {
    std::string name = cursor.expect_identifier();
    cursor.accept(":");
    fields.emplace_back(std::move(name), read_nested_type(cursor, variables, depth));
  }
  return LogicalType::STRUCT(std::move(fields));
}

LogicalType read_decimal_type(Cursor& cursor) {
  if (!cursor.accept("(")) return LogicalType::DECIMAL(10, 0);
  const int64_t precision = cursor.expect_integer();
  const int64_t scale = cursor.accept(",") ? cursor.expect_integer() : 0;
  cursor.expect(")");
  if (precision < 1 || precision > 38 || scale < 0 || scale > precision)
    throw InvalidInputError(formatted("there is no DECIMAL({}, {})", precision, scale));
  return LogicalType::DECIMAL(precision, scale);
}

LogicalType read_nested_type(Cursor& cursor, const TypeVariables& variables, int depth) {
  if (++depth > kMaxTypeDepth)
    throw InvalidInputError(formatted("a type may nest at most {} levels deep", kMaxTypeDepth));
  if (const auto found = variables.find(cursor.peek().text); found != variables.end()) {
    cursor.next();
    return found->second;
  }
  for (const auto& [spellings, id] : kPlainTypes) {
    if (cursor.accept_any(spellings)) return id;
  }
  if (cursor.accept("variant")) return LogicalType::VARIANT();
  if (cursor.accept_any("decimal dec numeric")) return read_decimal_type(cursor);
  if (cursor.accept_any("varchar char character")) {
    cursor.expect_parenthesized();
    return LogicalType::VARCHAR;
  }
  if (cursor.accept("interval")) {
    const std::optional<IntervalFields> fields = accept_fields(cursor);
    return fields ? interval_type(*fields) : LogicalType::INTERVAL;
  }
  if (!cursor.peek().is_any("array map struct")) refuse("the type " + cursor.peek().text);
  const Token& kind = cursor.next();
  cursor.expect("<");
  LogicalType type =
      kind.is("struct") ? read_fields(cursor, variables, depth) : read_nested_type(cursor, variables, depth);
  if (kind.is("array")) type = LogicalType::LIST(type);
  if (kind.is("map")) {
    cursor.expect(",");
    type = LogicalType::MAP(type, read_nested_type(cursor, variables, depth));
  }
  cursor.expect(">");
  return type;
}

/// Only seconds may have a fraction.
Int128 amount_of(std::string_view text, int64_t unit) {
  const auto number = DecimalDigits::parse(text);
  const bool is_seconds = unit == kMicrosPerSecond;
  const bool is_plain = number && text.find_first_of(is_seconds ? "eE" : "eE.") == std::string_view::npos &&
                        number->exponent >= -6;
  const std::optional<Int128> amount = is_plain ? number->unscaled(is_seconds ? 6 : 0) : std::nullopt;
  if (!amount || *amount > INT64_MAX || *amount < INT64_MIN) refuse(formatted("'{}' in an interval", text));
  return is_seconds ? *amount : *amount * unit;
}

IntervalLiteral checked_interval(IntervalFields fields, Int128 amount) {
  const int64_t most = fields.has_months() ? INT32_MAX : INT64_MAX;
  if (amount > most || amount < -most) throw InvalidInputError("the interval is too long");
  return {fields, static_cast<int64_t>(amount)};
}

/// `1 02:03` of DAY TO MINUTE.
IntervalLiteral parse_fields(std::string_view text, IntervalFields fields, int sign) {
  constexpr std::string_view kSeparatorsAfter = "-  :: ";
  const std::string whole(text);
  if (text.starts_with('-')) sign = -sign;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  Int128 total = 0;
  int64_t limit = INT64_MAX;
  for (int field = fields.first; field <= fields.last; ++field) {
    const size_t end = field == fields.last ? text.size() : text.find(kSeparatorsAfter[field]);
    const int64_t unit = IntervalFields{fields.first, static_cast<IntervalField>(field)}.unit();
    const Int128 amount = end == std::string_view::npos ? -1 : amount_of(text.substr(0, end), unit);
    if (amount < 0 || amount >= limit)
      throw InvalidInputError(formatted("'{}' is no {}", whole, spark_name(interval_type(fields))));
    total += amount;
    limit = unit;
    text.remove_prefix(std::min(text.size(), end + 1));
  }
  return checked_interval(fields, total * sign);
}

/// The field that the unit counts in, and its length.
std::optional<std::pair<IntervalField, int64_t>> accept_unit(Cursor& cursor) {
  if (const auto field = accept_field(cursor))
    return std::pair(*field, IntervalFields{*field, *field}.unit());
  if (cursor.accept_any("week weeks")) return std::pair(kDays, 7 * kMicrosPerDay);
  if (cursor.accept_any("millisecond milliseconds")) return std::pair(kSeconds, 1000);
  if (cursor.accept_any("microsecond microseconds")) return std::pair(kSeconds, 1);
  return std::nullopt;
}

std::optional<IntervalLiteral> accept_units(Cursor& cursor) {
  std::optional<IntervalFields> fields;
  Int128 total = 0;
  for (Cursor ahead = cursor;; cursor = ahead) {
    const int sign = ahead.looking_at("-") ? -1 : 1;
    ahead.accept_any("+ -");
    if (ahead.peek().kind != TokenKind::kNumber && ahead.peek().kind != TokenKind::kString) break;
    const std::string number = ahead.next().value();
    const auto unit = accept_unit(ahead);
    if (!unit) break;
    const auto [field, length] = *unit;
    if (fields && fields->has_months() != (field <= kMonths))
      throw InvalidInputError("an interval cannot have both months and days");
    fields = {std::min(fields ? fields->first : field, field),
              std::max(fields ? fields->last : field, field)};
    total += sign * amount_of(trim(number), length);
  }
  return fields ? std::optional(checked_interval(*fields, total)) : std::nullopt;
}

}  // namespace

LogicalType read_spark_type(Cursor& cursor, const TypeVariables& variables) {
  return read_nested_type(cursor, variables, 0);
}

LogicalType parse_type(std::string_view text, const TypeVariables& variables) {
  const std::vector<Token> tokens = tokenize(text, Dialect::kSpark);
  Cursor cursor(tokens);
  const bool has_fields =
      (cursor.peek(1).is_name() || cursor.peek(1).is(":")) && !cursor.looking_at("interval");
  LogicalType type = has_fields ? read_fields(cursor, variables, 0) : read_spark_type(cursor, variables);
  cursor.expect_end();
  return type;
}

std::string spark_name(const LogicalType& type) {
  if (type.id() == LogicalTypeId::INTERVAL && type.HasAlias()) return type.GetAlias();
  for (const auto& [spellings, id] : kPlainTypes) {
    if (type.id() == id) return std::string(spellings.substr(0, spellings.find(' ')));
  }
  if (type.id() == LogicalTypeId::LIST)
    return formatted("array<{}>", spark_name(duckdb::ListType::GetChildType(type)));
  if (type.id() == LogicalTypeId::MAP)
    return formatted("map<{},{}>", spark_name(duckdb::MapType::KeyType(type)),
                     spark_name(duckdb::MapType::ValueType(type)));
  if (type.id() != LogicalTypeId::STRUCT) return to_lower(type.ToString());
  std::vector<std::string> fields;
  for (const auto& [name, field] : duckdb::StructType::GetChildTypes(type))
    fields.push_back(name + ":" + spark_name(field));
  return formatted("struct<{}>", join(fields, ","));
}

LogicalType physical(const LogicalType& type) {
  return duckdb::TypeVisitor::VisitReplace(type, [](const LogicalType& part) -> LogicalType {
    if (part.id() == LogicalTypeId::INTERVAL) return LogicalType::INTERVAL;
    return part.id() == LogicalTypeId::SQLNULL ? LogicalType::INTEGER : part;
  });
}

int64_t IntervalFields::unit() const {
  constexpr std::array<int64_t, 6> kUnits = {
      12, 1, kMicrosPerDay, kMicrosPerHour, 60 * kMicrosPerSecond, kMicrosPerSecond};
  return kUnits[last];
}

LogicalType interval_type(IntervalFields fields) {
  LogicalType type = LogicalType::INTERVAL;
  const auto [first, last] = fields;
  type.SetAlias(formatted("interval {}{}{}", kFieldNames[first], last > first ? " to " : "",
                          last > first ? kFieldNames[last] : ""));
  return type;
}

std::optional<IntervalFields> fields_of_interval(const LogicalType& type) {
  if (type.id() != LogicalTypeId::INTERVAL || !type.HasAlias()) return std::nullopt;
  const std::vector<Token> tokens = tokenize(type.GetAlias());
  Cursor cursor(Tokens(tokens).subspan(1));
  return accept_fields(cursor);
}

IntervalLiteral read_interval(Cursor& cursor) {
  Cursor ahead = cursor;
  const int sign = ahead.looking_at("-") ? -1 : 1;
  ahead.accept_any("+ -");
  if (ahead.peek().kind == TokenKind::kString && ahead.peek(2).is("TO")) {
    const std::string text = ahead.next().value();
    const std::optional<IntervalFields> fields = accept_fields(ahead);
    if (!fields) ahead.fail("a unit");
    cursor = ahead;
    return parse_fields(trim(text), *fields, sign);
  }
  if (const auto literal = accept_units(cursor)) return *literal;
  const std::string text = cursor.expect_string();
  const std::vector<Token> tokens = tokenize(text, Dialect::kSpark);
  Cursor inside(tokens);
  inside.accept("interval");
  const auto literal = accept_units(inside);
  if (!literal || !inside.at_end()) refuse(formatted("the interval '{}'", text));
  return *literal;
}

void refuse(const std::string& what) {
  throw UnsupportedError(formatted("{} is not supported in bergy's Spark SQL", what));
}

}  // namespace bergy::sql::spark
