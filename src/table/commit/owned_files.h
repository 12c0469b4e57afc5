// Tracks the files that a step wrote, to sync those that it commits and remove the rest.
#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "bergy/engine/table_state.h"

namespace bergy::table {

/// The files that one operation wrote or was given, over all its attempts. Safe to share between threads.
class OwnedFiles {
 public:
  /// Call before writing the file.
  void own(const std::string& location);
  /// The present attempt's snapshot refers to the file. Does nothing unless it is ours.
  void need(const std::string& location);
  void begin_attempt();

  void list_needed(std::vector<std::string>& locations) const;
  /// Appends the needed files that it has not given before.
  void take_unsynced(std::vector<std::string>& locations);
  /// Appends the files that no snapshot refers to, now that the last attempt has landed or failed.
  void collect_garbage(bool committed, std::vector<std::string>& locations) const;

 private:
  struct Use {
    bool needed = false;
    bool synced = false;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Use> files_;
};

/// Removes files of the table, and the folders below its location that this leaves empty.
/// A failure is only a warning, since the caller's outcome is settled.
void remove_files(const TableState& table, std::span<const std::string> locations) noexcept;

/// The second half of that, for files that are gone.
void remove_empty_folders(const TableState& table, std::span<const std::string> locations);

}  // namespace bergy::table
