#include "cloud/signing/s3_request.h"

#include <algorithm>
#include <array>

#include "base/encodings.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "cloud/digests.h"

namespace bergy::cloud {
namespace {

using Action = S3Request::Action;

[[noreturn]] void refuse_to_sign(const std::string& reason) {
  throw ForbiddenError("this request to S3 is not signed: " + reason);
}

bool is_control(unsigned char c) { return c < 0x20 || c == 0x7f; }

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

std::string decoded_strictly(std::string_view text) {
  std::string decoded = percent_decode(text);
  // Each sound escape makes the text two bytes shorter.
  if (std::ssize(text) - std::ssize(decoded) != 2 * std::ranges::count(text, '%') || !is_valid_utf8(decoded))
    refuse_to_sign("its URI is not percent-encoded UTF-8");
  return decoded;
}

/// Stores and proxies differ in whether they resolve dots, trim spaces or take a backslash for a slash.
void require_plain_key(const std::string& key) {
  const auto leads_elsewhere = [](const std::string& step) {
    const std::string twice = percent_decode(step);
    return trim(twice) == "." || trim(twice) == "..";
  };
  if (std::ranges::any_of(key, is_control) || key.find('\\') != std::string::npos || key.starts_with('/') ||
      std::ranges::any_of(split(key, '/'), leads_elsewhere))
    refuse_to_sign("a key has a step of dots, a backslash or a control character");
}

struct UrlParts {
  explicit UrlParts(std::string_view url) {
    const size_t start = url.find("://");
    if (start == std::string_view::npos || url.find('#') != std::string_view::npos)
      refuse_to_sign("its URI is not a whole URL without a fragment");
    const size_t question = std::min(url.find('?', start), url.size());
    const size_t slash = std::min(url.find('/', start + 3), question);
    scheme = to_lower(url.substr(0, start));
    host = to_lower(url.substr(start + 3, slash - start - 3));
    // Clients leave it out of the Host header.
    if (host.ends_with(scheme == "https" ? ":443" : ":80")) host.erase(host.rfind(':'));
    path = url.substr(slash, question - slash);
    query = url.substr(std::min(question + 1, url.size()));
  }

  std::string scheme;
  std::string host;
  std::string path;
  std::string query;
};

std::vector<UrlParts> endpoints_of(const S3Address& address, const std::string& region) {
  if (!address.endpoint.empty()) return {UrlParts(without_trailing_slashes(address.endpoint))};
  const std::string_view domain = region.starts_with("cn-") ? "amazonaws.com.cn" : "amazonaws.com";
  std::vector<UrlParts> endpoints{UrlParts("https://s3.amazonaws.com")};
  for (const std::string_view service : {"s3", "s3.dualstack", "s3-fips", "s3-fips.dualstack"})
    endpoints.emplace_back(formatted("https://{}.{}.{}", service, region, domain));
  return endpoints;
}

/// Sets the bucket, and gives the key.
std::string locate_object(S3Request& request, const UrlParts& url, const S3Address& address,
                          const std::string& region) {
  for (const UrlParts& endpoint : endpoints_of(address, region)) {
    if (url.scheme != endpoint.scheme || !(request.path + '/').starts_with(endpoint.path + '/')) continue;
    std::string rest = request.path.substr(std::min(endpoint.path.size() + 1, request.path.size()));
    if (url.host == endpoint.host) {
      request.bucket = rest.substr(0, rest.find('/'));
      return rest.substr(std::min(request.bucket.size() + 1, rest.size()));
    }
    if ((address.endpoint.empty() || address.has_virtual_hosts) && url.host.ends_with('.' + endpoint.host)) {
      request.bucket = url.host.substr(0, url.host.size() - endpoint.host.size() - 1);
      return rest;
    }
  }
  refuse_to_sign("it does not go to this catalog's store");
}

Properties parameters_in(std::string query) {
  std::ranges::replace(query, '+', ' ');
  Properties parameters;
  for (const std::string& field : split(query, '&')) {
    const size_t equals = std::min(field.find('='), field.size());
    const std::string value = decoded_strictly(field.substr(std::min(equals + 1, field.size())));
    if (!parameters.emplace(decoded_strictly(field.substr(0, equals)), value).second)
      refuse_to_sign("it has a parameter twice");
  }
  return parameters;
}

struct S3Operation {
  std::string_view method;
  bool has_key;
  /// Parameters, with spaces between them.
  std::string_view required;
  std::string_view allowed;
  Action action;
};

constexpr auto kS3Operations = std::to_array<S3Operation>({
    {"GET", true, "", "partNumber", Action::kRead},
    {"HEAD", true, "", "partNumber", Action::kRead},
    {"GET", true, "tagging", "", Action::kRead},
    {"GET", false, "prefix",
     "list-type delimiter max-keys continuation-token start-after marker encoding-type fetch-owner",
     Action::kList},
    {"PUT", true, "", "", Action::kWrite},
    {"PUT", true, "tagging", "", Action::kWrite},
    {"POST", true, "uploads", "", Action::kWrite},
    {"PUT", true, "uploadId partNumber", "", Action::kWrite},
    {"GET", true, "uploadId", "max-parts part-number-marker", Action::kWrite},
    {"POST", true, "uploadId", "", Action::kWrite},
    {"DELETE", true, "uploadId", "", Action::kWrite},
    {"DELETE", true, "", "", Action::kDelete},
    {"POST", false, "delete", "", Action::kDelete},
});

Action action_of(const S3Request& request, bool has_key) {
  for (const S3Operation& operation : kS3Operations) {
    const auto is_given = [&](const std::string& name) { return request.query.contains(name); };
    // Some SDKs name the operation in `x-id`, which stores ignore.
    const auto fits = [&](const auto& parameter) {
      const std::string& name = parameter.first;
      return name == "x-id" || is_among(name, operation.required) || is_among(name, operation.allowed);
    };
    if (operation.method == request.method && operation.has_key == has_key &&
        std::ranges::all_of(split(operation.required, ' '), is_given) &&
        std::ranges::all_of(request.query, fits))
      return operation.action;
  }
  refuse_to_sign("it is not a read, an upload or a delete of a file, nor a listing by prefix");
}

bool is_harmless_header(const std::string& name) {
  if (name.starts_with("x-amz-meta-"))
    return name.find("snowball") == std::string::npos;  // It unpacks an archive.
  return name.starts_with("x-amz-checksum-") || name.starts_with("x-amz-server-side-encryption") ||
         is_among(
             name,
             "x-amz-content-sha256 x-amz-sdk-checksum-algorithm x-amz-trailer x-amz-decoded-content-length "
             "x-amz-te x-amz-user-agent x-amz-api-version x-amz-request-payer x-amz-expected-bucket-owner "
             "x-amz-mp-object-size x-amz-storage-class x-amz-tagging");
}

/// Others, such as `range`, stay unsigned, so that a client can use one signature for several reads.
Headers headers_to_sign(const UnsignedRequest& request, const S3Address& address) {
  Headers headers;
  for (const auto& [name, value] : request.headers) {
    const bool is_for_store = name.starts_with("x-amz-") || name.starts_with("x-minio-");
    // Of an earlier attempt. The signer sets them again.
    if (name == "x-amz-date" || name == "x-amz-security-token") continue;
    if (!is_for_store && name != "content-md5" && (name != "content-type" || request.method != "PUT"))
      continue;
    if (name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos ||
        std::ranges::any_of(value, is_control))
      refuse_to_sign("a header has a character that HTTP does not allow");
    if (is_for_store && !is_harmless_header(name) && (name != "x-amz-acl" || value != address.acl))
      refuse_to_sign("it has the header " + name);
    std::vector<std::string> words = split(value, ' ');
    std::erase(words, "");
    headers[name] = join(words, " ");
  }
  return headers;
}

/// Takes only the plainest spelling of the XML. A general parser might see other keys than the store's does.
class DeletionList {
 public:
  explicit DeletionList(std::string_view body) : rest_(body) {}

