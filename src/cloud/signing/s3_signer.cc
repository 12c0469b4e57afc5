#include "cloud/signing/s3_signer.h"

#include <array>

#include "base/encodings.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "cloud/digests.h"
#include "cloud/signing/sigv4.h"

namespace bergy::cloud {
namespace {

/// With these an upload reads or writes other objects than the one in its path.
constexpr std::array kHeadersToPin{"x-amz-copy-source", "x-amz-meta-snowball-auto-extract"};

/// Signs the header as empty, though it is not sent. MinIO then takes its value from the query, unless the
/// client adds the header, whose value spoils the signature.
void pin_header(S3Request& request, const std::string& name) {
  request.query[name] = request.headers[name] = "";
}

std::string canonical_query(const Properties& parameters) {
  std::vector<std::string> fields;
  for (const auto& [name, value] : parameters)
    fields.push_back(percent_encode(name) + '=' + percent_encode(value));
  return join(fields, "&");
}

std::string deletion_of(const std::string& key) {
  std::string text;
  for (const char c : key) text += c == '&' ? "&amp;" : c == '<' ? "&lt;" : std::string(1, c);
  return formatted("<Delete><Object><Key>{}</Key></Object></Delete>", text);
}

/// `find` runs outside the lock, perhaps in several threads at once.
template <typename Answer, typename Find>
Answer found_once(std::mutex& mutex, std::optional<Answer>& known, const Find& find) {
  std::unique_lock lock(mutex);
  if (known) return *known;
  lock.unlock();
  const Answer answer = find();
  lock.lock();
  return known.emplace(answer);
}

}  // namespace

S3Signer::S3Signer(const Properties& properties, const Properties& client_properties)
    : address_{string_property(client_properties, "s3.endpoint", ""),
               !bool_property(client_properties, "s3.path-style-access", false),
               string_property(properties, "s3.acl", "")},
      own_endpoint_(
          without_trailing_slashes(first_property(properties, {"s3.endpoint"}).value_or(address_.endpoint))),
      identity_(aws_identity(properties, "s3")),
      http_(properties, "s3") {
  if (own_endpoint_.empty()) {
    added_headers_ = AddedHeaders::kRefused;
    checks_bodies_ = true;
  } else if (scheme_of(own_endpoint_).empty() || scheme_of(address_.endpoint).empty()) {
    throw InvalidInputError("for remote signing, the store's endpoint must start with http:// or https://");
  }
}

Headers S3Signer::signature_for(const S3Request& request, const std::string& region) const {
  const SigV4 identity{region, "s3", identity_.credentials()};
  Headers added{{"x-amz-date", signing_time()}, {"x-amz-content-sha256", "UNSIGNED-PAYLOAD"}};
  if (const auto hash = request.headers.find("x-amz-content-sha256"); hash != request.headers.end())
    added[hash->first] = hash->second;
  if (!identity.credentials.session_token.empty())
    added["x-amz-security-token"] = identity.credentials.session_token;
  CanonicalRequest canonical{request.method, request.path.empty() ? "/" : percent_encode(request.path, "~/"),
                             canonical_query(request.query), request.headers,
                             added.at("x-amz-content-sha256")};
  canonical.headers.insert(added.begin(), added.end());
  canonical.headers["host"] = request.host;
  added["authorization"] = sigv4_authorization(canonical, identity);
  return added;
}

SignedRequest S3Signer::sign(const UnsignedRequest& given, S3Request request, const std::string& folder_key) {
  if (request.is_bulk_delete && !checks_bodies(request.bucket, folder_key)) {
    throw ForbiddenError(
        "this store does not check the body of a bulk delete against its signature, so none is signed; "
        "delete the "
        "files one by one");
  }
  std::string url = given.url;
  const AddedHeaders added =
      request.method == "PUT" ? added_headers(request.bucket, folder_key) : AddedHeaders::kRefused;
  if (added == AddedHeaders::kTaken) {
    throw ForbiddenError(
        "this store takes headers that are not signed, with which an upload could copy any object, so none "
        "is "
        "signed");
  }
  if (added == AddedHeaders::kRefusedIfPinned) {
    for (const char* name : kHeadersToPin) pin_header(request, name);
    url = formatted("{}?{}", url.substr(0, url.find('?')), canonical_query(request.query));
  }
  Headers headers = signature_for(request, given.region);
  if (given.headers.contains("x-amz-content-sha256")) headers.erase("x-amz-content-sha256");
  return {url, headers};
}

S3Request S3Signer::trial(const std::string& method, const std::string& bucket, Properties query) const {
  const ObjectPath endpoint = object_path(own_endpoint_);
  std::string host = endpoint.authority;
  if (host.ends_with(endpoint.scheme == "https" ? ":443" : ":80")) host.erase(host.rfind(':'));
  const std::string base = endpoint.key.empty() ? "/" : formatted("/{}/", endpoint.key);
  return {.method = method,
          .host = address_.has_virtual_hosts ? formatted("{}.{}", bucket, host) : host,
          .path = address_.has_virtual_hosts ? base : base + bucket,
          .query = std::move(query)};
}

bool S3Signer::is_accepted(const S3Request& request, const Headers& added, const std::string& body) {
  HttpRequest sent{.method = request.method,
                   .url = formatted("{}://{}{}?{}", scheme_of(own_endpoint_), request.host, request.path,
                                    canonical_query(request.query)),
                   .headers = added,
                   .body = body};
  sent.headers.merge(signature_for(request, identity_.region));
  const int status = http_.send(sent).status;
  if (status == 200 || status == 400 || status == 403) return status == 200;
  throw IoError(formatted("cannot tell what {} checks of a signed request: it answered {}",
                          printable_url(sent.url), status));
}

S3Signer::AddedHeaders S3Signer::added_headers(const std::string& bucket, const std::string& folder_key) {
  return found_once(mutex_, added_headers_, [&] {
    constexpr const char* kName = "x-amz-meta-bergy-trial";
    S3Request listing =
        trial("GET", bucket, {{"list-type", "2"}, {"max-keys", "1"}, {"prefix", folder_key + '/'}});
    // A refusal below says something only if it is not for another cause.
    if (!is_accepted(listing, {}))
      throw IoError(formatted("the store does not let the server list s3://{}/{}", bucket, folder_key));
    if (!is_accepted(listing, {{kName, "1"}})) return AddedHeaders::kRefused;
    pin_header(listing, kName);
    return is_accepted(listing, {}) && !is_accepted(listing, {{kName, "1"}}) ? AddedHeaders::kRefusedIfPinned
                                                                             : AddedHeaders::kTaken;
  });
}

bool S3Signer::checks_bodies(const std::string& bucket, const std::string& folder_key) {
  return found_once(mutex_, checks_bodies_, [&] {
    // Neither object exists.
    const auto body = [&] { return deletion_of(formatted("{}/.bergy-trial-{}", folder_key, random_uuid())); };
    const std::string signed_body = body();
    S3Request deletion = trial("POST", bucket, {{"delete", ""}});
    deletion.headers = {{"x-amz-content-sha256", to_hex(sha256_of(signed_body))}};
    const auto is_accepted_with = [&](const std::string& sent) {
      return is_accepted(
          deletion, {{"content-md5", to_base64(md5_of(sent))}, {"content-type", "application/xml"}}, sent);
    };
    if (!is_accepted_with(signed_body))
      throw IoError(formatted("the store does not let the server delete in s3://{}/{}", bucket, folder_key));
    return !is_accepted_with(body());
  });
}

}  // namespace bergy::cloud
