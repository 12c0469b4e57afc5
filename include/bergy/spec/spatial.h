// Finds the extents of geometries and geographies, tests them against a box, and bounds a file's shapes.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "bergy/types.h"
#include "bergy/value.h"

namespace bergy {

/// What joins two points of a shape: a straight line, or the shortest way over a sphere or an ellipsoid.
enum class Edges : uint8_t { kPlanar, kSpherical, kEllipsoidal };

/// `type` is a geometry or a geography.
Edges edges_of(const Type& type);

/// It includes its sides. On the globe x is the longitude and y the latitude, in degrees, and a box whose
/// `xmin` is above its `xmax` crosses the antimeridian.
struct Box {
  double xmin = 0;
  double ymin = 0;
  double xmax = 0;
  double ymax = 0;

  /// The four values of a filter's test, which are in the order of the members.
  static Box of(std::span<const Value> values);
  std::vector<Value> to_values() const { return {xmin, ymin, xmax, ymax}; }

  bool operator==(const Box&) const = default;
};

/// Throws InvalidInputError, saying why, unless shapes with these edges can be tested against the box.
void require_box(const Box& box, Edges edges);
bool boxes_intersect(const Box& one, const Box& other, Edges edges);

/// A geometry has one extent, or none if it is empty. No box round several places on a circle is the right
/// one, so a geography has an extent for each of its points, lines and polygons. Those cover its arcs, and
/// the smaller side of a polygon's ring. Throws CorruptFileError if the bytes are not WKB.
std::vector<Box> extents_of(std::string_view wkb, Edges edges);
/// Whether one of those extents intersects the box.
bool extent_intersects(std::string_view wkb, Edges edges, const Box& box);

/// A box that has the extent of every shape for which a writer stored these bounds. Nothing if they cannot be
/// right.
std::optional<Box> trusted_bounds(Box stored, Edges edges);

/// Gathers the bounds that are stored for a file or a row group. They hold under every reading of the
/// specification, so they can be wider than the extents.
class ShapeBounds {
 public:
  explicit ShapeBounds(Edges edges) : edges_(edges) {}

  void add(std::string_view wkb);
  /// The bounds of other shapes; nothing if they are unknown.
  void add_bounds(const std::optional<Box>& bounds);

  /// Nothing if there was no point, or a shape was not WKB or lay off the globe.
  std::optional<Box> box() const;

 private:
  struct Span {
    double low = std::numeric_limits<double>::infinity();
    double high = -std::numeric_limits<double>::infinity();

    void add(double from, double to);
    bool is_empty() const { return low > high; }
  };

  void add_longitudes(double west, double east);

  Edges edges_;
  bool is_known_ = true;
  Span y_;
  /// The longitudes of the shapes whose western end is in each sector of the globe, so that the box can leave
  /// out the widest gap between them. A plane needs only the first.
  std::array<Span, 36> x_;
};

}  // namespace bergy
