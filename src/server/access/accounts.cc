#include "server/access/accounts.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/text.h"
#include "bergy/error.h"
#include "catalog/names.h"
#include "catalog/open.h"
#include "server/access/crypto.h"

namespace bergy::server {
namespace {

constexpr std::array<std::string_view, 3> kRightNames{"read", "write", "admin"};

constexpr std::array kAccountTables{
    "CREATE TABLE IF NOT EXISTS bergy_clients (catalog_name VARCHAR(255) NOT NULL, client_id VARCHAR(255) "
    "NOT NULL, "
    "secret_hash VARCHAR(255) NOT NULL, PRIMARY KEY (catalog_name, client_id))",
    "CREATE TABLE IF NOT EXISTS bergy_grants (catalog_name VARCHAR(255) NOT NULL, principal VARCHAR(255) NOT "
    "NULL, "
    "namespace VARCHAR(255) NOT NULL, access VARCHAR(16) NOT NULL, PRIMARY KEY (catalog_name, principal, "
    "namespace))",
    "CREATE TABLE IF NOT EXISTS bergy_keys (catalog_name VARCHAR(255) NOT NULL PRIMARY KEY, signing_key "
    "VARCHAR(255) NOT NULL)"};

constexpr size_t kSecretBytes = 32;

}  // namespace

std::string_view to_string(Right right) { return kRightNames.at(static_cast<size_t>(right)); }

Right parse_right(std::string_view text) {
  const auto* found = std::ranges::find(kRightNames, text);
  if (found == kRightNames.end())
    throw InvalidInputError(formatted("a grant is read, write or admin, not '{}'", text));
  return static_cast<Right>(found - kRightNames.begin());
}

Accounts::Accounts(std::shared_ptr<catalog::Database> database, std::string catalog_name)
    : database_(std::move(database)), catalog_(std::move(catalog_name)) {
  if (!database_->columns_of("bergy_keys").empty()) return;
  transact([&] {
    for (const char* statement : kAccountTables) database_->execute(statement, {});
  });
}

Accounts Accounts::of(const CatalogOptions& options) {
  const catalog::SqlCatalogParts parts = catalog::sql_catalog_parts(options);
  return {parts.database, parts.name};
}

void Accounts::transact(const std::function<void()>& work) {
  database_->transact(work, catalog::Database::Exclusion::kAllWriters);
}

/// A secret is 256 random bits, so a slow or salted hash would add nothing.
std::string Accounts::hash_of(std::string_view secret) { return "sha256:" + sha256_text(secret); }

std::string Accounts::add_client(const std::string& id, bool replace) {
  const auto is_plain = [](unsigned char c) {
    return c < 0x80 && (std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '@');
  };
  if (id.empty() || id.size() > 100 || !std::ranges::all_of(id, is_plain))
    throw InvalidInputError("a client's name has up to 100 letters, digits and -_.@");
  std::string secret = to_hex(random_bytes(kSecretBytes));
  transact([&] {
    if (!replace && secret_hash_of(id))
      throw AlreadyExistsError(formatted("the client {} already exists", id));
    database_->keep_private();
    database_->execute("DELETE FROM bergy_clients WHERE catalog_name = ? AND client_id = ?", {catalog_, id});
    database_->execute("INSERT INTO bergy_clients VALUES (?, ?, ?)", {catalog_, id, hash_of(secret)});
  });
  return secret;
}

void Accounts::remove_client(const std::string& id) {
  transact([&] {
    if (database_->execute("DELETE FROM bergy_clients WHERE catalog_name = ? AND client_id = ?",
                           {catalog_, id}) == 0)
      throw NotFoundError(formatted("there is no client {}", id));
    database_->execute("DELETE FROM bergy_grants WHERE catalog_name = ? AND principal = ?", {catalog_, id});
  });
}

std::vector<std::string> Accounts::clients() const {
  return database_->first_column("SELECT client_id FROM bergy_clients WHERE catalog_name = ? ORDER BY 1",
                                 {catalog_});
}

std::optional<std::string> Accounts::secret_hash_of(const std::string& id) const {
  const auto rows = database_->query(
      "SELECT secret_hash FROM bergy_clients WHERE catalog_name = ? AND client_id = ?", {catalog_, id});
  return rows.empty() ? std::nullopt : rows[0][0];
}

void Accounts::grant(const Grant& grant) {
  if (!grant.scope.levels.empty()) catalog::check_name(grant.scope);
  transact([&] {
    if (!grant.principal.starts_with(kOidcPrefix) && !secret_hash_of(grant.principal))
      throw NotFoundError(
          formatted("there is no client {0}; add it first, or write oidc:{0}", grant.principal));
    catalog::Database::Row row{catalog_, grant.principal, grant.scope.to_string()};
    database_->execute("DELETE FROM bergy_grants WHERE catalog_name = ? AND principal = ? AND namespace = ?",
                       row);
    row.emplace_back(to_string(grant.right));
    database_->execute("INSERT INTO bergy_grants VALUES (?, ?, ?, ?)", row);
  });
}

void Accounts::revoke(const std::string& principal, const Namespace& scope) {
  transact([&] {
    if (database_->execute(
            "DELETE FROM bergy_grants WHERE catalog_name = ? AND principal = ? AND namespace = ?",
            {catalog_, principal, scope.to_string()}) == 0) {
      throw NotFoundError(formatted("{} has no grant on exactly that namespace", principal));
    }
  });
}

std::vector<Grant> Accounts::grants(const std::optional<std::string>& principal) const {
  const std::string all = "SELECT principal, namespace, access FROM bergy_grants WHERE catalog_name = ?";
  std::vector<Grant> grants;
  for (const auto& row : principal ? database_->query(all + " AND principal = ?", {catalog_, principal})
                                   : database_->query(all + " ORDER BY 1, 2", {catalog_})) {
    grants.push_back({*row[0], Namespace(split(*row[1], '.')), parse_right(*row[2])});
  }
  return grants;
}

std::string Accounts::signing_key() {
  std::string key;
  transact([&] {
    const auto rows =
        database_->query("SELECT signing_key FROM bergy_keys WHERE catalog_name = ?", {catalog_});
    key = rows.empty() ? to_base64url(random_bytes(kSecretBytes)) : *rows[0][0];
    if (!rows.empty()) return;
    database_->keep_private();
    database_->execute("INSERT INTO bergy_keys VALUES (?, ?)", {catalog_, key});
  });
  return key;
}

}  // namespace bergy::server
