// A session as a driver uses it: statements run on a thread of their own, and their rows are pulled.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "bergy/definitions.h"
#include "sql/client/running_statement.h"

namespace bergy::sql {

/// The configured catalog of that name, with `properties` over its own. With no name, the properties may say
/// where it is; otherwise it is the default of bergy's configuration, and failing that `./warehouse`.
/// With `adopts_default`, a catalog that PyIceberg's configuration calls `default` comes before that last.
CatalogOptions choose_catalog(const std::optional<std::string>& name, const Properties& properties,
                              bool adopts_default);

/// One thread at a time, except for `cancel`.
class Client {
 public:
  /// The session also has the configured catalogs, unless `options` has others of their names.
  Client(const Catalog& catalog, SessionOptions options);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { close(); }

  /// First lets the last statement end, which holds in memory those of its rows that are still wanted.
  /// Throws InvalidInputError after `close`.
  Session& session(const Interrupted& interrupted);

  /// The inputs last as long as the work.
  std::shared_ptr<RunningStatement> start(RunningStatement::Work work, std::map<std::string, Input> inputs,
                                          const Interrupted& interrupted);

  /// Without waiting for the last statement's rows to be taken.
  Dialect dialect() const { return session_ ? session_->dialect() : Dialect::kBergy; }

  /// False if no statement is running.
  bool cancel();
  /// Stops a query whose rows are still streaming, and rolls back an open transaction.
  void close();

 private:
  std::unique_ptr<Session> session_;
  /// Guards `last_` against `cancel`.
  std::mutex mutex_;
  std::shared_ptr<RunningStatement> last_;
};

}  // namespace bergy::sql
