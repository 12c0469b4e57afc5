// Turns the stores' settings for encryption into headers, and refuses those that bergy cannot honour.
#pragma once

#include <string>
#include <vector>

#include "bergy/snapshot.h"
#include "cloud/http.h"

// Storage properties about encryption and deletion. To ignore one would expose or lose data, so each is
// either honoured or refused.
namespace bergy::cloud {

/// Throws UnsupportedError if a property that starts with `prefix`, such as `gcs.`, speaks of encryption or
/// deletion, and is not one that bergy honours.
void refuse_unknown_safety_settings(const Properties& properties, std::string_view prefix);

struct S3Safety {
  /// Throws InvalidInputError if the properties contradict each other, and UnsupportedError as above.
  explicit S3Safety(const Properties& properties);

  /// For a new object: its encryption, ACL, storage class and tags.
  Headers on_create;
  /// For any other request about an object: the customer's key.
  Headers on_access;
  /// To add to an object before it is deleted, or instead.
  Properties delete_tags;
  /// Empty if objects may be deleted.
  std::string reason_not_to_delete;
};

struct GcsSafety {
  /// Throws as S3Safety does.
  explicit GcsSafety(const Properties& properties);

  /// The customer's key for new objects, or else the name of a KMS key. Both may be empty.
  Headers on_create;
  std::string kms_key;
  /// The keys to try on an object that is read, in order. There is at least one entry, which may be empty.
  std::vector<Headers> on_read;
  /// Empty if objects may be written.
  std::string reason_not_to_write;
};

/// Those of S3's settings that hold no secret, for a server to hand to its clients.
Properties shareable_s3_safety_settings(const Properties& properties);

}  // namespace bergy::cloud
