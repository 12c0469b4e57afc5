// Tells from a catalog's options what kind it is, and where.
#pragma once

#include <cstdint>
#include <string>

#include "bergy/definitions.h"

namespace bergy::catalog {

enum class CatalogKind : uint8_t { kSql, kDirectory, kRest, kGlue, kHive };

/// The options as properties alone.
struct Description {
  explicit Description(const CatalogOptions& options);

  /// Throws UnsupportedError for a type that bergy does not have.
  CatalogKind kind() const;
  std::string absolute_warehouse() const;

  std::string name;
  Properties properties;
  std::string uri;
  std::string warehouse;
};

bool is_postgres(const std::string& uri);

}  // namespace bergy::catalog
