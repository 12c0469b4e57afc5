#include "base/files/location.h"

#include <algorithm>
#include <filesystem>

#include "base/files/paths.h"
#include "base/formatted.h"

namespace bergy {

Location::Location(std::string_view location) {
  if (is_local(location)) {
    text_ = without_trailing_slashes(std::filesystem::path(local_path(location)).lexically_normal().native());
    return;
  }
  const std::string scheme = scheme_of(location);
  text_ = formatted("{}:{}", scheme == "s3a" || scheme == "s3n" ? "s3" : scheme,
                    without_trailing_slashes(location.substr(scheme.size() + 1)));
}

Location Location::real(std::string_view location) {
  if (!is_local(location)) return Location(location);
  const std::string path = absolute_location(location);
  std::error_code error;
  const std::filesystem::path followed = std::filesystem::weakly_canonical(path, error);
  Location result;
  result.text_ = error ? path : followed.native();
  return result;
}

bool Location::contains(const Location& inner) const {
  return !text_.empty() && inner.text_.starts_with(text_) &&
         (inner.text_.size() == text_.size() || text_.ends_with('/') || inner.text_[text_.size()] == '/');
}

bool Location::overlaps_any(std::span<const Location> others) const {
  return std::ranges::any_of(others, [&](const Location& other) { return overlaps(other); });
}

std::optional<std::string> Location::path_to(const Location& inner) const {
  if (!contains(inner)) return std::nullopt;
  return inner.text_.substr(text_.size() + (inner == *this || text_.ends_with('/') ? 0 : 1));
}

Location Location::operator/(std::string_view name) const {
  Location child = *this;
  if (!text_.ends_with('/')) child.text_ += '/';
  child.text_ += name;
  return child;
}

std::string Location::scheme() const { return is_local(text_) ? "file" : scheme_of(text_); }

std::string_view Location::authority() const {
  const std::string_view rest = std::string_view(text_).substr(text_.find(':') + 1);
  return is_local(text_) || !rest.starts_with("//") ? "" : rest.substr(2, rest.find('/', 2) - 2);
}

std::string_view Location::path() const {
  if (is_local(text_)) return text_;
  const std::string_view rest = std::string_view(text_).substr(text_.find(':') + 1);
  return rest.starts_with("//") ? rest.substr(2 + authority().size()) : rest;
}

Location RealLocations::of(const std::string& file) {
  if (!is_local(file)) return Location(file);
  const std::string path = local_path(file);
  std::error_code ignored;
  if (std::filesystem::is_symlink(path, ignored)) return Location::real(file);
  const auto [folder, is_new] = folders_.try_emplace(std::string(parent_of(path)));
  if (is_new) folder->second = Location::real(folder->first);
  return folder->second / file_name_of(path);
}

}  // namespace bergy
