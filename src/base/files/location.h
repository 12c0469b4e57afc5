// Tells whether two locations are one, or one lies within another, however they are spelt.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

namespace bergy {

/// A location in the one form that all its spellings share: `file:///w/./t/` is `/w/t`, and `s3a://b/t/` is
/// `s3://b/t`. It is for comparing. What a table records, and what a FileIO is given, stays a literal string.
class Location {
 public:
  /// Holds nothing, and lies in nothing.
  Location() = default;
  /// By its spelling alone: a relative path stays relative, and the storage is not asked.
  explicit Location(std::string_view location);
  /// Where it really leads: a local path is made absolute, and its links are followed. Use this on both sides
  /// wherever the answer decides what is deleted or who may reach it.
  static Location real(std::string_view location);

  /// Whether `inner` is this, or lies below it.
  bool contains(const Location& inner) const;
  bool overlaps(const Location& other) const { return contains(other) || other.contains(*this); }
  bool overlaps_any(std::span<const Location> others) const;
  /// What follows this folder and its slash in `inner`; empty for the folder itself.
  std::optional<std::string> path_to(const Location& inner) const;
  /// Of a plain name in this folder.
  Location operator/(std::string_view name) const;

  const std::string& text() const { return text_; }
  /// `file` for a local path.
  std::string scheme() const;
  /// Such as a bucket; empty if there is none.
  std::string_view authority() const;
  /// What follows those two.
  std::string_view path() const;

  auto operator<=>(const Location&) const = default;

 private:
  std::string text_;
};

/// Gives Location::real of many files, and follows the links of each folder only once.
class RealLocations {
 public:
  Location of(const std::string& file);

 private:
  std::unordered_map<std::string, Location> folders_;
};

}  // namespace bergy

template <>
struct std::hash<bergy::Location> {
  size_t operator()(const bergy::Location& location) const { return hash<string>()(location.text()); }
};
