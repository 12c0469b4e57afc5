#include "bergy/spec/listed_snapshot.h"

#include <array>
#include <mutex>
#include <string>

#include "format/metadata/metadata_json.h"

namespace bergy {

struct ListedSnapshot::Shared {
  std::mutex mutex;
  std::shared_ptr<const Snapshot> decoded;
  /// Without and with a sequence number, which is all that differs between format versions.
  std::array<std::string_view, 2> json;
  std::array<std::shared_ptr<const void>, 2> json_owners;
};

ListedSnapshot::ListedSnapshot(std::shared_ptr<const Snapshot> snapshot)
    : id_(snapshot->snapshot_id), shared_(std::make_shared<Shared>()) {
  shared_->decoded = std::move(snapshot);
}

ListedSnapshot::ListedSnapshot(int64_t id, std::string_view json, bool has_sequence_number,
                               std::shared_ptr<const void> file)
    : id_(id), shared_(std::make_shared<Shared>()) {
  const size_t form = has_sequence_number ? 1 : 0;
  shared_->json[form] = json;
  shared_->json_owners[form] = std::move(file);
}

const Snapshot* ListedSnapshot::get() const {
  const std::scoped_lock lock(shared_->mutex);
  if (!shared_->decoded) {
    const JsonDocument document(shared_->json[shared_->json[0].empty() ? 1 : 0]);
    shared_->decoded = std::make_shared<const Snapshot>(snapshot_from_json(document.root()));
  }
  return shared_->decoded.get();
}

std::string_view ListedSnapshot::json(int format_version) const {
  const size_t form = format_version > 1 ? 1 : 0;
  {
    const std::scoped_lock lock(shared_->mutex);
    if (!shared_->json[form].empty()) return shared_->json[form];
  }
  JsonWriter out;
  write_snapshot(out, *get(), format_version);
  auto text = std::make_shared<const std::string>(out.finish());
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->json[form].empty()) {
    shared_->json[form] = *text;
    shared_->json_owners[form] = std::move(text);
  }
  return shared_->json[form];
}

}  // namespace bergy
