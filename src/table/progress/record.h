// Reads a branch's record of progress: the idempotency keys, files and named values of the writes so far.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bergy/progress.h"
#include "table/progress/lineage.h"

namespace bergy::table {

/// The table property by which a user says what bergy cannot know. The next change of the record removes it.
inline constexpr std::string_view kProgressConfirmed = "bergy.progress.confirmed";

/// A question throws InvalidInputError if its answer depends on history that another engine has removed,
/// and NotFoundError or CorruptFileError if a file of the record is lost.
class ProgressRecord {
 public:
  /// `branch` is `main` if empty.
  ProgressRecord(const TableState& table, std::string_view branch);

  bool has_key(std::string_view key) const;
  std::vector<bool> has_keys(std::span<const std::string> keys) const;
  std::optional<std::string> value(std::string_view name) const;
  std::vector<std::optional<std::string>> values(std::span<const std::string> names) const;

  enum class FileState : uint8_t { kNew, kLoaded, kChanged };
  /// A file has changed if its size or time is not what it was when it was loaded.
  std::vector<FileState> states_of(std::span<const LoadedFile> files) const;

  // The rest is for commits.
  enum class Doubt : uint8_t { kRefuse, kTakeAsAbsent };
  std::vector<progress::EntryValue> look_up(std::span<const progress::EntryId> ids,
                                            Doubt doubt = Doubt::kRefuse) const;
  const progress::Lineage& lineage() const { return lineage_; }
  const progress::Record& content() const { return record_; }

 private:
  std::vector<progress::EntryValue> look_up(progress::EntryKind kind,
                                            std::span<const std::string> names) const;
  [[noreturn]] void refuse_to_guess() const;

  progress::Lineage lineage_;
  progress::Record record_;
};

/// What the record holds for a file.
std::string stamp_of(const LoadedFile& file);

/// Whether a write with this key was committed to the branch, or is staged for audit. False for an empty key.
bool has_idempotency_key(const TableState& table, std::string_view branch, std::string_view key);
/// The keys of the writes that are staged for audit, and were never published.
std::set<std::string> staged_keys(const TableMetadata& metadata);

}  // namespace bergy::table
