// What copying and relocating a table share.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "bergy/storage/file_io.h"
#include "maintain/move/copy.h"
#include "maintain/move/mover.h"

namespace bergy::maintain {

/// A folder that may hold what an interrupted run has left.
class TargetFolder : public Destination {
 public:
  TargetFolder(std::string source_folder, std::shared_ptr<FileIO> io, std::string folder);

  std::optional<int64_t> stored_size(const std::string& target) const override;
  /// All at once and durably, so that a file that is there is whole, also after a crash.
  void store(const std::string& source, const std::string& target, FileRole role,
             std::string_view bytes) override;
  /// The moved metadata of `source`, with a record of progress that does not depend on the source's log.
  TableMetadata with_progress_of(const TableState& source, TableMetadata moved);
  /// Earlier runs' files too, since a run that was killed has synced none.
  void sync();

  CopyResult result;

 protected:
  void note(int64_t size);

  std::string source_folder_;
  std::shared_ptr<FileIO> io_;
  std::string folder_;
  std::unordered_map<std::string, int64_t> sizes_;
  std::mutex mutex_;

 private:
  void publish(const std::string& target, std::string_view bytes) const;
};

/// The metadata at `location`, without the original's folder properties and log.
TableMetadata standing_alone(TableMetadata metadata, const std::string& location);

}  // namespace bergy::maintain
