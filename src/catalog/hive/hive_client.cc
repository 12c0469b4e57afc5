#include "catalog/hive/hive_client.h"

#include <thrift/TApplicationException.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>
#include <unistd.h>

#include <array>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/runtime/backoff.h"
#include "base/runtime/cancellation.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "catalog/hive/hive_refusals.h"
#include "catalog/metastore/uncertain.h"
#include "table/commit/updates/requirement.h"

namespace bergy::catalog {

namespace thrift = apache::thrift;

namespace {

class CancellableSocket final : public thrift::transport::TSocket {
 public:
  using TSocket::TSocket;

  /// The call has left by now, so a cancellation must count as a lost reply.
  uint32_t read(uint8_t* buffer, uint32_t size) override {
    using thrift::transport::TTransportException;
    try {
      if (isOpen() && !await_readable(getSocketFD(), patience))
        throw TTransportException(TTransportException::TIMED_OUT, "it timed out");
    } catch (const CancelledError& error) {
      throw TTransportException(TTransportException::INTERRUPTED, error.what());
    }
    return TSocket::read(buffer, size);
  }

  std::chrono::seconds patience = kStallTimeout;
};

/// Remembers the name of the last call, for messages, and sets how long its reply may take.
class NamingProtocol final : public thrift::protocol::TBinaryProtocol {
 public:
  explicit NamingProtocol(const std::shared_ptr<CancellableSocket>& socket)
      : thrift::protocol::TBinaryProtocol(std::make_shared<thrift::transport::TBufferedTransport>(socket),
                                          /*string_limit=*/64 << 20, /*container_limit=*/10'000'000,
                                          /*strict_read=*/true, /*strict_write=*/true),
        socket_(socket) {}

  static std::string last_call(hms::MetastoreClient& hive) {
    return dynamic_cast<NamingProtocol&>(*hive.getOutputProtocol()).last_call_;
  }

  uint32_t writeMessageBegin_virt(const std::string& name, thrift::protocol::TMessageType type,
                                  int32_t sequence) override {
    last_call_ = name;
    // The metastore tries a change for 20 seconds before it says why its database refuses it.
    socket_->patience = name.starts_with("alter_table") ? 3 * kStallTimeout : kStallTimeout;
    return writeMessageBegin(name, type, sequence);
  }

 private:
  std::shared_ptr<CancellableSocket> socket_;
  std::string last_call_;
};

bool is_unknown_call(const thrift::TException& error) {
  const auto* refusal = dynamic_cast<const thrift::TApplicationException*>(&error);
  return refusal != nullptr && refusal->getType() == thrift::TApplicationException::UNKNOWN_METHOD;
}

}  // namespace

HiveClient::HiveClient(const std::string& uris, const Properties& properties)
    : name_(cloud::printable_url(uris)), user_(HiveUser::of(properties)) {
  refuse_unsupported_hive_settings(properties);
  constexpr std::string_view kScheme = "thrift://";
  for (const std::string& part : split(uris, ',')) {
    std::string_view uri = trim(part);
    while (uri.ends_with('/')) uri.remove_suffix(1);
    const bool has_scheme = uri.starts_with(kScheme);
    uri.remove_prefix(has_scheme ? kScheme.size() : 0);
    const size_t colon = uri.rfind(':');
    const auto port = colon == std::string_view::npos ? 9083 : parse_integer(uri.substr(colon + 1));
    if (!has_scheme || !port || *port < 1 || *port > 65535)
      throw InvalidInputError(formatted("a Hive catalog is written thrift://HOST:PORT, not {}", name_));
    servers_.emplace_back(uri.substr(0, colon), *port);
  }
  if (servers_.empty()) throw InvalidInputError("a Hive catalog needs a uri, as thrift://HOST:PORT");
  // Thrift would print each failure, besides throwing it.
  thrift::GlobalOutput.setOutputFunction([](const char*) {});
}

HiveClient::Connection HiveClient::connect() {
  using std::chrono::milliseconds;
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) {
      Connection connection = std::move(idle_.back());
      idle_.pop_back();
      return connection;
    }
  }
  std::string failure;
  for (const auto& [host, port] : servers_) {
    const auto socket = std::make_shared<CancellableSocket>(host, port);
    socket->setConnTimeout(milliseconds(kConnectTimeout).count());
    socket->setRecvTimeout(milliseconds(kStallTimeout).count());
    socket->setSendTimeout(milliseconds(kStallTimeout).count());
    try {
      run_abandonable([socket] { socket->open(); });
      auto connection = std::make_unique<hms::MetastoreClient>(std::make_shared<NamingProtocol>(socket));
      announce_user(*connection);
      return connection;
    } catch (const thrift::TException& error) {
      failure = error.what();
      if (socket->isOpen())
        failure +=
            " (it gave no valid reply to set_ugi; bergy cannot use a metastore that needs Kerberos or TLS)";
    }
  }
  throw TransientError(formatted("cannot reach the Hive metastore {}: {}", name_, failure));
}

void HiveClient::announce_user(hms::MetastoreClient& hive) const {
  std::vector<std::string> ignored;
  try {
    if (user_.is_announced) hive.set_ugi(ignored, user_.name, user_.groups);
  } catch (const thrift::TApplicationException& error) {
    // Hive's own client also goes on if a look-alike lacks the call.
    if (!is_unknown_call(error)) throw;
  }
}

