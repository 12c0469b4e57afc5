// Takes locations apart. To compare them, see location.h.
#pragma once

#include <string>
#include <string_view>

namespace bergy {

/// Such as `s3a`, in lower case; empty for a plain path.
std::string scheme_of(std::string_view location);
bool is_local(std::string_view location);
/// The path of `/x`, `file:/x` or `file:///x`. Throws UnsupportedError for another scheme.
std::string local_path(std::string_view location);

/// A local location as a plain absolute path, which every engine can open; any other as it is. No slash at
/// the end.
std::string absolute_location(std::string_view location);

/// `scheme://authority/key`, in parts. Nothing in them is decoded.
struct ObjectPath {
  std::string scheme;
  std::string authority;
  std::string key;
};
/// Throws InvalidInputError if there is no authority.
ObjectPath object_path(std::string_view location);

std::string_view without_trailing_slashes(std::string_view location);
/// Empty if the location has no slash.
std::string_view parent_of(std::string_view location);
std::string_view file_name_of(std::string_view location);

}  // namespace bergy
