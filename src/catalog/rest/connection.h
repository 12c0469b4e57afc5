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
#include "catalog/rest/authenticator.h"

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
};

using ReplyReader = std::function<void(Json)>;

/// A REST catalog whose configuration has been fetched. Safe to share between threads.
class Connection {
 public:
  explicit Connection(const Properties& properties);

  /// The server's defaults, then ours, then its overrides.
  const Properties& properties() const { return properties_; }
  bool serves(std::string_view method, std::string_view route) const;
  std::string encode(const Namespace& name) const;
  /// An absolute URL as it is, or else below the catalog's URI.
  std::string resolve(const std::string& path) const;
  std::shared_ptr<Authenticator> authenticator_for(const std::string& token) const;

  /// One attempt, with a second sign-in if the token is refused. Throws for a status from 400: NotFoundError,
  /// AlreadyExistsError, StaleBaseError and so on, or LostReplyError if it may have been carried out.
  cloud::HttpResponse send(const Call& call, const ReplyReader& read = {}) const;
  /// For a call that may be repeated.
  cloud::HttpResponse ask(const Call& call, const ReplyReader& read = {}) const;
  /// The same, but nothing if the subject does not exist.
  std::optional<cloud::HttpResponse> ask_if_present(const Call& call, const ReplyReader& read = {}) const;
  /// Gives each item of the member `key`, on every page.
  void list(const Call& call, std::string_view key, const ReplyReader& read) const;
  /// For a call that would fail if it ran twice; see `run_once`.
  void change(Call call, const std::function<bool()>& has_happened) const;

 private:
  std::string url_of(const Call& call) const;
  void use(const Properties& properties);

  Properties properties_;
  std::string base_url_;
  std::set<std::string, std::less<>> endpoints_;
  bool takes_idempotency_keys_ = false;
  std::shared_ptr<cloud::HttpClient> http_;
  std::shared_ptr<Authenticator> authenticator_;
};

inline constexpr std::string_view kNamespacesRoute = "/namespaces";
inline constexpr std::string_view kNamespaceRoute = "/namespaces/{namespace}";
inline constexpr std::string_view kTablesRoute = "/namespaces/{namespace}/tables";
inline constexpr std::string_view kTableRoute = "/namespaces/{namespace}/tables/{table}";
inline constexpr std::string_view kViewsRoute = "/namespaces/{namespace}/views";
inline constexpr std::string_view kViewRoute = "/namespaces/{namespace}/views/{view}";

}  // namespace bergy::catalog::rest
