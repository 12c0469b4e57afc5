#include "maintain/cleanup/expire.h"

#include <algorithm>

#include "base/errors.h"
#include "base/formatted.h"
#include "base/plural.h"
#include "base/runtime/warnings.h"
#include "base/time/clock.h"
#include "catalog/full_disk.h"
#include "maintain/cleanup/deletion.h"
#include "maintain/cleanup/recent_states.h"
#include "maintain/cures/daily_tags.h"
#include "table/commit/snapshots/last_write.h"
#include "table/evolve/expiry.h"
#include "table/evolve/refs.h"
#include "table/policies.h"
#include "table/progress/upkeep.h"
#include "table/properties.h"

namespace bergy::maintain {
namespace {

class Expiry {
 public:
  Expiry(const Job& job, const ExpireOptions& options) : job_(job), inventory_(job), options_(options) {
    if (options.retain_last && *options.retain_last < 1)
      throw InvalidInputError("retain_last must be at least 1");
  }

  table::MetadataUpdates updates_for(const TableState& table) {
    ownership_ = require_may_delete(job_, table, "expire snapshots");
    const TableMetadata& metadata = *table.metadata;
    const table::Policy policy = table::policy_of(metadata, inherited_);
    const int64_t age = std::max(policy.keep_history_ms.value_or(5 * kDayMs), job_.least_history_ms);
    // A day's state could not be tagged once it had expired, so the tags go into the same commit.
    const table::MetadataUpdates tags = daily_tag_updates(table, policy, now_ms());
    const auto choose_from = [&](const TableMetadata& tagged) {
      return table::choose_expired(tagged, options_.older_than_ms.value_or(now_ - age),
                                   options_.retain_last.value_or(policy.keep_snapshots), now_);
    };
    table::MetadataUpdates updates =
        tags.empty() ? choose_from(metadata) : choose_from(table::apply_updates(&metadata, tags));
    if (!options_.older_than_ms) spare_recent_states(table, age, updates);
    if (!options_.snapshot_ids.empty()) updates.emplace_back(named_snapshots(table));
    if (updates.empty() && !options_.clean_expired_metadata) return updates;
    updates.insert(updates.begin(), tags.begin(), tags.end());
    table::keep_last_write(metadata, updates);
    try {
      inventory_.read_all(table);
    } catch (const CancelledError&) {
      throw;
    } catch (const Error&) {
      rethrow_with_context(formatted(
          "cannot expire snapshots of {}, and nothing was deleted (see `tools.check_table`)", table.name));
    }
    if (options_.clean_expired_metadata)
      remove_unused_layouts(table::apply_updates(&metadata, updates), updates);
    return updates;
  }

  /// The files that only the snapshots that `after` lacks had.
  std::vector<NamedFile> garbage(const TableState& before, const TableState& after) {
    std::set<int64_t> kept;
    for (const auto& snapshot : after.metadata->snapshots) kept.insert(snapshot.id());
    const FileSet candidates = inventory_.files_of(
        before, [&](const Snapshot& snapshot) { return !kept.contains(snapshot.snapshot_id); });
    if (candidates.empty()) return {};
    const FileSet needed = inventory_.all_files(after);
    std::vector<NamedFile> files;
    for (const auto& [key, file] : candidates) {
      if (!needed.contains(key) && ownership_.value().owns_named(file.location)) files.push_back(file);
    }
    spare_used(files, ownership_.value());
    return files;
  }

 private:
  /// A time that is given means what it does in Spark, where a snapshot is as old as its making.
  void spare_recent_states(const TableState& table, int64_t age, table::MetadataUpdates& updates) const {
    auto* expired = updates.empty() ? nullptr : std::get_if<table::update::RemoveSnapshots>(&updates.back());
    if (expired == nullptr) return;
    const std::set<int64_t> recent = recently_current(job_, table, age, now_);
    std::erase_if(expired->snapshot_ids, [&](int64_t id) { return recent.contains(id); });
    if (expired->snapshot_ids.empty()) updates.pop_back();
  }

  table::update::RemoveSnapshots named_snapshots(const TableState& table) const {
    for (const int64_t id : options_.snapshot_ids) {
      table::require_snapshot(table, id);
      for (const auto& [name, ref] : table.metadata->refs) {
        if (ref.snapshot_id == id)
          throw InvalidInputError(formatted("cannot expire snapshot {}: {} points to it", id, name));
      }
    }
    return {options_.snapshot_ids};
  }

