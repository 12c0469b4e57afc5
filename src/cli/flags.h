// What several commands take. Every function throws UsageError, naming the flag.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/units.h"
#include "bergy/definitions.h"
#include "bergy/engine/catalog_set.h"

namespace bergy::cli {

struct CatalogFlags {
  std::string warehouse;
  /// A name, a URI, or one of each.
  std::vector<std::string> catalog;
  /// `KEY=VALUE`, or `NAME:KEY=VALUE` for an attached catalog.
  std::vector<std::string> properties;
};

/// A name that the configuration has means that catalog; any other must be in the SQL database.
CatalogOptions catalog_options(const CatalogFlags& flags);

/// The configured ones, and those of `--attach`.
CatalogOpeners other_catalogs(const CatalogFlags& flags, const std::vector<std::string>& attachments);

int64_t parse_memory_limit(std::string_view text);

/// Splits `name=value` at the first `=`.
std::pair<std::string, std::string> parse_pair(std::string_view flag, std::string_view text);
/// The same for a flag that is repeated, where no name may be.
Properties parse_pairs(std::string_view flag, const std::vector<std::string>& texts);

/// The items of a flag that is repeated or has commas, but not those within brackets or quotes.
std::vector<std::string> split_list(const std::vector<std::string>& texts);

Type parse_type_flag(std::string_view text);
Identifier parse_table_name(const std::string& text);

}  // namespace bergy::cli
