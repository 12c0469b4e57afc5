#include "adbc/connection.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "adbc/errors.h"
#include "base/formatted.h"
#include "base/text.h"
#include "sql/client/objects.h"

namespace bergy::adbc {
namespace {

constexpr std::string_view kCatalogName = "bergy.catalog";
constexpr std::string_view kDialect = "bergy.dialect";
constexpr std::string_view kThreads = "bergy.threads";
constexpr std::string_view kMemoryLimit = "bergy.memory_limit";

int64_t limit_from(const std::string& key, const std::string& value, int64_t most) {
  const std::optional<int64_t> number = parse_integer(value);
  if (!number || *number < 0 || *number > most)
    throw InvalidInputError(formatted("{} takes a whole number from 0 to {}, not '{}'", key, most, value));
  return *number;
}

}  // namespace

void Database::set_option(const std::string& key, const std::string& value) {
  if (catalog_) throw StateError(formatted("{} must be set before the database is initialised", key));
  if (key == kCatalogName) {
    name_ = value;
  } else if (key == kDialect) {
    limits_.dialect = sql::parse_dialect(value);
  } else if (key == kThreads) {
    limits_.threads = static_cast<int>(limit_from(key, value, INT_MAX));
  } else if (key == kMemoryLimit) {
    limits_.memory_limit = limit_from(key, value, INT64_MAX);
  } else if (key.starts_with("adbc.") || key == ADBC_OPTION_USERNAME || key == ADBC_OPTION_PASSWORD) {
    refuse_option(key);
  } else {
    properties_[key] = value;
  }
}

std::string Database::option(const std::string& key) const {
  if (key == kCatalogName && (catalog_ || name_)) return catalog_ ? catalog_->name() : *name_;
  if (key == kDialect) return std::string(sql::dialect_name(limits_.dialect));
  if (key == kThreads) return std::to_string(limits_.threads);
  if (key == kMemoryLimit) return std::to_string(limits_.memory_limit);
  throw_no_such_option(key);
}

void Database::open() {
  if (catalog_) throw StateError("the database is initialised already");
  catalog_ = open_catalog(sql::choose_catalog(name_, properties_, /*adopts_default=*/false));
}

const Catalog& Database::catalog() const {
  if (!catalog_) throw StateError("the database is not initialised");
  return *catalog_;
}

void Connection::set_option(const std::string& key, const std::string& value) {
  if (!client_) {
    early_options_.emplace_back(key, value);
  } else if (key == ADBC_CONNECTION_OPTION_AUTOCOMMIT) {
    const bool wanted = is_enabled(key, value);
    if (wanted && !autocommit_) end_transaction("COMMIT");
    session().set_autocommit(autocommit_ = wanted);
  } else if (key == ADBC_CONNECTION_OPTION_CURRENT_CATALOG) {
    run("USE " + to_sql({value, "default"}));
  } else if (key == ADBC_CONNECTION_OPTION_CURRENT_DB_SCHEMA) {
    run("USE " + to_sql(Namespace(value).levels));
  } else if (key == ADBC_CONNECTION_OPTION_ISOLATION_LEVEL || key == ADBC_CONNECTION_OPTION_READ_ONLY) {
    if (value != ADBC_OPTION_ISOLATION_LEVEL_DEFAULT && value != ADBC_OPTION_VALUE_DISABLED)
      throw UnsupportedError(formatted("{} takes only its default value", key));
  } else {
    refuse_option(key);
  }
}

std::string Connection::option(const std::string& key) {
  if (key == ADBC_CONNECTION_OPTION_AUTOCOMMIT)
    return autocommit_ ? ADBC_OPTION_VALUE_ENABLED : ADBC_OPTION_VALUE_DISABLED;
  if (key == ADBC_CONNECTION_OPTION_CURRENT_CATALOG) return sql::current_catalog_name(session());
  if (key == ADBC_CONNECTION_OPTION_CURRENT_DB_SCHEMA) return session().current_namespace();
  if (key == ADBC_CONNECTION_OPTION_ISOLATION_LEVEL) return ADBC_OPTION_ISOLATION_LEVEL_DEFAULT;
  if (key == ADBC_CONNECTION_OPTION_READ_ONLY) return ADBC_OPTION_VALUE_DISABLED;
  throw_no_such_option(key);
}

void Connection::open(const Database& database) {
  if (client_) throw StateError("the connection is initialised already");
  client_ = std::make_unique<sql::Client>(database.catalog(), database.limits());
  // The catalog's key sorts before the schema's, which it would undo.
  std::ranges::stable_sort(early_options_, {}, &std::pair<std::string, std::string>::first);
  for (const auto& [key, value] : std::exchange(early_options_, {})) set_option(key, value);
}

sql::Client& Connection::client() {
  if (!client_) throw StateError("the connection is not initialised");
  return *client_;
}

sql::RunningStatement::Report Connection::run(const std::string& text) {
  const auto statement = client().start(
      [text](sql::Session& session, sql::ResultHandler& handler) {
        return session.execute({.text = text, .dialect = sql::Dialect::kBergy}, handler);
      },
      {}, {});
  statement->finish({});
  return statement->report({});
}

void Connection::end_transaction(const std::string& statement) {
  if (autocommit_) throw StateError("there is no transaction to end while autocommit is on");
  run(statement);
}

sql::Name Connection::name_of(const TablePlace& place) {
  sql::Name name = place.schema.empty() ? sql::Name() : Namespace(place.schema).levels;
  if (!place.catalog.empty() && to_lower(place.catalog) != sql::current_catalog_name(session())) {
    if (std::ranges::count(sql::catalog_names(session()), to_lower(place.catalog)) == 0)
      throw NotFoundError(formatted("there is no catalog {}", place.catalog));
    name.insert(name.begin(), place.catalog);
  }
  name.push_back(place.table);
  return name;
}

std::string to_sql(const sql::Name& name) {
  std::vector<std::string> parts;
  for (const std::string& part : name) parts.push_back(sql::quote_name(part));
  return join(parts, ".");
}

bool is_enabled(const std::string& key, const std::string& value) {
  if (value != ADBC_OPTION_VALUE_ENABLED && value != ADBC_OPTION_VALUE_DISABLED)
    throw InvalidInputError(formatted("{} is true or false, not '{}'", key, value));
  return value == ADBC_OPTION_VALUE_ENABLED;
}

}  // namespace bergy::adbc
