#include "cloud/safety_settings.h"

#include <algorithm>
#include <array>

#include "base/encodings.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "cloud/digests.h"

namespace bergy::cloud {
namespace {

constexpr std::string_view kSseHeader = "x-amz-server-side-encryption";

bool is_honoured_setting(std::string_view key) {
  static constexpr auto kKeys = std::to_array<std::string_view>(
      {"s3.sse.type", "s3.sse.key", "s3.sse.md5", "s3.server-side-encryption", "s3.sse-kms-key-id",
       "s3.delete-enabled", "gcs.encryption-key", "gcs.decryption-key", "gcs.kms-key-name",
       // These only tune the speed.
       "s3.delete.batch-size", "s3.delete.num-threads", "gcs.delete.batch-size"});
  return std::ranges::count(kKeys, key) != 0 || key.starts_with("s3.delete.tags.");
}

bool speaks_of_safety(std::string key) {
  static constexpr auto kWords = std::to_array<std::string_view>(
      {"encryption", "decryption", "encrypt", "sse", "kms", "cpk", "cmek", "csek", "delete", "deletion"});
  // These end in the name of an account, a bucket or a tag, which may be any word.
  for (const char* family :
       {"adls.sas-token", "adls.connection-string", "s3.access-points.", "s3.write.tags."}) {
    if (key.starts_with(family)) return false;
  }
  std::ranges::replace_if(key, [](char c) { return c == '-' || c == '_'; }, '.');
  return std::ranges::any_of(split(to_lower(key), '.'),
                             [](const std::string& word) { return std::ranges::count(kWords, word) != 0; });
}

/// In Java's words, whichever library's property gives it.
std::string encryption_type(const Properties& properties) {
  std::string java = to_lower(first_property(properties, {"s3.sse.type"}).value_or(""));
  const auto python = first_property(properties, {"s3.server-side-encryption"});
  if (!python) {
    if (!java.empty()) return java;
    return first_property(properties, {"s3.sse-kms-key-id"}) ? "kms" : "none";
  }
  const Properties types{{"aes256", "s3"}, {"aws:kms", "kms"}, {"aws:kms:dsse", "dsse-kms"}};
  const auto type = types.find(to_lower(*python));
  if (type == types.end())
    throw InvalidInputError("s3.server-side-encryption must be AES256, aws:kms or aws:kms:dsse");
  if (!java.empty() && java != type->second)
    throw InvalidInputError("s3.sse.type and s3.server-side-encryption disagree; set only one");
  return type->second;
}

std::string customer_key(const std::string& base64, std::string_view setting) {
  constexpr size_t kKeyBytes = 32;
  std::string key = from_base64(base64).value_or("");
  if (key.size() != kKeyBytes) throw InvalidInputError(formatted("{} must be 256 bits in Base64", setting));
  return key;
}

std::string digest_of_customer_key(const std::string& base64) {
  return to_base64(md5_of(customer_key(base64, "with s3.sse.type=custom, s3.sse.key")));
}

Headers gcs_key_headers(const Properties& properties, std::string_view setting) {
  const auto key = first_property(properties, {setting});
  if (!key) return {};
  return {{"x-goog-encryption-algorithm", "AES256"},
          {"x-goog-encryption-key", *key},
          {"x-goog-encryption-key-sha256", to_base64(sha256_of(customer_key(*key, setting)))}};
}

Headers encryption_headers(const Properties& properties) {
  const std::string type = encryption_type(properties);
  const auto key = first_property(properties, {"s3.sse.key", "s3.sse-kms-key-id"});
  const auto kms_key = first_property(properties, {"s3.sse-kms-key-id"});
  if (kms_key && kms_key != key)
    throw InvalidInputError("s3.sse.key and s3.sse-kms-key-id disagree; set only one");
  const std::string name(kSseHeader);
  if (type == "kms" || type == "dsse-kms") {
    Headers headers{{name, type == "kms" ? "aws:kms" : "aws:kms:dsse"}};
    if (key) headers[name + "-aws-kms-key-id"] = *key;
    return headers;
  }
  if (type == "custom" && key && !kms_key) {
    const auto digest = first_property(properties, {"s3.sse.md5"});
    return {{name + "-customer-algorithm", "AES256"},
            {name + "-customer-key", *key},
            {name + "-customer-key-md5", digest ? *digest : digest_of_customer_key(*key)}};
  }
  if (type != "s3" && type != "none")
    throw InvalidInputError("s3.sse.type must be none, s3, kms, dsse-kms, or custom with s3.sse.key");
  if (key) {
    throw InvalidInputError(formatted(
        "{} would not be used; remove it, or choose an encryption that takes a key, such as s3.sse.type=kms",
        kms_key ? "s3.sse-kms-key-id" : "s3.sse.key"));
  }
  return type == "s3" ? Headers{{name, "AES256"}} : Headers();
}

}  // namespace

void refuse_unknown_safety_settings(const Properties& properties, std::string_view prefix) {
  for (const auto& [key, value] : properties) {
    if (!key.starts_with(prefix) || value.empty() || is_honoured_setting(key) || !speaks_of_safety(key))
      continue;
    throw UnsupportedError(formatted(
        "bergy cannot honour the storage property {}; remove it from the catalog's configuration, or from "
        "what its server hands out, and set that on the bucket instead",
        key));
  }
}

S3Safety::S3Safety(const Properties& properties)
    : on_create(encryption_headers(properties)),
      delete_tags(properties_under(properties, "s3.delete.tags.")) {
  for (const std::string_view prefix : {"s3.", "fs.s3a.", "hadoop.fs.s3a."})
    refuse_unknown_safety_settings(properties, prefix);
  if (!on_create.contains(std::string(kSseHeader))) on_access = on_create;

  if (const auto acl = first_property(properties, {"s3.acl"})) on_create["x-amz-acl"] = *acl;
  if (const auto kind = first_property(properties, {"s3.write.storage-class"}))
    on_create["x-amz-storage-class"] = *kind;
  if (const Properties tags = properties_under(properties, "s3.write.tags."); !tags.empty())
    on_create["x-amz-tagging"] = to_form(tags);

  if (bool_property(properties, "s3.delete-enabled", true)) return;
  reason_not_to_delete =
      delete_tags.empty()
          ? "s3.delete-enabled is false; leave the deleting to the catalog's server, or change that property "
            "where it is set, which may be on the server"
          : "s3.delete-enabled is false, so the tags of s3.delete.tags.* were added instead, for a lifecycle "
            "rule to act on";
}

GcsSafety::GcsSafety(const Properties& properties)
    : on_create(gcs_key_headers(properties, "gcs.encryption-key")),
      kms_key(string_property(properties, "gcs.kms-key-name", "")) {
  refuse_unknown_safety_settings(properties, "gcs.");
  const Headers for_reading = gcs_key_headers(properties, "gcs.decryption-key");
  if (!on_create.empty() && !kms_key.empty())
    throw InvalidInputError(
        "gcs.encryption-key and gcs.kms-key-name cannot both encrypt an object; set only one");
  if (!for_reading.empty()) on_read.push_back(for_reading);
  // What we wrote must be readable too.
  if (on_read.empty() || on_create != for_reading) on_read.push_back(on_create);
  if (!for_reading.empty() && on_create.empty() && kms_key.empty()) {
    reason_not_to_write =
        "gcs.decryption-key is set, but new objects would not be encrypted with it; set gcs.encryption-key "
        "too";
  }
}

Properties shareable_s3_safety_settings(const Properties& properties) {
  const bool is_key_secret = equals_ignoring_case(string_property(properties, "s3.sse.type", ""), "custom");
  Properties shared = properties;
  std::erase_if(shared, [&](const auto& property) {
    const std::string& key = property.first;
    if (key.starts_with("s3.sse.")) return is_key_secret && key != "s3.sse.type";
    return !(key.starts_with("s3.") && is_honoured_setting(key)) && key != "s3.acl" &&
           key != "s3.write.storage-class" && !key.starts_with("s3.write.tags.");
  });
  return shared;
}

}  // namespace bergy::cloud
