// A server in a temporary folder, whose requests go straight to its dispatcher.
#pragma once

#include <gmock/gmock.h>

#include "base/formatted.h"
#include "base/text.h"
#include "server/dispatcher.h"
#include "support/temp_dir.h"

namespace bergy::server {

class ServedCatalog : public testing::Test {
 protected:
  static constexpr const char* kSchema =
      R"({"type":"struct","fields":[{"id":1,"name":"id","type":"long","required":false}]})";

  void SetUp() override { start(); }
  void start() {
    dispatcher.reset();
    backend.emplace(options);
    dispatcher.emplace(*backend);
  }

  /// `line` is a method and a target, as in `GET /v1/config`.
  Response ask(const std::string& line, const std::string& body = "", Properties headers = {}) {
    headers.try_emplace("host", "localhost");
    if (!token.empty()) headers["authorization"] = "Bearer " + token;
    return dispatcher->answer({split(line, ' ')[0], split(line, ' ')[1], headers, body});
  }
  /// The JSON of the reply to a request that must succeed. It lasts until the next such call.
  Json succeed(const std::string& line, const std::string& body = "") {
    const Response response = ask(line, body);
    if (response.status >= 300) throw std::runtime_error(line + ": " + response.body);
    return reply_.emplace(response.body.empty() ? "{}" : response.body).root();
  }

  void create_table(const std::string& name) {
    ask("POST /v1/namespaces", R"({"namespace":["db"]})");
    succeed("POST /v1/namespaces/db/tables", formatted(R"({{"name":"{}","schema":{}}})", name, kSchema));
  }

  test::TempDir folder;
  ServerOptions options{.catalog = {.warehouse = folder.path()}};
  std::optional<Backend> backend;
  std::optional<Dispatcher> dispatcher;
  std::string token;

 private:
  std::optional<JsonDocument> reply_;
};

inline auto is_refusal(int status, const std::string& text) {
  return testing::AllOf(testing::Field("status", &Response::status, status),
                        testing::Field("body", &Response::body, testing::HasSubstr(text)));
}

}  // namespace bergy::server
