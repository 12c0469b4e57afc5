// Looks entries up in the runs of a record of progress.
#include "table/progress/record.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/bytes/byte_order.h"
#include "base/errors.h"
#include "base/formatted.h"
#include "base/runtime/parallel.h"
#include "base/text.h"
#include "bergy/engine/snapshot_change.h"
#include "bergy/error.h"
#include "bergy/spec/value_text.h"
#include "table/commit/snapshots/summary.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

using progress::EntryId;
using progress::EntryKind;
using progress::EntryValue;

constexpr std::string_view kConfirmNone = "none";
constexpr std::string_view kConfirmReset = "reset";

/// Says how to go on if `read` finds a file of the record missing or damaged.
template <typename Read>
auto explaining_loss(const TableState& table, const Read& read) {
  const auto explain = [&] {
    rethrow_with_context(
        formatted("cannot read the record of progress of {} (restore its file, or forget all keys and "
                  "loaded files by setting the table property {} to '{}')",
                  table.name, kProgressConfirmed, kConfirmReset));
  };
  try {
    return read();
  } catch (const NotFoundError&) {
    explain();
    throw;
  } catch (const CorruptFileError&) {
    explain();
    throw;
  }
}

std::set<int64_t> unproven_snapshots(const progress::Record& record) {
  std::set<int64_t> ids;
  for (const progress::Run& run : record.runs) {
    if (run.unproven_with != 0) ids.insert(run.unproven_with);
  }
  return ids;
}

/// Counts the unproven runs that the answer names, and drops the others. One that does not fit is ignored.
void apply_confirmation(std::string_view answer, progress::Record& record) {
  std::set<int64_t> confirmed;
  if (answer != kConfirmNone) {
    for (const std::string& id : split(answer, ',')) confirmed.insert(parse_integer(trim(id)).value_or(0));
    if (confirmed.empty() || !std::ranges::includes(unproven_snapshots(record), confirmed)) return;
  }
  std::erase_if(record.runs, [&](const progress::Run& run) {
    return run.unproven_with != 0 && !confirmed.contains(run.unproven_with);
  });
  for (progress::Run& run : record.runs) run.unproven_with = 0;
}

bool is_same_version(std::string_view stamp, const LoadedFile& file) {
  if (stamp.size() != 2 * sizeof(int64_t)) return false;
  const auto modified_ms = read_little_endian<int64_t>(stamp.substr(sizeof(int64_t)));
  return read_little_endian<int64_t>(stamp) == file.size &&
         (modified_ms == file.modified_ms || modified_ms == 0 || file.modified_ms == 0);
}

}  // namespace

std::string stamp_of(const LoadedFile& file) {
  return little_endian(file.size) + little_endian(file.modified_ms);
}

ProgressRecord::ProgressRecord(const TableState& table, std::string_view branch) : lineage_(table) {
  const Snapshot* head = branch_head(*table.metadata, branch.empty() ? kMainBranch : branch);
  const std::optional<std::string> answer = find_property(table.metadata->properties, kProgressConfirmed);
  if (answer == kConfirmReset) return;
  record_ = explaining_loss(table, [&] { return lineage_.record_at(head); });
  if (answer) apply_confirmation(*answer, record_);
}

std::vector<EntryValue> ProgressRecord::look_up(std::span<const EntryId> ids, Doubt doubt) const {
  std::vector<size_t> order(ids.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) -> const EntryId& { return ids[i]; });
  std::vector<EntryId> sorted;
  sorted.reserve(ids.size());
  for (const size_t i : order) sorted.push_back(ids[i]);

  const std::vector<progress::Run>& runs = record_.runs;
  const auto is_lost = [&](const progress::Run& run) {
    return run.unproven_with != 0 && !lineage_.listing().contains(run.snapshot_id);
  };
  std::vector<std::vector<progress::RecordFile::Found>> found(ids.empty() ? 0 : runs.size());
  explaining_loss(lineage_.table(), [&] {
    parallel_for_files(lineage_.table().metadata->location, found.size(), [&](size_t i) {
      if (runs[i].unproven_with == 0 || (doubt == Doubt::kRefuse && !is_lost(runs[i])))
        found[i] = lineage_.open(runs[i].snapshot_id).find(sorted);
    });
  });

  std::vector<EntryValue> values(ids.size());
  std::vector<bool> is_known(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) {
    const auto unsaved = record_.unsaved.find(ids[i]);
    is_known[i] = unsaved != record_.unsaved.end();
    if (is_known[i]) values[i] = unsaved->second;
  }
  for (size_t run = 0; run < found.size(); ++run) {
    if (doubt == Doubt::kRefuse && is_lost(runs[run]) && std::ranges::count(is_known, false) > 0)
      refuse_to_guess();
    for (auto& [index, value] : found[run]) {
      if (is_known[order[index]]) continue;
      if (runs[run].unproven_with == 0) {
        is_known[order[index]] = true;
        values[order[index]] = std::move(value);
      } else if (value) {
        refuse_to_guess();
      }
    }
  }
  return values;
}

