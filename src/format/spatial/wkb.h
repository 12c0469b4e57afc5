// Walks the points, lines and rings of a shape in well-known binary.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace bergy::wkb {

struct Point {
  double x;
  double y;
};

/// The vertices of a point, of a line, or of one ring of a polygon.
struct Path {
  enum class Kind : uint8_t { kLine, kShell, kHole };

  Kind kind = Kind::kLine;
  uint32_t size = 0;
  std::string_view coordinates;
  uint32_t bytes_per_point = 0;
  bool is_big_endian = false;

  Point operator[](uint32_t index) const;
};

/// It takes both byte orders, and both ISO's and PostGIS's marks for Z and M.
class PathReader {
 public:
  explicit PathReader(std::string_view wkb) : rest_(wkb) {}

  /// Nothing at the end. Throws CorruptFileError.
  std::optional<Path> next();

 private:
  std::string_view take(uint64_t bytes);
  uint32_t take_count();
  /// Gives the kind of shape, from 1 for a point to 7 for a collection.
  uint32_t take_header();
  Path take_path(Path::Kind kind, uint32_t size);

  std::string_view rest_;
  /// A collection's members follow it, each with its own header, so nesting needs no recursion.
  uint64_t shapes_left_ = 1;
  uint32_t holes_left_ = 0;
  uint32_t bytes_per_point_ = 0;
  bool is_big_endian_ = false;
};

}  // namespace bergy::wkb
