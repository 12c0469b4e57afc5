// Talks Thrift to a Hive metastore, and holds its lock on a table during a commit.
#pragma once

#include <hms/Metastore.h>

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "bergy/identifier.h"
#include "bergy/snapshot.h"
#include "catalog/hive/hive_settings.h"

namespace bergy::catalog {

/// Connections to a Hive metastore. Safe to share between threads.
class HiveClient {
 public:
  using Call = std::function<void(hms::MetastoreClient&)>;

  /// `uris` is `thrift://HOST:PORT`, or several with commas, which are tried in order.
  HiveClient(const std::string& uris, const Properties& properties);

  const std::string& user() const { return user_.name; }

  /// One attempt. Throws NotFoundError, AlreadyExistsError, InvalidInputError, TransientError if it cannot
  /// connect, and LostReplyError if the call may have been carried out.
  void call(const Call& work);
  /// For a call that may be repeated. It also throws AccessDeniedError.
  void ask(const Call& work);

 private:
  using Connection = std::unique_ptr<hms::MetastoreClient>;
  Connection connect();
  void announce_user(hms::MetastoreClient& hive) const;

  std::string name_;
  HiveUser user_;
  std::vector<std::pair<std::string, int>> servers_;
  std::mutex mutex_;
  std::vector<Connection> idle_;
};

/// The exclusive lock on a table that Java and PyIceberg also take around a commit.
class HiveLock {
 public:
  /// Waits for up to `iceberg.hive.lock-timeout-ms`. Throws ConflictError after that.
  HiveLock(HiveClient& client, Identifier table, const Properties& properties);
  HiveLock(const HiveLock&) = delete;
  HiveLock& operator=(const HiveLock&) = delete;
  ~HiveLock() { release(); }

  /// Throws StaleBaseError if the metastore has taken the lock away.
  void confirm();
  /// Throws CommitUnknownError unless the lock is still ours, since a writer who got in may undo the swap.
  /// It first waits for that writer, so that the table then shows what became of the swap.
  void confirm_after_swap();

 private:
  void acquire();
  bool find_own_request();
  /// `may_have_request`: the metastore may know of a request whose id we never got.
  void release(bool may_have_request = false) noexcept;

  HiveClient& client_;
  Identifier table_;
  std::string agent_;
  int64_t timeout_ms_;
  std::optional<hms::LockId> id_;
};

}  // namespace bergy::catalog
