// Reads the pointers of several tables at once, so that they are seen consistently.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "bergy/identifier.h"

namespace bergy::table {

/// Where the pointers of a catalog's tables stood at one time.
struct Moment {
  int64_t time_ms = 0;
  std::map<Identifier, std::string> metadata_locations;
  bool has_every_table = false;
};

class Moments {
 public:
  virtual ~Moments() = default;

  /// It has at least the tables whose last name, in lower case, is among `names`, and all of them if one of
  /// those is a view or no names are given.
  virtual Moment moment(std::span<const std::string> names) = 0;
};

}  // namespace bergy::table
