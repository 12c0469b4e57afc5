#include "bergy/storage/web_documents.h"

#include "base/runtime/cancellation.h"
#include "cloud/http.h"

namespace bergy {

struct WebDocuments::Impl {
  explicit Impl(const Properties& properties) : client(properties) {}

  cloud::HttpClient client;
};

WebDocuments::WebDocuments(const Properties& properties) : impl_(std::make_shared<Impl>(properties)) {}

WebDocuments::Reply WebDocuments::get(const std::string& url, const Properties& headers) const try {
  cloud::HttpResponse response =
      impl_->client.send({.url = url, .headers = {headers.begin(), headers.end()}});
  return {response.status, std::move(response.body), is_transient_status(response.status)};
} catch (const TransientError& error) {
  throw_if_cancelled();
  return {.body = error.what(), .may_pass = true};
}

std::string trusted_authorities() { return cloud::ca_bundle({}); }

}  // namespace bergy
