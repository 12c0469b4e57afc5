// Turns S3's settings for encryption into headers, and refuses those that bergy cannot honour.
#pragma once

#include <string>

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
  /// Empty if objects may be deleted.
  std::string reason_not_to_delete;
};

/// Those of them that hold no secret, for a server to hand to its clients.
Properties shareable_s3_safety_settings(const Properties& properties);

}  // namespace bergy::cloud
