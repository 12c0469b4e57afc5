// Sets a load's bad rows aside in a CSV file, and takes them back if the load fails.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files/posix.h"
#include "bergy/engine/loading.h"
#include "bergy/engine/table_state.h"
#include "ingest/cell.h"

namespace bergy::ingest {

/// The CSV file that bad rows are added to. Unless `keep` is called, it is left as it was found.
/// Where the options name no file, the rows are held in memory. One thread at a time.
class Rejects {
 public:
  /// Throws InvalidInputError for a file that holds anything but earlier rejects, or that is being written.
  /// In a dry run it only counts. Otherwise the options must have a `reword`.
  explicit Rejects(const LoadOptions& options);
  Rejects(const Rejects&) = delete;
  Rejects& operator=(const Rejects&) = delete;
  ~Rejects();

  /// Throws InvalidInputError if the rows of that table must not reach the file, which is plain.
  void require_fit_for(const std::string& name, const TableMetadata& table) const;
  void add(const std::vector<BadRow>& rows);
  /// Takes back all that was added.
  void restart();
  /// Call before the commit, so that no crash leaves a row neither here nor in the table.
  void sync() const;
  void keep() { is_kept_ = true; }

  int64_t count() const { return count_; }
  /// The message that the first row would have failed the load with.
  const std::string& first_problem() const { return first_problem_; }
  /// The same without the value, for a table whose rows must reach no log.
  const std::string& first_place() const { return first_place_; }
  const std::vector<RejectedRow>& held() const { return held_; }

 private:
  std::string path_;
  std::function<std::string(std::string_view)> reword_;
  bool is_ours_ = false;
  posix::Descriptor file_;
  bool is_regular_ = false;
  int64_t earlier_bytes_ = 0;
  bool is_kept_ = false;
  int64_t count_ = 0;
  std::string first_problem_;
  std::string first_place_;
  std::vector<RejectedRow> held_;
};

}  // namespace bergy::ingest