void HiveClient::call(const Call& work) {
  Connection connection = connect();
  const auto keep = [&] {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(connection));
  };
  const auto answer = [&](std::string_view message) {
    const std::string request = NamingProtocol::last_call(*connection);
    keep();
    return formatted("the Hive metastore {} answered {} with: {}{}", name_, request,
                     trim(message.substr(0, message.find('\n'))), hive_way_out(message, user_.name));
  };
  try {
    work(*connection);
    keep();
  } catch (const hms::Missing& error) {
    throw NotFoundError(answer(error.message));
  } catch (const hms::Taken& error) {
    throw AlreadyExistsError(answer(error.message));
  } catch (const hms::Invalid& error) {
    throw InvalidInputError(answer(error.message));
  } catch (const hms::Failure& error) {
    if (has_moved_pointer(error.message)) throw StaleBaseError(answer(error.message));
    if (is_misplaced(error.message)) throw InvalidInputError(answer(error.message));
    // Its own database may have failed at any point.
    throw cloud::LostReplyError(answer(error.message));
  } catch (const thrift::TException& error) {
    if (is_unknown_call(error))
      throw UnsupportedError(answer(error.what()) + ". bergy knows the calls of Hive 2.3 to 4.2");
    const std::scoped_lock lock(mutex_);
    idle_.clear();
    throw cloud::LostReplyError(formatted("no valid reply from the Hive metastore {} to {}: {}", name_,
                                          NamingProtocol::last_call(*connection), error.what()));
  }
}

void HiveClient::ask(const Call& work) {
  with_retries([&] {
    try {
      call(work);
    } catch (const cloud::LostReplyError& error) {
      // Not in `call`: a listener in the metastore may be denied something after a change was made.
      if (is_denial(error.what())) throw AccessDeniedError(error.what());
      throw;
    }
  });
}

HiveLock::HiveLock(HiveClient& client, Identifier table, const Properties& properties)
    : client_(client),
      table_(std::move(table)),
      agent_("Iceberg-" + random_uuid()),
      timeout_ms_(integer_property(properties, "iceberg.hive.lock-timeout-ms", 180'000)) {
  try {
    acquire();
  } catch (const CommitUnknownError&) {
    // It is only the request for the lock whose fate is unknown.
    release(true);
    throw CancelledError(formatted("the wait for the lock on {} was cancelled", table_.to_string()));
  } catch (...) {
    release();
    throw;
  }
}

void HiveLock::acquire() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  hms::LockRequest request;
  hms::LockComponent& component = request.components.emplace_back();
  component.type = hms::LockType::EXCLUSIVE;
  component.level = hms::LockLevel::TABLE;
  component.database = table_.parent.to_string();
  component.table = table_.name;
  request.user = client_.user();
  request.host = host.data();
  request.agent = agent_;

  hms::LockResponse response;
  response.state = hms::LockState::WAITING;
  run_once(
      [&] {
        client_.call([&](hms::MetastoreClient& hive) { hive.lock(response, request); });
        id_.emplace().id = response.id;
      },
      [&] { return find_own_request(); });
  Backoff backoff({.min_wait_ms = 10, .max_wait_ms = 1000, .total_timeout_ms = timeout_ms_, .growth = 1.5});
  while (response.state == hms::LockState::WAITING && backoff.wait()) {
    client_.ask([&](hms::MetastoreClient& hive) { hive.check_lock(response, *id_); });
  }
  if (response.state != hms::LockState::ACQUIRED) {
    throw ConflictError(formatted("cannot commit to {}: another writer holds its lock in the Hive metastore",
                                  table_.to_string()));
  }
}

bool HiveLock::find_own_request() {
  hms::LocksRequest request;
  request.database = table_.parent.to_string();
  request.table = table_.name;
  hms::ShownLocks shown;
  client_.call([&](hms::MetastoreClient& hive) { hive.show_locks(shown, request); });
  for (const hms::ShownLock& lock : shown.locks) {
    if (lock.agent == agent_) id_.emplace().id = lock.id;
  }
  return id_.has_value();
}

void HiveLock::confirm() {
  try {
    client_.ask([&](hms::MetastoreClient& hive) { hive.heartbeat(*id_); });
  } catch (const NotFoundError&) {
    throw StaleBaseError(formatted("the lock on {} has expired", table_.to_string()));
  }
}

void HiveLock::confirm_after_swap() {
  try {
    try {
      const FinishScope finish;
      confirm();
    } catch (const StaleBaseError&) {
      id_.reset();
      acquire();
      throw;
    }
  } catch (const Error& error) {
    throw CommitUnknownError(error.what());
  }
}

void HiveLock::release(bool may_have_request) noexcept {
  try {
    const FinishScope finish;
    if (!id_ && may_have_request) find_own_request();
    if (id_) client_.ask([&](hms::MetastoreClient& hive) { hive.unlock(*id_); });
  } catch (const NotFoundError&) {
    // It has expired, or an unlock whose reply was lost has removed it.
  } catch (const std::exception& error) {
    warn(formatted("{} stays locked until the metastore expires the lock: {}", table_.to_string(),
                   error.what()));
  }
}

}  // namespace bergy::catalog