void ProgressRecord::refuse_to_guess() const {
  const std::string& table = lineage_.table().name;
  std::vector<std::string> ids;
  std::vector<std::string> commits;
  for (const int64_t id : unproven_snapshots(record_)) {
    if (std::ranges::any_of(record_.runs, [&](const progress::Run& run) {
          return run.unproven_with == id && !lineage_.listing().contains(run.snapshot_id);
        })) {
      throw InvalidInputError(formatted(
          "cannot tell what has been written to {}: its record of progress up to snapshot {} is gone from "
          "the table's statistics, which another engine may have dropped. Nothing was written. To go on "
          "without those keys and loaded files, set the table property {} to '{}'",
          table, id, kProgressConfirmed, kConfirmNone));
    }
    ids.push_back(std::to_string(id));
    commits.push_back(
        lineage_.listing().contains(id)
            ? formatted("snapshot {} ({})", id, describe_time(lineage_.open(id).header().timestamp_ms))
            : formatted("snapshot {}", id));
  }
  throw InvalidInputError(formatted(
      "cannot tell whether this has been written to {0} before: it was, up to {1}, but another engine has "
      "removed the history that shows whether that was rolled back. Nothing was written. If the table still "
      "has those commits, set the table property {2} to '{3}'; if it has not, to '{4}'",
      table, join(commits, " or "), kProgressConfirmed, join(ids, ","), kConfirmNone));
}

std::vector<EntryValue> ProgressRecord::look_up(EntryKind kind, std::span<const std::string> names) const {
  std::vector<EntryId> ids;
  for (const std::string& name : names) ids.push_back(progress::entry_id(kind, name));
  return look_up(ids);
}

std::vector<bool> ProgressRecord::has_keys(std::span<const std::string> keys) const {
  std::vector<bool> answers;
  for (const EntryValue& value : look_up(EntryKind::kKey, keys)) answers.push_back(value.has_value());
  return answers;
}

bool ProgressRecord::has_key(std::string_view key) const {
  return has_keys(std::array{std::string(key)}).front();
}

std::vector<std::optional<std::string>> ProgressRecord::values(std::span<const std::string> names) const {
  return look_up(EntryKind::kValue, names);
}

std::optional<std::string> ProgressRecord::value(std::string_view name) const {
  return std::move(values(std::array{std::string(name)}).front());
}

std::vector<ProgressRecord::FileState> ProgressRecord::states_of(std::span<const LoadedFile> files) const {
  std::vector<EntryId> ids;
  for (const LoadedFile& file : files) ids.push_back(progress::entry_id(EntryKind::kFile, file.location));
  std::vector<FileState> states;
  for (const EntryValue& stamp : look_up(ids)) {
    if (!stamp) {
      states.push_back(FileState::kNew);
    } else {
      states.push_back(is_same_version(*stamp, files[states.size()]) ? FileState::kLoaded
                                                                     : FileState::kChanged);
    }
  }
  return states;
}

std::set<std::string> staged_keys(const TableMetadata& metadata) {
  // Most snapshots have been current, and so need not be decoded.
  std::vector<int64_t> logged(metadata.snapshot_log.size());
  std::ranges::transform(metadata.snapshot_log, logged.begin(), &SnapshotLogEntry::snapshot_id);
  std::ranges::sort(logged);
  std::map<int64_t, std::string> staged;
  for (const auto& snapshot : metadata.snapshots) {
    if (std::ranges::binary_search(logged, snapshot.id()) ||
        !snapshot->summary.contains(summary_keys::kWapId))
      continue;
    if (auto key = find_property(snapshot->summary, summary_keys::kIdempotencyKey))
      staged.emplace(snapshot.id(), std::move(*key));
  }
  if (staged.empty()) return {};
  for (const auto& snapshot : metadata.snapshots) {
    if (snapshot->parent_snapshot_id) staged.erase(*snapshot->parent_snapshot_id);
    if (const auto published = progress::snapshot_referred_to(snapshot->summary)) staged.erase(*published);
  }
  std::set<std::string> keys;
  for (const auto& [id, key] : staged) keys.insert(key);
  return keys;
}

bool has_idempotency_key(const TableState& table, std::string_view branch, std::string_view key) {
  return !key.empty() && (ProgressRecord(table, branch).has_key(key) ||
                          staged_keys(*table.metadata).contains(std::string(key)));
}

}  // namespace bergy::table
