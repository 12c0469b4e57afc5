#include "format/spatial/globe.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace bergy::globe {
namespace {

using std::numbers::pi;
using wkb::Point;

constexpr double kRadiansPerDegree = pi / 180;
constexpr double kWgs84Flattening = 1 / 298.257223563;
/// Twice the Earth's, which also covers the errors of Andoyer's and Thomas's approximations.
constexpr double kMostFlattening = 1.0 / 150;
/// In degrees, far above the rounding of the formulas here, and about a centimetre.
constexpr double kRoundingMargin = 1e-7;

/// An arc that does not pass a pole. Along a great circle, the tangent of the latitude is a sine wave in the
/// longitude. That holds on an ellipsoid too, with the longitudes of Bessel's auxiliary sphere, which are up
/// to 1 / (1 - flattening) times as far apart.
class Arc {
 public:
  /// `width` is the difference in longitude, in radians.
  Arc(Point from, Point to, double width)
      : first_(std::tan(from.y * kRadiansPerDegree)),
        last_(std::tan(to.y * kRadiansPerDegree)),
        width_(width) {}

  /// The latitude at which the wave turns between the ends, if it does. The wider the arc, the farther out.
  std::optional<double> turning_latitude(double width) const {
    const double slope_at_first = last_ - (first_ * std::cos(width));
    const double slope_at_last = (last_ * std::cos(width)) - first_;
    if (slope_at_first * slope_at_last >= 0) return std::nullopt;
    const double height = std::hypot(first_, slope_at_first / std::sin(width));
    return std::copysign(std::atan(height) / kRadiansPerDegree, slope_at_first);
  }

  /// On the auxiliary sphere of WGS 84, by Vincenty's iteration.
  double auxiliary_width() const {
    constexpr double kF = kWgs84Flattening;
    constexpr int kMostRounds = 40;
    const double cos1 = 1 / std::hypot(1, (1 - kF) * first_);
    const double cos2 = 1 / std::hypot(1, (1 - kF) * last_);
    const double sin1 = (1 - kF) * first_ * cos1;
    const double sin2 = (1 - kF) * last_ * cos2;
    double width = width_;
    for (int round = 0; round < kMostRounds; ++round) {
      const double cos_length = (sin1 * sin2) + (cos1 * cos2 * std::cos(width));
      const double sin_length =
          std::hypot(cos2 * std::sin(width), (cos1 * sin2) - (sin1 * cos2 * std::cos(width)));
      if (sin_length == 0) break;
      // The azimuth is the one at which the arc would cross the equator.
      const double sin_azimuth = cos1 * cos2 * std::sin(width) / sin_length;
      const double squared_cos = 1 - (sin_azimuth * sin_azimuth);
      const double middle = squared_cos > 0 ? cos_length - (2 * sin1 * sin2 / squared_cos) : 0;
      const double c = kF / 16 * squared_cos * (4 + (kF * (4 - (3 * squared_cos))));
      const double series = std::atan2(sin_length, cos_length) +
                            (c * sin_length * (middle + (c * cos_length * ((2 * middle * middle) - 1))));
      const double next = width_ + ((1 - c) * kF * sin_azimuth * series);
      if (std::abs(next - std::exchange(width, next)) < 1e-14) break;
    }
    return width;
  }

 private:
  double first_;
  double last_;
  double width_;
};

/// Follows a path point by point.
class Tracer {
 public:
  Tracer(Point start, Edges edges, Reading reading)
      : edges_(edges),
        reading_(reading),
        at_(start),
        west_(0, start.x),
        east_(west_),
        south_(start.y),
        north_(start.y) {}

  void go_to(Point next) {
    double eastward = next.x - at_.x;
    if (std::abs(eastward) > 180) {
      laps_ += eastward < 0 ? 1 : -1;
      eastward -= std::copysign(360, eastward);
    }
    west_ = std::min(west_, {laps_, next.x});
    east_ = std::max(east_, {laps_, next.x});
    reach(next.y);
    follow_arc(next, std::abs(eastward) * kRadiansPerDegree);
    const double first = std::tan(at_.y * kRadiansPerDegree / 2);
    const double last = std::tan(next.y * kRadiansPerDegree / 2);
    area_ += 2 * std::atan2(std::tan(eastward * kRadiansPerDegree / 2) * (first + last), 1 + (first * last));
    at_ = next;
  }

