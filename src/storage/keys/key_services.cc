#include "storage/keys/key_services.h"

#include <chrono>
#include <map>
#include <mutex>

#include "bergy/error.h"
#include "bergy/storage/forwarding_file_io.h"

namespace bergy {
namespace {

class RememberingService final : public KeyService {
 public:
  explicit RememberingService(std::shared_ptr<KeyService> service) : service_(std::move(service)) {}

  std::string wrap(std::string_view key, const std::string& key_id) override {
    std::string wrapped = service_->wrap(key, key_id);
    remember({key_id, wrapped}, std::string(key));
    return wrapped;
  }

  std::string unwrap(std::string_view wrapped, const std::string& key_id) override {
    const Name name(key_id, wrapped);
    {
      const std::scoped_lock lock(mutex_);
      const auto found = known_.find(name);
      if (found != known_.end() && Clock::now() < found->second.until) return found->second.key;
    }
    std::string key = service_->unwrap(wrapped, key_id);
    remember(name, key);
    return key;
  }

 private:
  using Clock = std::chrono::steady_clock;
  /// The master key's id, and the wrapped key.
  using Name = std::pair<std::string, std::string>;
  struct Known {
    std::string key;
    Clock::time_point until;
  };

  void remember(const Name& name, std::string key) {
    constexpr std::chrono::minutes kLifetime(5);
    const Clock::time_point now = Clock::now();
    const std::scoped_lock lock(mutex_);
    std::erase_if(known_, [&](const auto& entry) { return entry.second.until <= now; });
    known_[name] = {std::move(key), now + kLifetime};
  }

  std::shared_ptr<KeyService> service_;
  std::mutex mutex_;
  std::map<Name, Known> known_;
};

class KeyedFileIO final : public ForwardingFileIO {
 public:
  KeyedFileIO(std::shared_ptr<FileIO> io, std::shared_ptr<KeyService> service)
      : ForwardingFileIO(io), io_(std::move(io)), service_(std::move(service)) {}

  void remove_all(std::span<const std::string> locations) override { io_->remove_all(locations); }
  std::shared_ptr<KeyService> key_service() override { return service_; }

 private:
  std::shared_ptr<FileIO> io_;
  std::shared_ptr<KeyService> service_;
};

}  // namespace

std::shared_ptr<KeyService> remembering(std::shared_ptr<KeyService> service) {
  return std::make_shared<RememberingService>(std::move(service));
}

std::shared_ptr<FileIO> joined_with_keys(std::shared_ptr<FileIO> io, std::shared_ptr<KeyService> service) {
  return service ? std::make_shared<KeyedFileIO>(std::move(io), std::move(service)) : io;
}

std::shared_ptr<FileIO> with_key_service(std::shared_ptr<FileIO> io, std::shared_ptr<KeyService> service) {
  if (!io || !service) throw InvalidInputError("with_key_service needs a FileIO and a KeyService");
  return joined_with_keys(std::move(io), remembering(std::move(service)));
}

}  // namespace bergy
