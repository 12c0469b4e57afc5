#include "server/admin/administration.h"

#include "bergy/storage/stores.h"
#include "catalog/description.h"
#include "catalog/metastore/metastores.h"
#include "catalog/open.h"
#include "catalog/rest/connection.h"
#include "server/admin/access_json.h"
#include "server/admin/stored_access.h"

namespace bergy::server {
namespace {

class DatabaseAdministration final : public Administration {
 public:
  explicit DatabaseAdministration(const catalog::SqlCatalogParts& parts)
      : accounts_(parts.database, parts.name),
        pointers_(catalog::make_sql_metastore(parts.database, parts.name)),
        catalog_(catalog::open(parts, make_file_io(parts.properties))),
        ids_(*catalog_, *pointers_),
        stored_(accounts_, *pointers_, ids_) {}

  AccessResult apply(const AccessChange& change) override { return stored_.apply(change); }
  AccessList list() override { return stored_.list(); }

 private:
  Accounts accounts_;
  std::unique_ptr<Metastore> pointers_;
  std::shared_ptr<table::Catalog> catalog_;
  ObjectIds ids_;
  StoredAccess stored_;
};

class RemoteAdministration final : public Administration {
 public:
  explicit RemoteAdministration(const Properties& properties)
      : server_(properties), url_(server_.resolve(std::string(kAccessPath.substr(1)))) {
    if (!server_.serves("POST", catalog::rest::kUndropRoute))
      throw UnsupportedError(
          "that REST catalog is not `bergy serve` of version 0.2 or later, so bergy cannot manage its "
          "access");
  }

  /// It is sent once: a second `add-client` would find the first, whose secret no one has seen.
  AccessResult apply(const AccessChange& change) override {
    AccessResult result;
    server_.send({.method = "POST", .body = to_json(change), .url = url_}, [&](Json reply) {
      result = {string_or_empty(reply, "credential"), string_or_empty(reply, "warning")};
    });
    return result;
  }

  AccessList list() override {
    AccessList list;
    server_.ask({.method = "GET", .url = url_}, [&](Json reply) { list = access_list_from_json(reply); });
    return list;
  }

 private:
  catalog::rest::Connection server_;
  std::string url_;
};

}  // namespace

std::unique_ptr<Administration> Administration::open(const CatalogOptions& options) {
  const catalog::Description described(options);
  if (described.kind() == catalog::CatalogKind::kRest)
    return std::make_unique<RemoteAdministration>(described.properties);
  return std::make_unique<DatabaseAdministration>(catalog::sql_catalog_parts(options));
}

}  // namespace bergy::server