  /// Of a ring that is back at its start. Its inside reaches past it only by holding a pole.
  void fill() {
    // Near a hemisphere, which side is the smaller depends on how it is measured.
    const double doubt = reading_ == Reading::kEvery ? 0.1 : 0;
    if (laps_ != 0) {
      const double northward = laps_ > 0 ? area_ : -area_;
      if (northward >= -doubt) reach(90);
      if (northward <= doubt) reach(-90);
      if (reading_ == Reading::kEvery) reach(laps_ > 0 ? 90 : -90);
      return;
    }
    // The poles are on one side, which is to the left of a clockwise ring. Less than this is rounding.
    constexpr double kLeastArea = 1e-18;
    const bool is_clockwise = area_ > kLeastArea;
    if (std::abs(area_) > (2 * pi) - doubt || (reading_ == Reading::kEvery && is_clockwise)) {
      reach(90);
      reach(-90);
    }
  }

  Box box() const {
    const int64_t laps = east_.first - west_.first;
    const bool goes_round = laps > 1 || (laps == 1 && east_.second >= west_.second);
    return closed_at_poles(goes_round ? Box{-180, south_, 180, north_}
                                      : Box{west_.second, south_, east_.second, north_});
  }

 private:
  /// How often the path has crossed the antimeridian eastward by then, and the longitude.
  using Longitude = std::pair<int64_t, double>;

  void reach(double latitude) {
    south_ = std::max(-90.0, std::min(south_, latitude));
    north_ = std::min(90.0, std::max(north_, latitude));
  }

  void follow_arc(Point next, double width) {
    if (width == 0) return;
    const bool is_sphere = edges_ == Edges::kSpherical;
    const double widest = is_sphere ? width : width / (1 - kMostFlattening);
    const Arc arc(at_, next, width);
    if (widest < pi - 1e-9) {
      std::optional<double> turn = arc.turning_latitude(widest);
      if (turn && !is_sphere && reading_ == Reading::kUsual)
        turn = arc.turning_latitude(arc.auxiliary_width());
      if (turn) reach(*turn + (reading_ == Reading::kEvery ? std::copysign(kRoundingMargin, *turn) : 0));
      return;
    }
    // It passes close by the nearer pole, or by either if its ends are nearly opposite.
    constexpr double kNearlyOpposite = 1;
    if (at_.y + next.y > -kNearlyOpposite) reach(90);
    if (at_.y + next.y < kNearlyOpposite) reach(-90);
  }

  Edges edges_;
  Reading reading_;
  Point at_;
  int64_t laps_ = 0;
  Longitude west_;
  Longitude east_;
  double south_;
  double north_;
  /// Between the path and the equator, on the unit sphere. Going east in the north adds to it.
  double area_ = 0;
};

double as_longitude(double x) { return std::abs(x) <= 180 ? x : std::remainder(x, 360); }

}  // namespace

std::optional<Box> extent_of(const wkb::Path& path, Edges edges, Reading reading) {
  std::optional<Tracer> tracer;
  Point start{};
  for (uint32_t index = 0; index < path.size; ++index) {
    const Point stored = path[index];
    if (!std::isfinite(stored.x) || !std::isfinite(stored.y)) continue;
    const Point point{as_longitude(stored.x), std::clamp(stored.y, -90.0, 90.0)};
    if (tracer) {
      tracer->go_to(point);
    } else {
      tracer.emplace(start = point, edges, reading);
    }
  }
  if (!tracer) return std::nullopt;
  if (path.kind != wkb::Path::Kind::kLine) tracer->go_to(start);
  if (path.kind == wkb::Path::Kind::kShell) tracer->fill();
  return tracer->box();
}

bool has_point(const wkb::Point& point) { return std::abs(point.x) <= 180 && std::abs(point.y) <= 90; }

Box closed_at_poles(Box box) {
  return box.ymin <= -90 || box.ymax >= 90 ? Box{-180, box.ymin, 180, box.ymax} : box;
}

Box widened(Box box, double degrees) {
  const double south = std::max(box.ymin - degrees, -90.0);
  const double north = std::min(box.ymax + degrees, 90.0);
  const double width = box.xmax - box.xmin + (box.xmin > box.xmax ? 360 : 0);
  if (width + (4 * degrees) >= 360) return {-180, south, 180, north};
  return {as_longitude(box.xmin - degrees), south, as_longitude(box.xmax + degrees), north};
}

}  // namespace bergy::globe
