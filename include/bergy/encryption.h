// The service that guards the master keys of encrypted tables, and how to make a local file of such keys.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "bergy/storage/file_io.h"

namespace bergy {

/// Encrypts small keys with master keys that it never gives out. `key_id` is a table's `encryption.key-id`.
/// Any thread may call it. It throws AccessDeniedError for a master key that is missing, forbidden or wrong,
/// and IoError if it cannot be reached. No message may hold a key.
class KeyService {
 public:
  virtual ~KeyService() = default;

  virtual std::string wrap(std::string_view key, const std::string& key_id) = 0;
  /// Must throw, and not give other bytes, if `wrapped` was made with another master key.
  virtual std::string unwrap(std::string_view wrapped, const std::string& key_id) = 0;
};

/// The same storage, whose encrypted tables use `service`; for `open_catalog` in bergy/engine/catalogs.h.
/// A key that the service has unwrapped is remembered for five minutes.
std::shared_ptr<FileIO> with_key_service(std::shared_ptr<FileIO> io, std::shared_ptr<KeyService> service);

/// Adds a random master key of 256 bits to a local file, for the catalog property `encryption.key-file`.
/// A file that is missing is made, for its owner alone. Throws AlreadyExistsError if it has that id.
void create_key(const std::string& key_file, const std::string& key_id);

}  // namespace bergy
