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
#include "catalog/sql/database.h"
#include "server/access/crypto.h"

namespace bergy::server {
namespace {

constexpr std::array kAccountTables{
    "CREATE TABLE IF NOT EXISTS bergy_clients (catalog_name VARCHAR(255) NOT NULL, client_id VARCHAR(255) "
    "NOT NULL, "
    "secret_hash VARCHAR(255) NOT NULL, PRIMARY KEY (catalog_name, client_id))",
    "CREATE TABLE IF NOT EXISTS bergy_grants (catalog_name VARCHAR(255) NOT NULL, principal VARCHAR(255) NOT "
    "NULL, "
    "namespace VARCHAR(255) NOT NULL, access VARCHAR(16) NOT NULL, PRIMARY KEY (catalog_name, principal, "
    "namespace))",
    "CREATE TABLE IF NOT EXISTS bergy_keys (catalog_name VARCHAR(255) NOT NULL PRIMARY KEY, signing_key "
    "VARCHAR(255) NOT NULL)",
    "CREATE TABLE IF NOT EXISTS bergy_roles (catalog_name VARCHAR(255) NOT NULL, role_name VARCHAR(255) NOT "
    "NULL, "
    "PRIMARY KEY (catalog_name, role_name))",
    "CREATE TABLE IF NOT EXISTS bergy_role_members (catalog_name VARCHAR(255) NOT NULL, principal "
    "VARCHAR(255) NOT "
    "NULL, role_name VARCHAR(255) NOT NULL, PRIMARY KEY (catalog_name, principal, role_name))",
    // Apart from the others, since a replica of an older version would take such a row for one on the
    // namespace.
    "CREATE TABLE IF NOT EXISTS bergy_table_grants (catalog_name VARCHAR(255) NOT NULL, principal "
    "VARCHAR(255) NOT "
    "NULL, namespace VARCHAR(255) NOT NULL, access VARCHAR(16) NOT NULL, object_name VARCHAR(255) NOT NULL, "
    "object_id VARCHAR(1000) NOT NULL, PRIMARY KEY (catalog_name, principal, namespace, object_name, "
    "object_id))"};

constexpr size_t kSecretBytes = 32;

void require_plain_name(const std::string& name, std::string_view kind) {
  const auto is_plain = [](unsigned char c) {
    return c < 0x80 && (std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '@');
  };
  if (name.empty() || name.size() > 100 || !std::ranges::all_of(name, is_plain))
    throw InvalidInputError(formatted("a {}'s name has up to 100 letters, digits and -_.@", kind));
}

/// A condition that adds the principals to the parameters. With none, it holds for all.
std::string is_one_of(const std::vector<std::string>& principals, catalog::Database::Row& parameters) {
  parameters.insert(parameters.end(), principals.begin(), principals.end());
  const std::vector<std::string> marks(principals.size(), "?");
  return principals.empty() ? "1 = 1" : formatted("principal IN ({})", join(marks, ", "));
}

}  // namespace

Accounts::Accounts(std::shared_ptr<catalog::Database> database, std::string catalog_name)
    : database_(std::move(database)), catalog_(std::move(catalog_name)) {
  if (!database_->columns_of("bergy_table_grants").empty()) return;
  transact([&] {
    for (const char* statement : kAccountTables) database_->execute(statement, {});
  });
}

void Accounts::transact(const std::function<void()>& work) {
  database_->transact(work, catalog::Database::Exclusion::kAllWriters);
}

/// A secret is 256 random bits, so a slow or salted hash would add nothing.
std::string Accounts::hash_of(std::string_view secret) { return "sha256:" + sha256_text(secret); }

std::string Accounts::add_client(const std::string& id, bool replace) {
  require_plain_name(id, "client");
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
    remove_grants_of(id);
    database_->execute("DELETE FROM bergy_role_members WHERE catalog_name = ? AND principal = ?",
                       {catalog_, id});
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

bool Accounts::has_role(const std::string& role) const {
  return !database_
              ->query("SELECT 1 FROM bergy_roles WHERE catalog_name = ? AND role_name = ?", {catalog_, role})
              .empty();
}

void Accounts::require_principal(const std::string& principal) const {
  constexpr size_t kLongestPrincipal = 255;
  if (principal.empty() || principal.ends_with(':') || principal.size() > kLongestPrincipal ||
      principal.find('\0') != std::string::npos || !is_valid_utf8(principal))
    throw InvalidInputError(
        "give a client, oidc:USER, group:GROUP or role:ROLE, in 255 bytes of UTF-8 at most");
  if (principal.starts_with(kOidcPrefix) || principal.starts_with(kGroupPrefix)) return;
  if (principal.starts_with(kRolePrefix)) {
    const std::string role = principal.substr(kRolePrefix.size());
    if (!has_role(role)) throw NotFoundError(formatted("there is no role {}; add it first", role));
  } else if (!secret_hash_of(principal)) {
    throw NotFoundError(formatted(
        "there is no client {0}; add it first, or write oidc:{0}, group:{0} or role:{0}", principal));
  }
}

void Accounts::remove_grants_of(const std::string& principal) {
  for (const char* table : {"bergy_grants", "bergy_table_grants"})
    database_->execute(formatted("DELETE FROM {} WHERE catalog_name = ? AND principal = ?", table),
                       {catalog_, principal});
}

void Accounts::add_role(const std::string& role) {
  require_plain_name(role, "role");
  transact([&] {
    if (has_role(role)) throw AlreadyExistsError(formatted("the role {} already exists", role));
    database_->execute("INSERT INTO bergy_roles VALUES (?, ?)", {catalog_, role});
  });
}

void Accounts::remove_role(const std::string& role) {
  transact([&] {
    if (database_->execute("DELETE FROM bergy_roles WHERE catalog_name = ? AND role_name = ?",
                           {catalog_, role}) == 0)
      throw NotFoundError(formatted("there is no role {}", role));
    remove_grants_of(std::string(kRolePrefix) + role);
    database_->execute("DELETE FROM bergy_role_members WHERE catalog_name = ? AND role_name = ?",
                       {catalog_, role});
  });
}

void Accounts::add_member(const std::string& role, const std::string& member) {
  if (member.starts_with(kRolePrefix)) throw InvalidInputError("a role cannot be a member of a role");
  transact([&] {
    require_principal(std::string(kRolePrefix) + role);
    require_principal(member);
    database_->execute("INSERT INTO bergy_role_members VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                       {catalog_, member, role});
  });
}

void Accounts::remove_member(const std::string& role, const std::string& member) {
  transact([&] {
    if (database_->execute(
            "DELETE FROM bergy_role_members WHERE catalog_name = ? AND principal = ? AND role_name = ?",
            {catalog_, member, role}) == 0)
      throw NotFoundError(formatted("{} is no member of the role {}", member, role));
  });
}

std::map<std::string, std::vector<std::string>> Accounts::roles() const {
  std::map<std::string, std::vector<std::string>> roles;
  for (const std::string& role :
       database_->first_column("SELECT role_name FROM bergy_roles WHERE catalog_name = ?", {catalog_}))
    roles[role];
  for (const auto& row : database_->query(
           "SELECT role_name, principal FROM bergy_role_members WHERE catalog_name = ? ORDER BY 2",
           {catalog_}))
    roles[*row[0]].push_back(*row[1]);
  return roles;
}

std::vector<std::string> Accounts::roles_of(const std::vector<std::string>& principals) const {
  catalog::Database::Row parameters{catalog_};
  const std::string condition = is_one_of(principals, parameters);
  return database_->first_column(
      formatted("SELECT DISTINCT role_name FROM bergy_role_members WHERE catalog_name = ? AND {} ORDER BY 1",
                condition),
      parameters);
}

void Accounts::grant(const Grant& grant) {
  if (grant.is_on_object()) catalog::check_name(Identifier(grant.scope, grant.object));
  if (!grant.scope.levels.empty()) catalog::check_name(grant.scope);
  transact([&] {
    require_principal(grant.principal);
    catalog::Database::Row row{catalog_, grant.principal, grant.scope.to_string()};
    if (!grant.is_on_object()) {
      database_->execute(
          "DELETE FROM bergy_grants WHERE catalog_name = ? AND principal = ? AND namespace = ?", row);
      row.emplace_back(to_string(grant.right));
      database_->execute("INSERT INTO bergy_grants VALUES (?, ?, ?, ?)", row);
      return;
    }
    database_->execute(
        "DELETE FROM bergy_table_grants WHERE catalog_name = ? AND principal = ? AND namespace = ? AND "
        "((object_id = '' AND object_name = ?) OR (object_id <> '' AND object_id = ?))",
        {row[0], row[1], row[2], grant.object, grant.object_id});
    database_->execute(
        "INSERT INTO bergy_table_grants VALUES (?, ?, ?, ?, ?, ?)",
        {row[0], row[1], row[2], std::string(to_string(grant.right)), grant.object, grant.object_id});
  });
}

bool Accounts::revoke(const Grant& grant) {
  catalog::Database::Row row{catalog_, grant.principal, grant.scope.to_string()};
  std::string statement =
      formatted("DELETE FROM {} WHERE catalog_name = ? AND principal = ? AND namespace = ?",
                grant.is_on_object() ? "bergy_table_grants" : "bergy_grants");
  if (grant.is_on_object()) {
    statement += grant.object_id.empty() ? " AND object_name = ?" : " AND object_id = ?";
    row.emplace_back(grant.object_id.empty() ? grant.object : grant.object_id);
  }
  bool was_there = false;
  transact([&] { was_there = database_->execute(statement, row) > 0; });
  return was_there;
}

void Accounts::settle(const Identifier& name, const std::string& object_id) {
  transact([&] {
    // One who has a grant on it already, from under an earlier name, is left with the later grant.
    database_->execute(
        "DELETE FROM bergy_table_grants WHERE catalog_name = ? AND namespace = ? AND object_id = ? AND "
        "principal IN "
        "(SELECT principal FROM bergy_table_grants WHERE catalog_name = ? AND namespace = ? AND object_name "
        "= ? AND "
        "object_id = '')",
        {catalog_, name.parent.to_string(), object_id, catalog_, name.parent.to_string(), name.name});
    database_->execute(
        "UPDATE bergy_table_grants SET object_id = ? WHERE catalog_name = ? AND namespace = ? AND "
        "object_name = ? AND "
        "object_id = ''",
        {object_id, catalog_, name.parent.to_string(), name.name});
  });
}

bool Accounts::has_waiting_grants(const Identifier& name) const {
  return !database_
              ->query(
                  "SELECT 1 FROM bergy_table_grants WHERE catalog_name = ? AND namespace = ? AND object_name "
                  "= ? "
                  "AND object_id = ''",
                  {catalog_, name.parent.to_string(), name.name})
              .empty();
}

std::vector<Grant> Accounts::grants(const std::vector<std::string>& principals) const {
  catalog::Database::Row once{catalog_};
  const std::string condition = is_one_of(principals, once);
  catalog::Database::Row twice = once;
  twice.insert(twice.end(), once.begin(), once.end());
  std::vector<Grant> grants;
  for (const auto& row : database_->query(
           formatted(
               "SELECT principal, namespace, access, '', '' FROM bergy_grants WHERE catalog_name = ? AND {0} "
               "UNION ALL SELECT principal, namespace, access, object_name, object_id FROM "
               "bergy_table_grants "
               "WHERE catalog_name = ? AND {0} ORDER BY 1, 2, 4",
               condition),
           twice))
    grants.push_back({*row[0], Namespace(split(*row[1], '.')), parse_right(*row[2]), *row[3], *row[4]});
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
