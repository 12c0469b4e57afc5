// A server with authentication, and callers who can be given grants of every kind.
#pragma once

#include "base/encodings.h"
#include "server/admin/stored_access.h"
#include "server/served_catalog.h"

namespace bergy::server {

class Team : public ServedCatalog {
 protected:
  void SetUp() override {
    options.requires_auth = true;
    start();
    root = token_of_new("root");
    grant({"root", {}, Right::kAdmin});
    token = root;
    succeed("POST /v1/namespaces", R"({"namespace":["db"]})");
  }

  Accounts& accounts() { return *backend->gate.accounts(); }
  std::string token_of_new(const std::string& client) {
    const std::string form = to_form({{"grant_type", "client_credentials"},
                                      {"client_id", client},
                                      {"client_secret", accounts().add_client(client, false)}});
    return succeed("POST /v1/oauth/tokens", form)["access_token"].as_string();
  }
  /// Gives the warning.
  std::string grant(const Grant& what) {
    return StoredAccess(accounts(), *backend->pointers, backend->object_ids).apply({"grant", what}).warning;
  }
  Response ask_as(const std::string& bearer, const std::string& line, const std::string& body = "") {
    const std::string before = std::exchange(token, bearer);
    Response response = ask(line, body);
    token = before;
    return response;
  }

  std::string root;
};

}  // namespace bergy::server