  std::vector<std::string> keys() {
    if (accept("<?xml version=\"1.0\"")) {
      accept("encoding=\"UTF-8\"");
      expect("?>");
    }
    if (!accept("<Delete>")) expect("<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    std::vector<std::string> found;
    while (!accept("</Delete>")) {
      if (accept("<Quiet>true</Quiet>") || accept("<Quiet>false</Quiet>")) continue;
      expect("<Object>");
      expect("<Key>");
      found.push_back(text());
      if (!rest_.starts_with("</Key>")) fail();
      expect("</Key>");
      expect("</Object>");
    }
    if (found.empty() || !trim(rest_).empty()) fail();
    return found;
  }

 private:
  [[noreturn]] static void fail() {
    refuse_to_sign("the body of a bulk delete must be a plain list of keys");
  }

  bool accept(std::string_view start) {
    const std::string_view next = rest_.substr(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!next.starts_with(start)) return false;
    rest_ = next.substr(start.size());
    return true;
  }

  void expect(std::string_view start) {
    if (!accept(start)) fail();
  }

  std::string text() {
    constexpr auto kEntities = std::to_array<std::pair<std::string_view, char>>(
        {{"&amp;", '&'}, {"&lt;", '<'}, {"&gt;", '>'}, {"&quot;", '"'}, {"&apos;", '\''}});
    std::string key;
    while (!rest_.empty() && rest_.front() != '<') {
      const auto* entity =
          std::ranges::find_if(kEntities, [&](const auto& known) { return rest_.starts_with(known.first); });
      if (entity == kEntities.end() && rest_.front() == '&') fail();
      key += entity == kEntities.end() ? rest_.front() : entity->second;
      rest_.remove_prefix(entity == kEntities.end() ? 1 : entity->first.size());
    }
    return key;
  }

  std::string_view rest_;
};

void take_deletion_list(S3Request& request, const std::optional<std::string>& body) {
  if (!body) refuse_to_sign("a bulk delete must come with its body");
  request.is_bulk_delete = true;
  request.keys = DeletionList(*body).keys();
  // Only this ties the signature to these keys.
  const std::string hash = to_hex(sha256_of(*body));
  if (request.headers.try_emplace("x-amz-content-sha256", hash).first->second != hash)
    refuse_to_sign("x-amz-content-sha256 of a bulk delete must be the hash of its body");
}

}  // namespace

S3Request S3Request::parse(const UnsignedRequest& request, const S3Address& address) {
  if (request.region.empty() ||
      to_lower(request.region).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") !=
          std::string::npos)
    refuse_to_sign("its region is not the name of one");
  const UrlParts url(request.url);
  S3Request parsed{.method = request.method,
                   .host = url.host,
                   .path = decoded_strictly(url.path),
                   .query = parameters_in(url.query),
                   .headers = headers_to_sign(request, address)};
  const std::string key = locate_object(parsed, url, address, request.region);
  if (parsed.bucket.empty() || parsed.bucket.find_first_of("/:@\\") != std::string::npos)
    refuse_to_sign("it names no bucket");
  parsed.action = action_of(parsed, !key.empty());
  parsed.keys = {parsed.action == Action::kList ? parsed.query.at("prefix") : key};
  if (parsed.action == Action::kDelete && key.empty()) take_deletion_list(parsed, request.body);
  std::ranges::for_each(parsed.keys, require_plain_key);
  return parsed;
}

}  // namespace bergy::cloud
