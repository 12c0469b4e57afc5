#include "sql/spatial/wkt.h"

#include <duckdb/catalog/catalog_entry/scalar_function_catalog_entry.hpp>
#include <duckdb/common/operator/cast_operators.hpp>
#include <duckdb/function/cast/cast_function_set.hpp>
#include <duckdb/main/extension/extension_loader.hpp>
#include <duckdb/planner/expression/bound_cast_expression.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/bytes/byte_order.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"
#include "sql/guards/plan_walk.h"
#include "sql/types.h"

namespace bergy::sql {
namespace {

using duckdb::idx_t;
using duckdb::LogicalType;
using duckdb::string_t;
using duckdb::Vector;

/// WKB's numbers for the kinds of shape. Those of a multiple shape and of its parts are `kMultiple` apart.
constexpr uint32_t kWkbPoint = 1;
constexpr uint32_t kWkbLine = 2;
constexpr uint32_t kWkbPolygon = 3;
constexpr uint32_t kMultiple = 3;
constexpr uint32_t kWkbCollection = 7;
constexpr auto kShapeNames =
    std::to_array<std::string_view>({"POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING",
                                     "MULTIPOLYGON", "GEOMETRYCOLLECTION"});

/// WKB adds a thousand times `axes` to the kind: 1 for Z, 2 for M, and 3 for both.
constexpr uint32_t kAxesFactor = 1000;
constexpr auto kAxesNames = std::to_array<std::string_view>({" ", " Z ", " M ", " ZM "});
int coordinate_count(uint32_t axes) { return 2 + std::popcount(axes); }

class WktReader {
 public:
  explicit WktReader(std::string_view text) : text_(text) {}

  std::string read() {
    skip(0);
    read_shape(0);
    if (at_ < text_.size()) fail("the end of the text");
    return std::move(wkb_);
  }

 private:
  static constexpr std::string_view kSpaces = " \t\r\n\f\v";

  [[noreturn]] void fail(std::string_view expected) const {
    throw InvalidInputError(
        formatted("the text is not a shape in WKT: expected {} at character {}", expected, at_ + 1));
  }

  void skip(size_t size) { at_ = std::min(text_.find_first_not_of(kSpaces, at_ + size), text_.size()); }

  bool take(std::string_view word) {
    if (!equals_ignoring_case(text_.substr(at_, word.size()), word)) return false;
    skip(word.size());
    return true;
  }

  void read_number() {
    const size_t end = std::min(text_.find_first_of(" \t\r\n\f\v,)", at_), text_.size());
    double number = 0;
    const auto [stop, error] = std::from_chars(text_.data() + at_, text_.data() + end, number);
    if (error != std::errc() || stop != text_.data() + end) fail("a number");
    append_little_endian(wkb_, number);
    skip(end - at_);
  }

  void read_position() {
    for (int i = 0; i < coordinate_count(axes_); ++i) read_number();
  }

  void read_point(bool may_be_bare) {
    const bool has_bracket = take("(");
    if ((may_be_bare || !has_bracket) && take("EMPTY")) {
      for (int i = 0; i < coordinate_count(axes_); ++i) append_little_endian(wkb_, std::nan(""));
    } else {
      if (!has_bracket && !may_be_bare) fail("'('");
      read_position();
    }
    if (has_bracket && !take(")")) fail("')'");
  }

  void read_list(const std::function<void()>& read_item) {
    const size_t place = wkb_.size();
    uint32_t count = 0;
    append_little_endian(wkb_, count);
    if (take("EMPTY")) return;
    if (!take("(")) fail("'('");
    for (; count == 0 || take(","); ++count) read_item();
    if (!take(")")) fail("',' or ')'");
    std::ranges::copy(little_endian(count), &wkb_[place]);
  }

  void read_body(uint32_t kind, size_t depth, bool is_part) {
    wkb_ += '\1';
    append_little_endian(wkb_, kind + (axes_ * kAxesFactor));
    if (kind == kWkbPoint) return read_point(is_part);
    read_list([&] {
      if (kind == kWkbLine) return read_position();
      if (kind == kWkbPolygon) return read_list([&] { read_position(); });
      if (kind == kWkbCollection) return read_shape(depth + 1);
      read_body(kind - kMultiple, depth, true);
    });
  }

  void read_shape(size_t depth) {
    if (depth >= duckdb::Geometry::MAX_RECURSION_DEPTH) fail("fewer levels of collections");
    uint32_t kind = kWkbPoint;
    while (!take(kShapeNames[kind - 1])) {
      if (++kind > kWkbCollection) fail("a kind of shape, such as POINT,");
    }
    uint32_t axes = take("Z") ? 1 : 0;
    if (take("M")) axes += 2;
    if (depth > 0 && axes != axes_) fail("the same Z and M as the collection has");
    axes_ = axes;
    read_body(kind, depth, false);
  }

  std::string_view text_;
  size_t at_ = 0;
  uint32_t axes_ = 0;
  std::string wkb_;
};

/// For DuckDB's shapes, which are little-endian WKB.
class WktPrinter {
 public:
  explicit WktPrinter(std::string_view wkb) : wkb_(wkb) {}

  std::string print() {
    print_shape(0, false);
    return std::move(text_);
  }

 private:
  static void require(bool is_sound) {
    if (!is_sound) throw duckdb::InvalidInputException("the bytes of a shape are not WKB");
  }