  void remove_unused_layouts(const TableMetadata& next, table::MetadataUpdates& updates) const {
    std::vector<const Snapshot*> snapshots;
    std::set<int32_t> schemas{next.current_schema_id};
    for (const auto& snapshot : next.snapshots)
      schemas.insert(snapshots.emplace_back(snapshot.get())->schema_id.value_or(-1));
    const std::set<int32_t> specs = inventory_.specs_of(snapshots);
    table::update::RemoveSpecs unused_specs;
    for (const PartitionSpec& spec : next.specs) {
      if (spec.spec_id != next.default_spec_id && !specs.contains(spec.spec_id))
        unused_specs.spec_ids.push_back(spec.spec_id);
    }
    // An equality delete or an old partition spec may need the type of a column that only an unused schema
    // has.
    const bool needs_dropped_columns =
        specs.size() > specs.count(next.default_spec_id) || inventory_.has_equality_deletes(snapshots);
    table::update::RemoveSchemas unused_schemas;
    for (const Schema& schema : next.schemas) {
      if (!schemas.contains(schema.schema_id) && !needs_dropped_columns)
        unused_schemas.schema_ids.push_back(schema.schema_id);
    }
    if (!unused_specs.spec_ids.empty()) updates.emplace_back(std::move(unused_specs));
    if (!unused_schemas.schema_ids.empty()) updates.emplace_back(std::move(unused_schemas));
  }

  const Job& job_;
  Inventory inventory_;
  std::optional<catalog::Ownership> ownership_;
  const ExpireOptions& options_;
  Properties inherited_ = table::inherited_policies(*job_.catalog, job_.name);
  int64_t now_ = now_ms();
};

/// The expiry itself has succeeded, and where clients may not delete, the service removes such files.
void warn_of_files_left(const TableState& table, size_t unused, const Deletion& deletion) {
  try {
    std::rethrow_exception(deletion.refusal);
  } catch (const Error& refusal) {
    warn(formatted(
        "the snapshots of {} have expired, but {} of the {} that only they used may be left, for the "
        "catalog's own clean-up or for someone who may delete: {}",
        table.name, unused - deletion.deleted.size(), count_of(static_cast<int64_t>(unused), "file"),
        refusal.what()));
  }
}

}  // namespace

ExpiryPlan plan_expiry(const Job& job, const ExpireOptions& options) {
  Expiry expiry(job, options);
  const TableState before = job.load();
  TableState after = before;
  after.metadata = std::make_shared<TableMetadata>(
      table::apply_updates(before.metadata.get(), expiry.updates_for(before)));
  const auto is_removed = [&](const auto& ref) { return !after.metadata->refs.contains(ref.first); };
  return {std::ssize(before.metadata->snapshots) - std::ssize(after.metadata->snapshots),
          std::ranges::count_if(before.metadata->refs, is_removed), expiry.garbage(before, after)};
}

std::vector<NamedFile> expire_and_delete(const Job& job, const ExpireOptions& options) {
  Expiry expiry(job, options);
  TableState before;
  table::Transaction transaction = job.begin(job.load());
  table::progress::edit_history(transaction, "the expiry of snapshots",
                                [&](const TableState& table) { return expiry.updates_for(before = table); });
  try {
    transaction.commit();
  } catch (const IoError&) {
    catalog::rethrow_with_way_to_room(before);
  }

  // The state as committed also has what another writer added meanwhile.
  const TableState& after = transaction.state();
  try {
    const std::vector<NamedFile> files = expiry.garbage(before, after);
    Deletion deletion = delete_where_allowed(job, after, files);
    if (deletion.refusal) warn_of_files_left(after, files.size(), deletion);
    return std::move(deletion.deleted);
  } catch (const Error&) {
    rethrow_with_context(
        formatted("the snapshots of {} have expired, but files of theirs are left for remove_orphan_files",
                  after.name));
  }
}

ExpireResult expire_snapshots(const Job& job, const ExpireOptions& options) {
  const std::vector<NamedFile> files = expire_and_delete(job, options);
  const auto count = [&](FileRole role) { return std::ranges::count(files, role, &NamedFile::role); };
  return {count(FileRole::kData),     count(FileRole::kPositionDeletes), count(FileRole::kEqualityDeletes),
          count(FileRole::kManifest), count(FileRole::kManifestList),    count(FileRole::kStatistics)};
}

}  // namespace bergy::maintain
