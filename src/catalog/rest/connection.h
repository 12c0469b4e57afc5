// Sends calls to a REST catalog's routes, follows its pages, and turns its statuses into errors.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/json.h"
#include "bergy/identifier.h"
#include "catalog/rest/auth/authenticator.h"
#include "catalog/rest/refusals.h"
#include "catalog/rest/services.h"

namespace bergy::catalog::rest {

/// A route as the OpenAPI document spells it, after `/v1/{prefix}`, and what fills it in.
struct Call {
  std::string_view method;
  std::string_view route;
  Identifier subject;
  /// Encoded, without the `?`.
  std::string query;
  std::string body;
  cloud::Headers headers;
  /// In place of the catalog's own, for a table that came with a token.
  std::shared_ptr<Authenticator> authenticator;
  /// In place of the route.
  std::string url;
  std::string plan_id;
  /// Whether the reply should bring credentials for the table's files, if the server has any to give.
  bool asks_for_access = false;
  /// The way out, if the server will not do such a thing.
  std::string_view advice;
  /// False if it is no way out for a client that lacks the right.
  bool advises_when_forbidden = true;
};

using ReplyReader = std::function<void(Json)>;

/// A REST catalog whose configuration has been fetched. Safe to share between threads.
class Connection {
 public:
  explicit Connection(const Properties& properties);

  /// The server's defaults, then ours, then its overrides.
  const Properties& properties() const { return properties_; }
  const Service& service() const { return *service_; }
  /// False if it may be of Iceberg 1.8 or older, which had no idempotency keys yet.
  bool removes_several_snapshots() const { return takes_idempotency_keys_ || service_->takes_updates_once; }
  bool serves(std::string_view method, std::string_view route) const;
  std::string encode(const Namespace& name) const;
  /// An absolute URL as it is, or else below the catalog's URI.
  std::string resolve(const std::string& path) const;
  std::shared_ptr<Authenticator> authenticator_for(const std::string& token) const;

  /// One attempt, with a second sign-in if the token is refused. Throws as `throw_refusal`.
  cloud::HttpResponse send(const Call& call, const ReplyReader& read = {}) const;
  /// For a call that may be repeated.
  cloud::HttpResponse ask(const Call& call, const ReplyReader& read = {}) const;
  /// The same, but nothing if the subject does not exist.
  std::optional<cloud::HttpResponse> ask_if_present(const Call& call, const ReplyReader& read = {}) const;
  /// Gives each item of the member `key`, on every page.
  void list(const Call& call, std::string_view key, const ReplyReader& read) const;
  /// For a call that would fail if it ran twice; see `run_once`.
  void change(Call call, const std::function<bool()>& has_happened, const ReplyReader& read = {}) const;
  /// For a commit; see `run_commit_request`.
  cloud::HttpResponse commit(const Call& call, const ReplyReader& read = {}) const;

 private:
  cloud::HttpResponse exchange(const Call& call, cloud::HttpRequest& request) const;
  cloud::HttpResponse exchange_for_access(const Call& call, cloud::HttpRequest& request) const;
  std::string url_of(const Call& call) const;
  void use(const Properties& properties);

  Properties properties_;
  std::string base_url_;
  const Service* service_;
  RetryPolicy retries_;
  std::set<std::string, std::less<>> endpoints_;
  bool takes_idempotency_keys_ = false;
  std::shared_ptr<cloud::HttpClient> http_;
  std::shared_ptr<Authenticator> authenticator_;
};

inline constexpr std::string_view kNamespacesRoute = "/namespaces";
inline constexpr std::string_view kNamespaceRoute = "/namespaces/{namespace}";
inline constexpr std::string_view kTablesRoute = "/namespaces/{namespace}/tables";
inline constexpr std::string_view kTableRoute = "/namespaces/{namespace}/tables/{table}";
inline constexpr std::string_view kSignRoute = "/namespaces/{namespace}/tables/{table}/sign";
inline constexpr std::string_view kCredentialsRoute = "/namespaces/{namespace}/tables/{table}/credentials";
inline constexpr std::string_view kViewsRoute = "/namespaces/{namespace}/views";
inline constexpr std::string_view kViewRoute = "/namespaces/{namespace}/views/{view}";
/// These are not the specification's, but those of `bergy serve`.
inline constexpr std::string_view kDroppedTablesRoute = "/bergy/dropped-tables";
inline constexpr std::string_view kUndropRoute = "/bergy/undrop";
inline constexpr std::string_view kMaintenanceRunsRoute = "/bergy/maintenance-runs";

}  // namespace bergy::catalog::rest
