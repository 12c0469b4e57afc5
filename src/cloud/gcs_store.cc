// Carries out an ObjectStore's requests on Google Cloud Storage, through Arrow's client.
#include <arrow/buffer.h>
#include <arrow/filesystem/gcsfs.h>
#include <arrow/io/interfaces.h>
#include <arrow/util/io_util.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <cerrno>
#include <future>
#include <mutex>
#include <set>

#include "base/formatted.h"
#include "base/properties.h"
#include "cloud/safety_settings.h"
#include "cloud/stores.h"

namespace bergy::cloud {
namespace {

arrow::fs::GcsOptions gcs_options(const Properties& properties) {
  using arrow::fs::GcsOptions;
  GcsOptions options = GcsOptions::Defaults();
  if (const auto token = first_property(properties, {"gcs.oauth2.token"})) {
    // Its true expiry is watched by whoever can renew it.
    options = GcsOptions::FromAccessToken(*token, std::chrono::system_clock::now() + std::chrono::days(365));
  } else if (bool_property(properties, "gcs.no-auth", false)) {
    options = GcsOptions::Anonymous();
  }
  if (const auto host = first_property(properties, {"gcs.service.host"})) {
    const size_t end = host->find("://");
    options.scheme = end == std::string::npos ? "https" : host->substr(0, end);
    options.endpoint_override =
        without_trailing_slashes(host->substr(end == std::string::npos ? 0 : end + 3));
  }
  options.project_id = first_property(properties, {"gcs.project-id"});
  options.retry_limit_seconds = 5;
  return options;
}

/// Google's client retries on its own, so no failure here is transient.
class GcsStore final : public ObjectStore {
 public:
  explicit GcsStore(const Properties& properties)
      : endpoint_(printable_url(string_property(properties, "gcs.service.host", "Google Cloud Storage"))),
        files_(value_of(arrow::fs::GcsFileSystem::Make(gcs_options(properties)))) {}

  ObjectBytes get(const ObjectPath& path, std::optional<ByteRange> range) override {
    const auto file = value_of(files_->OpenInputFile(name_of(path)));
    const int64_t size = value_of(file->GetSize());
    const int64_t offset = range ? std::min(range->offset, size) : 0;
    std::string bytes(std::min(range ? range->size : size, size - offset), '\0');
    if (!bytes.empty() &&
        value_of(file->ReadAt(offset, std::ssize(bytes), bytes.data())) != std::ssize(bytes))
      throw TransientError(formatted("the reply from {} was cut short", endpoint_));
    return {std::move(bytes), size, value_of(file->ReadMetadata())->Get("generation").ValueOr("")};
  }

  int64_t size_of(const ObjectPath& path) override {
    return value_of(value_of(files_->OpenInputFile(name_of(path)))->GetSize());
  }

  ObjectPage list(const ObjectPath& prefix, bool is_recursive, const std::string& /*token*/) override {
    arrow::fs::FileSelector selector;
    selector.base_dir = without_trailing_slashes(name_of(prefix));
    selector.allow_not_found = true;
    // Arrow leaves out the folders that have no marker, unless it lists all that they hold.
    selector.recursive = is_recursive || !prefix.key.ends_with("/metadata/");
    ObjectPage page;
    std::set<std::string> seen;
    for (const arrow::fs::FileInfo& file : value_of(files_->GetFileInfo(selector))) {
      std::string key(without_trailing_slashes(file.path().substr(prefix.authority.size() + 1)));
      const auto modified =
          std::chrono::duration_cast<std::chrono::milliseconds>(file.mtime().time_since_epoch());
      if (file.IsDirectory()) key += '/';
      if (const size_t slash = key.find('/', prefix.key.size()); !is_recursive && slash != std::string::npos)
        key.resize(slash + 1);
      if (seen.insert(key).second) page.entries.push_back({key, file.size(), modified.count()});
    }
    return page;
  }

  void put(const ObjectPath& path, std::string_view bytes) override {
    Upload upload = begin_upload(path);
    put_part(path, upload, bytes);
    complete_upload(path, upload);
  }

  bool put_if_absent(const ObjectPath& /*path*/, std::string_view /*bytes*/) override {
    throw UnsupportedError(
        "bergy has no conditional write for GCS, so two commits could overwrite each other; use a SQL or "
        "REST catalog");
  }

  Upload begin_upload(const ObjectPath& path) override {
    return {.stream = value_of(files_->OpenOutputStream(name_of(path), nullptr))};
  }
  void put_part(const ObjectPath& /*path*/, Upload& upload, std::string_view bytes) override {
    check(stream_of(upload).Write(bytes));
  }
  void complete_upload(const ObjectPath& /*path*/, const Upload& upload) override {
    check(stream_of(upload).Close());
  }
  /// Arrow cannot cancel an upload, and destroying its stream would publish half a file over the old one.
  /// So the stream is never destroyed. GCS discards an unfinished upload after a week.
  void abort_upload(const ObjectPath& /*path*/, const Upload& upload) override {
    static std::mutex mutex;
    static auto& unfinished = *new std::vector<std::shared_ptr<void>>;
    const std::scoped_lock lock(mutex);
    unfinished.push_back(upload.stream);
  }

  void remove(const ObjectPath& bucket, std::span<const std::string> keys) override {
    const size_t threads = std::min<size_t>(keys.size(), 16);
    std::vector<std::future<void>> work;
    for (size_t first = 0; first < threads; ++first) {
      work.push_back(std::async(std::launch::async, [&, first] {
        for (size_t index = first; index < keys.size(); index += threads) {
          if (keys[index].ends_with('/')) continue;  // Arrow removes a folder only with all that it holds.
          const arrow::Status status = files_->DeleteFile(formatted("{}/{}", bucket.authority, keys[index]));
          if (!is_missing(status)) check(status);
        }
      }));
    }
    for (std::future<void>& part : work) part.get();
  }

 private:
  static std::string name_of(const ObjectPath& path) { return formatted("{}/{}", path.authority, path.key); }
  static arrow::io::OutputStream& stream_of(const Upload& upload) {
    return *static_cast<arrow::io::OutputStream*>(upload.stream.get());
  }
  static bool is_missing(const arrow::Status& status) {
    return arrow::internal::ErrnoFromStatus(status) == ENOENT;
  }

  void check(const arrow::Status& status) const {
    if (status.ok()) return;
    if (is_missing(status))
      throw NotFoundError(formatted("it, or its bucket, does not exist at {}", endpoint_));
    const std::string message = formatted("{}: {}", endpoint_, status.message());
    const int code = arrow::internal::ErrnoFromStatus(status);
    if (code == EACCES || code == EPERM) throw AccessDeniedError(message);
    throw IoError(message);
  }

  template <typename T>
  T value_of(arrow::Result<T> result) const {
    check(result.status());
    return std::move(result).ValueUnsafe();
  }

  std::string endpoint_;
  std::shared_ptr<arrow::fs::GcsFileSystem> files_;
};

}  // namespace

std::shared_ptr<ObjectStore> make_gcs_store(const Properties& properties) {
  refuse_unknown_safety_settings(properties, "gcs.");
  return std::make_shared<GcsStore>(properties);
}

}  // namespace bergy::cloud
