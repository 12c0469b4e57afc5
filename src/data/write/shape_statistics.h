// Gathers the bounding box of a column of geometries or geographies, for Parquet's footer and the manifest.
#pragma once

#include <parquet/geospatial/statistics.h>

#include <optional>
#include <string_view>

#include "bergy/spec/spatial.h"

namespace bergy::data {

/// Parquet's library finds the kinds of shape and the box round their points, which need not hold a
/// geography's arcs.
class ShapeStatistics {
 public:
  explicit ShapeStatistics(const Type& type) {
    if (edges_of(type) != Edges::kPlanar) on_globe_.emplace(edges_of(type));
  }

  void add(std::string_view wkb) {
    const parquet::ByteArray shape(wkb);
    of_points_.Update(&shape, 1);
    if (on_globe_) on_globe_->add(wkb);
  }

  /// Nothing if a shape was not WKB.
  std::optional<parquet::geospatial::EncodedGeoStatistics> encode() const {
    std::optional<parquet::geospatial::EncodedGeoStatistics> encoded = of_points_.Encode();
    if (!encoded || !on_globe_) return encoded;
    const std::optional<Box> box = on_globe_->box();
    if (!box) return parquet::geospatial::EncodedGeoStatistics{.geospatial_types = encoded->geospatial_types};
    encoded->xmin = box->xmin;
    encoded->ymin = box->ymin;
    encoded->xmax = box->xmax;
    encoded->ymax = box->ymax;
    return encoded;
  }

 private:
  parquet::geospatial::GeoStatistics of_points_;
  std::optional<ShapeBounds> on_globe_;
};

}  // namespace bergy::data
