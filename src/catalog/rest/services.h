// Recognises the hosted REST catalogs, and knows the settings that each of them needs.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bergy/snapshot.h"

namespace bergy::catalog::rest {

struct Service {
  /// The value of the property `rest.service` that names it where its address does not.
  std::string_view key;
  std::string_view name;
  /// A `*` at the start stands for anything, and one in the middle for a region.
  std::vector<std::string_view> hosts;
  /// Of the catalog, for a `uri` that has only a host.
  std::string_view path;
  /// What it needs, unless the user sets otherwise. `{region}` and `{origin}` come from its address.
  Properties defaults;
  /// The routes that it neither serves nor says so of.
  std::vector<std::string_view> missing_routes;
  /// It signs requests to S3, but only for a client that asks for that.
  bool signs_on_request = false;
  /// It refuses or forgets the statistics of a snapshot that does not exist.
  bool checks_statistics = false;
  /// It has views although it may list no endpoints.
  bool has_views = false;
  /// A table has no ref but `main`, and every snapshot that is added becomes the current one.
  bool has_only_main = false;
  /// A commit may have only one update of each kind.
  bool takes_updates_once = false;
};

/// Never fails for a server that it does not know, whose `key` is empty. Throws InvalidInputError for a
/// `rest.service` that is none.
const Service& service_of(const Properties& properties);
/// For messages, such as "Amazon S3 Tables" or "the REST catalog".
std::string service_name(const Properties& properties);

/// Whether an S3 Tables ARN stands in the place of a URL: as `uri`, or as `warehouse` with no `uri`.
bool names_table_bucket(const Properties& properties);
/// The user's properties, with a whole `uri` and what its service needs. Throws InvalidInputError.
Properties with_service_defaults(Properties properties);

}  // namespace bergy::catalog::rest
