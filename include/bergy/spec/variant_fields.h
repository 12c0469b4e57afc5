// The fields of variants as typed values: their bounds in manifests, and the columns that a scan makes of
// them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/spec/pruning.h"
#include "bergy/spec/variant.h"

namespace bergy {
namespace variant {

/// A value that is neither an object nor an array. Both booleans have the type kTrue.
struct Scalar {
  Primitive type = Primitive::kNull;
  Value value;
};

/// Keys of objects, from the outermost inwards.
using Path = std::vector<std::string>;

/// The type that Values of it have. A decimal has the most digits for its size, which `scale` must not
/// exceed.
Type type_of(Primitive type, int scale);
int most_digits(Primitive decimal);

Scalar scalar_of(const Node& primitive);
std::string encode_scalar(const Scalar& scalar);

/// The same value in `type`, or NULL if it is not certain to cast and compare there as it does in a variant.
/// So a double takes other numbers only if they have at most 15 digits, and no float.
Value convert(const Scalar& scalar, const Type& type);

/// As in `$['a']['b']`, by RFC 9535.
std::string normalized_path(std::span<const std::string> path);
/// One side of a file's bounds as a manifest has it. The keys are normalized paths.
std::string encode_bounds(const std::map<std::string, Scalar>& bounds);
/// Nothing if there is none, or if the bytes are damaged.
std::optional<Scalar> find_bound(std::string_view bounds, const Path& path);

}  // namespace variant

/// A column that a scan makes of what lies at a path in a variant column. It is NULL where nothing does, or
/// a variant null.
struct VariantPart {
  enum class Role : uint8_t {
    /// The value, as a variant.
    kWhole,
    /// True.
    kPresence,
    /// The value in `type`, if it converts.
    kConverted,
    /// The value as a variant, if it does not.
    kUnconverted,
  };

  /// Negative, so that it is no field's. A filter names the part by it.
  int32_t id = 0;
  /// Of a top-level column.
  int32_t column_id = 0;
  /// Not empty.
  variant::Path path;
  Role role = Role::kWhole;
  Type type;
  /// Whether the query makes text of the values that do not convert, and compares that as it does strings.
  bool prints_others = false;

  Type column_type() const;

  bool operator==(const VariantPart&) const = default;
};

/// Null if the id is a field's.
const VariantPart* find_part(std::span<const VariantPart> parts, int32_t id);

/// What is known of the part, where all that is at its path and not null is of the type `stored` and lies in
/// `values`.
ValueRange range_of(const VariantPart& part, variant::Primitive stored, const ValueRange& values);

/// As `stats_may_match`, for a filter that names parts too. The file needs their columns' statistics.
bool parts_may_match(const Filter& filter, std::span<const VariantPart> parts, const DataFile& file);

}  // namespace bergy