  template <typename Number>
  Number take() {
    require(wkb_.size() >= sizeof(Number));
    const auto number = read_little_endian<Number>(wkb_);
    wkb_.remove_prefix(sizeof(Number));
    return number;
  }

  /// Returns whether any coordinate is a number.
  bool print_position(uint32_t axes) {
    bool has_number = false;
    for (int i = 0; i < coordinate_count(axes); ++i) {
      const auto number = take<double>();
      has_number |= !std::isnan(number);
      const bool is_usual = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e16);
      const auto style = is_usual ? std::chars_format::fixed : std::chars_format::scientific;
      std::array<char, 32> digits{};
      if (i > 0) text_ += ' ';
      text_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number, style).ptr);
    }
    return has_number;
  }

  void print_point(uint32_t axes, bool is_bare) {
    const size_t start = text_.size();
    if (!is_bare) text_ += '(';
    const bool has_number = print_position(axes);
    if (!is_bare) text_ += ')';
    if (!has_number) text_.replace(start, std::string::npos, "EMPTY");
  }

  void print_list(const std::function<void()>& print_item) {
    const auto count = take<uint32_t>();
    for (uint32_t i = 0; i < count; ++i) {
      text_ += i == 0 ? "(" : ", ";
      print_item();
    }
    text_ += count == 0 ? "EMPTY" : ")";
  }

  void print_shape(size_t depth, bool is_part) {
    require(take<uint8_t>() == 1 && depth <= duckdb::Geometry::MAX_RECURSION_DEPTH);
    const auto code = take<uint32_t>();
    const uint32_t kind = code % kAxesFactor;
    const uint32_t axes = code / kAxesFactor;
    require(kind >= kWkbPoint && kind <= kWkbCollection && axes < kAxesNames.size());
    if (!is_part) text_.append(kShapeNames[kind - 1]).append(kAxesNames[axes]);
    if (kind == kWkbPoint) return print_point(axes, is_part);
    print_list([&] {
      if (kind == kWkbLine) {
        print_position(axes);
      } else if (kind == kWkbPolygon) {
        print_list([&] { print_position(axes); });
      } else {
        print_shape(depth + 1, kind != kWkbCollection);
      }
    });
  }

  std::string_view wkb_;
  std::string text_;
};

void print_shapes(Vector& source, Vector& result, idx_t count) {
  duckdb::UnaryExecutor::Execute<string_t, string_t>(source, result, count, [&](const string_t& shape) {
    return duckdb::StringVector::AddString(result, WktPrinter({shape.GetData(), shape.GetSize()}).print());
  });
}

bool cast_shape_to_text(Vector& source, Vector& result, idx_t count, duckdb::CastParameters& /*parameters*/) {
  print_shapes(source, result, count);
  return true;
}

bool cast_text_to_shape(Vector& source, Vector& result, idx_t count, duckdb::CastParameters& parameters) {
  bool all_cast = true;
  const auto cast = [&](const string_t& text, duckdb::ValidityMask& validity, idx_t row) {
    try {
      const std::string wkb = parse_wkt({text.GetData(), text.GetSize()});
      return duckdb::StringVector::AddStringOrBlob(result, wkb.data(), wkb.size());
    } catch (const InvalidInputError& error) {
      duckdb::HandleCastError::AssignError(error.what(), parameters);
      validity.SetInvalid(row);
      all_cast = false;
      return string_t("");
    }
  };
  duckdb::UnaryExecutor::ExecuteWithNulls<string_t, string_t>(source, result, count, cast);
  return all_cast;
}

}  // namespace

std::string parse_wkt(std::string_view text) { return WktReader(text).read(); }

void add_wkt_conversions(duckdb::DatabaseInstance& database) {
  duckdb::ExtensionLoader loader(database, "bergy");
  for (const char* name : {"st_astext", "st_aswkt"}) {
    loader.GetFunction(name).functions.functions[0].SetFunctionCallback(
        [](duckdb::DataChunk& arguments, duckdb::ExpressionState& /*state*/, Vector& result) {
          print_shapes(arguments.data[0], result, arguments.size());
        });
  }
  std::vector<LogicalType> shapes = geography_types();
  shapes.push_back(LogicalType::GEOMETRY());
  for (const LogicalType& shape : shapes) {
    loader.RegisterCastFunction(shape, LogicalType::VARCHAR, duckdb::BoundCastInfo(cast_shape_to_text));
    loader.RegisterCastFunction(LogicalType::VARCHAR, shape, duckdb::BoundCastInfo(cast_text_to_shape));
  }
}

void replace_wkt_casts(duckdb::LogicalOperator& plan) {
  for_each_expression(plan, [](const ExpressionSlot& expression) {
    if (expression->GetExpressionClass() != duckdb::ExpressionClass::BOUND_CAST) return;
    auto& cast = expression->Cast<duckdb::BoundCastExpression>();
    const LogicalType& source = cast.child->return_type;
    if (source == LogicalType::VARCHAR && cast.return_type.id() == duckdb::LogicalTypeId::GEOMETRY)
      cast.bound_cast = duckdb::BoundCastInfo(cast_text_to_shape);
    if (source.id() == duckdb::LogicalTypeId::GEOMETRY && cast.return_type == LogicalType::VARCHAR)
      cast.bound_cast = duckdb::BoundCastInfo(cast_shape_to_text);
  });
}

}  // namespace bergy::sql
