#include "cloud/signing/sigv4.h"

#include <array>
#include <ctime>
#include <vector>

#include "base/formatted.h"
#include "base/text.h"
#include "cloud/digests.h"

namespace bergy::cloud {

std::string signing_time() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", ::gmtime_r(&now, &parts))};
}

std::string sigv4_authorization(const CanonicalRequest& request, const SigV4& identity) {
  std::vector<std::string> names;
  std::string lines;
  for (const auto& [name, value] : request.headers) {
    names.push_back(name);
    lines += formatted("{}:{}\n", name, value);
  }
  const std::string text = formatted("{}\n{}\n{}\n{}\n{}\n{}", request.method, request.path, request.query,
                                     lines, join(names, ";"), request.body_hash);
  const std::string& time = request.headers.at("x-amz-date");
  const std::vector<std::string> scope{time.substr(0, 8), identity.region, identity.service, "aws4_request"};
  std::string key = "AWS4" + identity.credentials.secret;
  for (const std::string& part : scope) key = hmac_sha256(key, part);
  const std::string signature = hmac_sha256(
      key, formatted("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, join(scope, "/"), to_hex(sha256_of(text))));
  return formatted("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                   identity.credentials.key_id, join(scope, "/"), join(names, ";"), to_hex(signature));
}

}  // namespace bergy::cloud
