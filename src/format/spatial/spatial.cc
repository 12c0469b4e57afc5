#include "bergy/spec/spatial.h"

#include <algorithm>
#include <cmath>

#include "base/formatted.h"
#include "bergy/error.h"
#include "format/spatial/globe.h"
#include "format/spatial/wkb.h"

namespace bergy {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

/// A coordinate that is NaN does not count, as in the specification's bounds.
std::optional<Box> planar_extent(std::string_view bytes) {
  Box box{kEndless, kEndless, -kEndless, -kEndless};
  wkb::PathReader paths(bytes);
  while (const std::optional<wkb::Path> path = paths.next()) {
    for (uint32_t index = 0; index < path->size; ++index) {
      const auto [x, y] = (*path)[index];
      box = {std::min(box.xmin, x), std::min(box.ymin, y), std::max(box.xmax, x), std::max(box.ymax, y)};
    }
  }
  return box.xmin <= box.xmax && box.ymin <= box.ymax ? std::optional(box) : std::nullopt;
}

/// Stops at the first extent for which `visit` gives true.
template <typename Visit>
bool any_extent(std::string_view bytes, Edges edges, const Visit& visit) {
  if (edges == Edges::kPlanar) {
    const std::optional<Box> extent = planar_extent(bytes);
    return extent && visit(*extent);
  }
  wkb::PathReader paths(bytes);
  while (const std::optional<wkb::Path> path = paths.next()) {
    if (path->kind == wkb::Path::Kind::kHole) continue;
    const std::optional<Box> extent = globe::extent_of(*path, edges, globe::Reading::kUsual);
    if (extent && visit(*extent)) return true;
  }
  return false;
}

bool has_longitude(const Box& box, double x) {
  if (std::abs(x) == 180) return box.xmin > box.xmax || box.xmin == -180 || box.xmax == 180;
  return box.xmin <= box.xmax ? box.xmin <= x && x <= box.xmax : box.xmin <= x || x <= box.xmax;
}

/// Null if there is none.
const char* fault_of(const Box& box, Edges edges) {
  if (std::isnan(box.xmin) || std::isnan(box.ymin) || std::isnan(box.xmax) || std::isnan(box.ymax))
    return "it has a NaN";
  if (box.ymin > box.ymax) return "its ymin is above its ymax";
  if (edges == Edges::kPlanar)
    return box.xmin > box.xmax ? "its xmin is above its xmax, which only a geography allows" : nullptr;
  return globe::has_point({box.xmin, box.ymin}) && globe::has_point({box.xmax, box.ymax})
             ? nullptr
             : "longitudes go from -180 to 180, and latitudes from -90 to 90";
}

bool lies_on_globe(const wkb::Path& path) {
  for (uint32_t index = 0; index < path.size; ++index) {
    const wkb::Point point = path[index];
    const bool is_empty_point = std::isnan(point.x) && std::isnan(point.y);
    if (!is_empty_point && !globe::has_point(point)) return false;
  }
  return true;
}

}  // namespace

Edges edges_of(const Type& type) {
  if (type.kind() != TypeKind::kGeography) return Edges::kPlanar;
  return type.algorithm() == "spherical" ? Edges::kSpherical : Edges::kEllipsoidal;
}

Box Box::of(std::span<const Value> values) {
  return {values[0].as_double(), values[1].as_double(), values[2].as_double(), values[3].as_double()};
}

void require_box(const Box& box, Edges edges) {
  if (const char* fault = fault_of(box, edges)) {
    throw InvalidInputError(formatted("({}, {}, {}, {}) is not a box of xmin, ymin, xmax and ymax: {}",
                                      box.xmin, box.ymin, box.xmax, box.ymax, fault));
  }
}

bool boxes_intersect(const Box& one, const Box& other, Edges edges) {
  if (one.ymin > other.ymax || other.ymin > one.ymax) return false;
  if (edges == Edges::kPlanar) return one.xmin <= other.xmax && other.xmin <= one.xmax;
  return has_longitude(one, other.xmin) || has_longitude(other, one.xmin);
}

std::vector<Box> extents_of(std::string_view wkb, Edges edges) {
  std::vector<Box> extents;
  any_extent(wkb, edges, [&](const Box& extent) {
    extents.push_back(extent);
    return false;
  });
  return extents;
}

bool extent_intersects(std::string_view wkb, Edges edges, const Box& box) {
  return any_extent(wkb, edges, [&](const Box& extent) { return boxes_intersect(extent, box, edges); });
}

std::optional<Box> trusted_bounds(Box stored, Edges edges) {
  // Parquet lets a geometry's box wrap too, but the extent of a shape with parts at both ends lies between.
  if (edges == Edges::kPlanar && stored.xmin > stored.xmax)
    stored = {-kEndless, stored.ymin, kEndless, stored.ymax};
  if (fault_of(stored, edges) != nullptr) return std::nullopt;
  // Another writer's arcs are rounded differently.
  constexpr double kMarginInDegrees = 1e-6;
  return edges == Edges::kPlanar ? stored : globe::closed_at_poles(globe::widened(stored, kMarginInDegrees));
}

void ShapeBounds::Span::add(double from, double to) {
  low = std::min(low, from);
  high = std::max(high, to);
}

void ShapeBounds::add(std::string_view wkb) {
  try {
    if (edges_ == Edges::kPlanar) {
      if (const std::optional<Box> extent = planar_extent(wkb)) add_bounds(extent);
      return;
    }
    wkb::PathReader paths(wkb);
    while (const std::optional<wkb::Path> path = paths.next()) {
      is_known_ = is_known_ && lies_on_globe(*path);
      if (const auto extent = globe::extent_of(*path, edges_, globe::Reading::kEvery)) add_bounds(extent);
    }
  } catch (const CorruptFileError&) {
    is_known_ = false;
  }
}

void ShapeBounds::add_bounds(const std::optional<Box>& bounds) {
  if (!bounds || fault_of(*bounds, edges_) != nullptr) {
    is_known_ = false;
    return;
  }
  y_.add(bounds->ymin, bounds->ymax);
  if (edges_ == Edges::kPlanar) {
    x_.front().add(bounds->xmin, bounds->xmax);
  } else if (bounds->xmin <= bounds->xmax) {
    add_longitudes(bounds->xmin, bounds->xmax);
  } else {
    add_longitudes(bounds->xmin, 180);
    add_longitudes(-180, bounds->xmax);
  }
}

void ShapeBounds::add_longitudes(double west, double east) {
  const double sectors_per_degree = static_cast<double>(x_.size()) / 360;
  x_[std::min(static_cast<size_t>((west + 180) * sectors_per_degree), x_.size() - 1)].add(west, east);
}

std::optional<Box> ShapeBounds::box() const {
  if (!is_known_ || y_.is_empty()) return std::nullopt;
  Span all;
  Span widest_gap{0, 0};
  for (const Span& sector : x_) {
    if (sector.is_empty()) continue;
    if (!all.is_empty() && sector.low - all.high > widest_gap.high - widest_gap.low)
      widest_gap = {all.high, sector.low};
    all.add(sector.low, sector.high);
  }
  const bool wraps =
      edges_ != Edges::kPlanar && widest_gap.high - widest_gap.low > 360 - (all.high - all.low);
  return wraps ? Box{widest_gap.high, y_.low, widest_gap.low, y_.high}
               : Box{all.low, y_.low, all.high, y_.high};
}

}  // namespace bergy
