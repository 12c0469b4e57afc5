#include "cloud/file_ios.h"

#include <algorithm>
#include <chrono>
#include <deque>
#include <map>
#include <mutex>

#include "base/files/location.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/runtime.h"
#include "cloud/configured_keys.h"
#include "storage/keys/key_services.h"
#include "storage/objects/abandonable_store.h"
#include "storage/objects/object_file_io.h"

namespace bergy::cloud {
namespace {

using StorePtr = std::shared_ptr<ObjectStore>;
using WallClock = std::chrono::system_clock;

enum class Service : uint8_t { kS3, kGcs, kAzure };

/// All that decides how a store behaves.
struct StoreKey {
  Service service = Service::kS3;
  std::string azure_container;
  Properties properties;

  bool operator==(const StoreKey&) const = default;
};

Service service_of(const std::string& scheme) {
  if (scheme == "s3" || scheme == "s3a" || scheme == "s3n") return Service::kS3;
  if (scheme == "gs" || scheme == "gcs") return Service::kGcs;
  if (scheme == "abfs" || scheme == "abfss" || scheme == "wasb" || scheme == "wasbs") return Service::kAzure;
  throw UnsupportedError(
      formatted("bergy has no storage for {}; it has local files, s3, gs and abfs", scheme));
}

StorePtr make_store(const StoreKey& key, const RequestSigner& signer) {
  if (key.service == Service::kS3) return make_abandonable(make_s3_store(key.properties, signer));
  if (key.service == Service::kGcs) return make_gcs_store(key.properties);
  return make_abandonable(make_azure_store(key.properties, key.azure_container));
}

/// A little before the first of the credentials expires.
WallClock::time_point renewal_time(const Properties& properties) {
  const auto now = WallClock::now();
  auto time = WallClock::time_point::max();
  for (const auto& [key, value] : properties) {
    if (key.find("token-expires-at") == std::string::npos) continue;
    const auto ms = parse_integer(value);
    // Beyond the year 2255 the clock overflows.
    if (!ms || *ms < 0 || *ms > 9'000'000'000'000) continue;
    const auto left = WallClock::time_point(std::chrono::milliseconds(*ms)) - now;
    const auto margin = std::min<WallClock::duration>(left / 4, std::chrono::minutes(5));
    time = std::min(time, now + std::max<WallClock::duration>(left - margin, std::chrono::milliseconds(500)));
  }
  return time;
}

}  // namespace

struct FileIOs::Shared {
  ObjectCaches caches;
  std::shared_ptr<KeyService> keys;
  std::mutex mutex;
  std::deque<std::pair<StoreKey, StorePtr>> recent;

  StorePtr store(const StoreKey& key) {
    constexpr size_t kMostStores = 16;
    const std::scoped_lock lock(mutex);
    for (const auto& [known, store] : recent) {
      if (known == key) return store;
    }
    recent.emplace_front(key, make_store(key, nullptr));
    if (recent.size() > kMostStores) recent.pop_back();
    return recent.front().second;
  }
};

namespace {

class TableStores final : public StoreSource {
 public:
  TableStores(std::shared_ptr<FileIOs::Shared> shared, StorageAccess access)
      : shared_(std::move(shared)), access_(std::move(access)) {
    if (!access_.credentials.empty()) schedule_renewal();
  }

  StorePtr store_for(const std::string& location) override {
    const std::scoped_lock lock(mutex_);
    if (access_.renew && WallClock::now() >= renew_at_) renew_credentials();
    return current_store(location);
  }

  bool renew(const std::string& location, const ObjectStore& denied) override {
    const std::scoped_lock lock(mutex_);
    if (!access_.renew) return false;
    // Requests that were in flight together are denied together, and one renewal serves them all.
    if (current_store(location).get() == &denied) renew_credentials();
    return current_store(location).get() != &denied;
  }

 private:
  void renew_credentials() {
    access_.credentials = access_.renew();
    stores_.clear();
    schedule_renewal();
  }

  void schedule_renewal() {
    renew_at_ = access_.credentials.empty() ? renewal_time(access_.properties) : WallClock::time_point::max();
    for (const StorageCredential& credential : access_.credentials)
      renew_at_ = std::min(renew_at_, renewal_time(credential.properties));
  }

  const StorageCredential* credential_for(const std::string& location) const {
    const std::string respelt = Location(location).text();
    const StorageCredential* best = nullptr;
    for (const StorageCredential& credential : access_.credentials) {
      const bool fits = location.starts_with(credential.prefix) || respelt.starts_with(credential.prefix);
      if (fits && (best == nullptr || credential.prefix.size() > best->prefix.size())) best = &credential;
    }
    return best;
  }

  StorePtr current_store(const std::string& location) {
    const ObjectPath path = object_path(location);
    const Service service = service_of(path.scheme);
    const std::string container = service == Service::kAzure ? path.authority : "";
    const StorageCredential* credential = credential_for(location);
    StorePtr& store = stores_[{service, container, credential}];
    if (store) return store;

    StoreKey key{service, container, access_.properties};
    if (credential != nullptr) {
      if (credential->properties.contains("s3.access-key-id")) {
        // These belong to the client's own identity, and would spoil or replace the vended keys.
        for (const char* own :
             {"s3.session-token", "s3.anonymous", "s3.role-arn", "client.role-arn", "client.assume-role.arn"})
          key.properties.erase(own);
      }
      key.properties = overlaid(std::move(key.properties), credential->properties);
    }
    store = access_.signer && service == Service::kS3 ? make_store(key, access_.signer) : shared_->store(key);
    return store;
  }

  std::shared_ptr<FileIOs::Shared> shared_;
  std::mutex mutex_;
  StorageAccess access_;
  WallClock::time_point renew_at_ = WallClock::time_point::min();
  std::map<std::tuple<Service, std::string, const StorageCredential*>, StorePtr> stores_;
};

}  // namespace

FileIOs::FileIOs(const Properties& properties) : shared_(std::make_shared<Shared>()) {
  shared_->keys = configured_key_service(properties);
  shared_->caches.disk = DiskCache::from(properties);
  shared_->caches.metadata = std::make_shared<MetadataCache>(
      integer_property(properties, "io.manifest.cache.max-total-bytes",
                       std::min<int64_t>(100 << 20, Runtime::current().memory_limit() / 8)));
}

std::shared_ptr<FileIO> FileIOs::make(StorageAccess access) const {
  return joined_with_keys(
      make_object_file_io(std::make_shared<TableStores>(shared_, std::move(access)), shared_->caches),
      shared_->keys);
}

}  // namespace bergy::cloud

std::shared_ptr<bergy::FileIO> bergy::make_file_io(const Properties& properties,
                                                   const CredentialSource& credentials) {
  const CredentialSource ask = [credentials] {
    try {
      return credentials();
    } catch (const CancelledError&) {
      throw;
    } catch (const std::exception& error) {
      // A NotFoundError, say, must not pass for that of the file.
      throw IoError(formatted("cannot get storage credentials: {}", error.what()));
    }
  };
  return cloud::FileIOs(properties).make({.properties = properties, .renew = credentials ? ask : nullptr});
}
