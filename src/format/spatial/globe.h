// Finds the box round a point, a line or a ring on the globe, whose edges are arcs.
#pragma once

#include <cstdint>
#include <optional>

#include "bergy/spec/spatial.h"
#include "format/spatial/wkb.h"

namespace bergy::globe {

/// The specification names neither the ellipsoid nor the side of a ring that is inside.
enum class Reading : uint8_t {
  /// WGS 84, and the smaller side.
  kUsual,
  /// Any ellipsoid of the Earth, and the side to the ring's left as well as the smaller one.
  kEvery,
};

/// Nothing if the path has no finite point. Longitudes past 180 go round again.
std::optional<Box> extent_of(const wkb::Path& path, Edges edges, Reading reading);

bool has_point(const wkb::Point& point);

/// Every meridian passes through a pole, so a box that reaches one gets all longitudes.
Box closed_at_poles(Box box);

/// Larger by so many degrees on each side.
Box widened(Box box, double degrees);

}  // namespace bergy::globe
