#include "sync/kafka/registry.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/json.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/engine/errors.h"
#include "bergy/engine/sync_source.h"

namespace bergy::syncing::kafka {
namespace {

constexpr size_t kMostReferences = 1000;

const Properties kTlsSettings{{"schema.registry.ssl.ca.location", "ssl.cabundle"},
                              {"schema.registry.ssl.certificate.location", "ssl.client.cert"},
                              {"schema.registry.ssl.key.location", "ssl.client.key"}};
/// The last two say only which of the others are given.
const std::set<std::string> kOtherRegistrySettings{"schema.registry.url", "basic.auth.user.info",
                                                   "bearer.auth.token", "basic.auth.credentials.source",
                                                   "bearer.auth.credentials.source"};

Properties tls_properties(const Properties& settings) {
  Properties properties;
  for (const auto& [key, value] : settings) {
    if (const auto own = kTlsSettings.find(key); own != kTlsSettings.end()) {
      properties[own->second] = value;
    } else if (!kOtherRegistrySettings.contains(key)) {
      throw InvalidInputError(formatted("there is no setting {} for a schema registry", key));
    }
  }
  return properties;
}

/// A 404 without one of these codes comes from a wrong URL, and says nothing about the record.
bool says_schema_is_missing(const WebDocuments::Reply& reply) try {
  constexpr int kNoSubject = 40'401;
  constexpr int kNoSchema = 40'403;
  if (reply.status != 404) return false;
  const int32_t code = JsonDocument(reply.body).root()["error_code"].as_int32();
  return code >= kNoSubject && code <= kNoSchema;
} catch (const CorruptFileError&) {
  return false;
}

}  // namespace

bool is_registry_setting(const std::string& key) {
  return kTlsSettings.contains(key) || kOtherRegistrySettings.contains(key);
}

Registry::Registry(const Properties& settings) : documents_(tls_properties(settings)) {
  for (const std::string& url : split(string_property(settings, "schema.registry.url", ""), ','))
    urls_.emplace_back(without_trailing_slashes(trim(url)));
  const auto is_http = [](const std::string& url) {
    return url.starts_with("http://") || url.starts_with("https://");
  };
  if (urls_.empty() || !std::ranges::all_of(urls_, is_http))
    throw InvalidInputError("`options.schema_registry` must give the registry's http:// or https:// URL");
  headers_["accept"] = "application/vnd.schemaregistry.v1+json, application/json";
  if (const auto user = find_property(settings, "basic.auth.user.info"))
    headers_["authorization"] = "Basic " + to_base64(*user);
  if (const auto token = find_property(settings, "bearer.auth.token"))
    headers_["authorization"] = "Bearer " + *token;
}

RegisteredSchema Registry::find(int32_t id) const {
  if (id < 0) throw NotFoundError(formatted("this is binary data, and {} is no schema's id", id));
  Entry entry = fetch(formatted("/schemas/ids/{}", id));
  if (entry.type == "JSON") return {.is_avro = false};
  if (!entry.type.empty() && entry.type != "AVRO")
    throw UnsupportedError(
        formatted("its schema, number {}, is of {}, which is not supported", id, entry.type));
  RegisteredSchema schema;
  std::set<std::string> seen;
  add_with_references(std::move(entry), seen, schema.texts);
  return schema;
}

void Registry::add_with_references(Entry entry, std::set<std::string>& seen,
                                   std::vector<std::string>& texts) const {
  for (const std::string& path : entry.references) {
    if (!seen.insert(path).second) continue;
    if (seen.size() > kMostReferences)
      throw UnsupportedError(formatted("its schema refers to more than {} others", kMostReferences));
    add_with_references(fetch(path), seen, texts);
  }
  texts.push_back(std::move(entry.text));
}

Registry::Entry Registry::fetch(const std::string& path) const {
  WebDocuments::Reply reply;
  std::string url;
  for (const std::string& base : urls_) {
    reply = documents_.get(url = base + path, headers_);
    if (!reply.may_pass) break;
  }
  const std::string answer = reply.status == 0 ? reply.body : formatted("{} answers {}", url, reply.status);
  if (reply.may_pass) throw SourceUnavailableError("the schema registry is out of service: " + answer);
  if (says_schema_is_missing(reply))
    throw NotFoundError("the schema registry has no " + path.substr(0, path.find('?')));
  if (reply.status == 401 || reply.status == 403) {
    throw AccessDeniedError(
        formatted("the schema registry denies access: {}; set basic.auth.user.info or bearer.auth.token in "
                  "`options.kafka_file`",
                  answer));
  }
  if (reply.status != 200) throw IoError("cannot read from the schema registry: " + answer);
  try {
    const JsonDocument document(reply.body);
    const Json json = document.root();
    Entry entry{string_or_empty(json, "schemaType"), json["schema"].as_string()};
    for (const Json reference : items_of(json, "references")) {
      // Records outlive the versions that they were written with.
      entry.references.push_back(formatted("/subjects/{}/versions/{}?deleted=true",
                                           percent_encode(reference["subject"].as_view()),
                                           reference["version"].as_int32()));
    }
    return entry;
  } catch (const CorruptFileError& error) {
    throw IoError(formatted("{} is no schema registry's answer: {}", url, error.what()));
  }
}

}  // namespace bergy::syncing::kafka
