#include "base/files/paths.h"

#include <algorithm>
#include <filesystem>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/error.h"

namespace bergy {
namespace {

bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_scheme_character(char c) { return is_letter(c) || (c >= '0' && c <= '9') || c == '+' || c == '-'; }

}  // namespace

std::string scheme_of(std::string_view location) {
  const size_t end = location.find(":/");
  if (end == std::string_view::npos || !is_letter(location.front())) return "";
  const std::string_view scheme = location.substr(0, end);
  return std::ranges::all_of(scheme, is_scheme_character) ? to_lower(scheme) : "";
}

bool is_local(std::string_view location) {
  const std::string scheme = scheme_of(location);
  return scheme.empty() || scheme == "file";
}

std::string local_path(std::string_view location) {
  if (location.find('\0') != std::string_view::npos) {
    throw InvalidInputError("a location cannot hold a NUL character");
  }
  const std::string scheme = scheme_of(location);
  if (scheme.empty()) return std::string(location);
  if (scheme != "file") {
    throw UnsupportedError(formatted("cannot use {}: bergy has no storage for {}", location, scheme));
  }
  location.remove_prefix(scheme.size() + 1);
  if (location.starts_with("//localhost/")) return std::string(location.substr(location.find('/', 2)));
  // PyIceberg writes `file://relative/path`, and reads it as that relative path.
  if (location.starts_with("//")) location.remove_prefix(2);
  return std::string(location);
}

std::string absolute_location(std::string_view location) {
  if (!is_local(location)) return std::string(without_trailing_slashes(location));
  const std::string path = local_path(location);
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path.empty() ? "." : path, error);
  if (error) throw IoError(formatted("cannot resolve {}: {}", location, error.message()));
  return std::string(without_trailing_slashes(absolute.lexically_normal().native()));
}

ObjectPath object_path(std::string_view location) {
  ObjectPath path{.scheme = scheme_of(location)};
  std::string_view rest = location.substr(std::min(path.scheme.size() + 1, location.size()));
  if (!rest.starts_with("//") || rest.size() == 2 || rest[2] == '/' || rest.find('\0') != std::string::npos) {
    throw InvalidInputError(formatted("{} is not of the form {}://bucket/key", location, path.scheme));
  }
  rest.remove_prefix(2);
  const size_t slash = rest.find('/');
  path.authority = rest.substr(0, slash);
  if (slash != std::string_view::npos) path.key = rest.substr(slash + 1);
  return path;
}

std::string_view without_trailing_slashes(std::string_view location) {
  while (location.size() > 1 && location.ends_with('/')) location.remove_suffix(1);
  return location;
}

std::string_view parent_of(std::string_view location) {
  const size_t slash = location.rfind('/');
  if (slash == std::string_view::npos || location.size() == 1) return {};
  return location.substr(0, std::max<size_t>(slash, 1));
}

std::string_view file_name_of(std::string_view location) { return location.substr(location.rfind('/') + 1); }

}  // namespace bergy
