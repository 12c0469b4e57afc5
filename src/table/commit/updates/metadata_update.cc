#include "table/commit/updates/metadata_update.h"

#include <algorithm>
#include <unordered_set>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/random.h"
#include "base/time/clock.h"
#include "bergy/spec/schemas.h"
#include "table/commit/updates/known_layouts.h"
#include "table/commit/updates/requirement.h"
#include "table/encryption/rules.h"
#include "table/policies.h"

namespace bergy::table {
namespace {

/// Adds `item` under the id after the highest.
template <typename Item>
int32_t add_numbered(std::vector<Item>& items, Item item, int32_t Item::* id, int32_t first_id) {
  item.*id = first_id;
  for (const Item& other : items) item.*id = std::max(item.*id, other.*id + 1);
  return items.emplace_back(std::move(item)).*id;
}

template <typename Item>
int32_t resolve_id(const std::vector<Item>& items, int32_t Item::* id, int32_t wanted,
                   std::optional<int32_t> last_added, std::string_view what) {
  if (wanted == update::kLastAdded && last_added) return *last_added;
  if (std::ranges::find(items, wanted, id) == items.end()) {
    throw InvalidInputError(formatted("the table has no {} with the id {}", what, wanted));
  }
  return wanted;
}

template <typename Item>
void remove_ids(std::vector<Item>& items, int32_t Item::* id, const std::vector<int32_t>& removed,
                int32_t current, std::string_view what) {
  if (std::ranges::count(removed, current) > 0)
    throw InvalidInputError(formatted("the current {} cannot be removed", what));
  std::erase_if(items, [&](const Item& item) { return std::ranges::count(removed, item.*id) > 0; });
}

class MetadataBuilder {
 public:
  explicit MetadataBuilder(const TableMetadata* base)
      : base_(base), next_(base != nullptr ? *base : TableMetadata{.format_version = 1}) {
    if (const Snapshot* current = next_.current_snapshot()) first_current_id_ = current->snapshot_id;
  }

  void operator()(const update::AssignUuid& change) {
    if (!next_.table_uuid.empty() && next_.table_uuid != change.uuid) {
      throw InvalidInputError("a table's UUID cannot change");
    }
    next_.table_uuid = change.uuid;
  }

  void operator()(const update::UpgradeFormatVersion& change) {
    if (change.format_version > kNewestFormatVersion) {
      throw UnsupportedError(formatted("format version {} is not supported; the newest is {}",
                                       change.format_version, kNewestFormatVersion));
    }
    if (change.format_version < next_.format_version) {
      throw InvalidInputError(formatted("the format version cannot go back from {} to {}",
                                        next_.format_version, change.format_version));
    }
    next_.format_version = change.format_version;
    if (next_.table_uuid.empty()) next_.table_uuid = random_uuid();
  }

  void operator()(const update::AddSchema& change) {
    const Schema& schema = change.schema;
    validate_schema(schema, next_.format_version);
    next_.last_column_id = std::max(next_.last_column_id, highest_field_id(schema.fields));
    last_schema_id_ = known_id(next_, schema);
    if (!last_schema_id_) last_schema_id_ = add_numbered(next_.schemas, schema, &Schema::schema_id, 0);
  }

  void operator()(const update::SetCurrentSchema& change) {
    next_.current_schema_id =
        resolve_id(next_.schemas, &Schema::schema_id, change.schema_id, last_schema_id_, "schema");
    layout_changed_ = true;
  }

  void operator()(const update::AddSpec& change) {
    for (const PartitionField& field : change.spec.fields) {
      next_.last_partition_id = std::max(next_.last_partition_id, field.field_id);
    }
    last_spec_id_ = known_id(next_, change.spec);
    if (!last_spec_id_) last_spec_id_ = add_numbered(next_.specs, change.spec, &PartitionSpec::spec_id, 0);
  }

  void operator()(const update::SetDefaultSpec& change) {
    next_.default_spec_id =
        resolve_id(next_.specs, &PartitionSpec::spec_id, change.spec_id, last_spec_id_, "partition spec");
    layout_changed_ = true;
  }

  void operator()(const update::AddSortOrder& change) {
    last_order_id_ = known_id(next_, change.order);
    if (last_order_id_) return;
    // The id 0 is kept for no order.
    last_order_id_ = change.order.fields.empty()
                         ? next_.sort_orders.emplace_back().order_id
                         : add_numbered(next_.sort_orders, change.order, &SortOrder::order_id, 1);
  }

  void operator()(const update::SetDefaultSortOrder& change) {
    next_.default_sort_order_id =
        resolve_id(next_.sort_orders, &SortOrder::order_id, change.order_id, last_order_id_, "sort order");
    layout_changed_ = true;
  }

  void operator()(const update::AddSnapshot& change) {
    const Snapshot& snapshot = *change.snapshot;
    if (next_.find_snapshot(snapshot.snapshot_id) != nullptr) {
      throw InvalidInputError(formatted("snapshot {} exists already", snapshot.snapshot_id));
    }
    if (next_.format_version >= 2) {
      // As in Java, a snapshot that replaces the table has no parent, and so nothing to be ordered after.
      if (snapshot.sequence_number <= next_.last_sequence_number && snapshot.parent_snapshot_id) {
        throw StaleBaseError(formatted("sequence number {} is taken", snapshot.sequence_number));
      }
      next_.last_sequence_number = std::max(next_.last_sequence_number, snapshot.sequence_number);
    }
    if (next_.format_version >= 3) {
      if (!snapshot.first_row_id || *snapshot.first_row_id < next_.next_row_id) {
        throw StaleBaseError(formatted("row ids below {} are taken", next_.next_row_id));
      }
      if (snapshot.added_rows.value_or(0) < 0 ||
          __builtin_add_overflow(*snapshot.first_row_id, snapshot.added_rows.value_or(0), &next_.next_row_id))
        throw InvalidInputError(
            formatted("the added-rows of snapshot {} are out of range", snapshot.snapshot_id));
    }
    next_.snapshots.emplace_back(change.snapshot);
    added_snapshots_.insert(snapshot.snapshot_id);
  }

  void operator()(const update::SetSnapshotRef& change) {
    if (next_.find_snapshot(change.ref.snapshot_id) == nullptr) {
      throw InvalidInputError(formatted("cannot point {} to snapshot {}, which does not exist", change.name,
                                        change.ref.snapshot_id));
    }
    if (change.name == kMainBranch && change.ref.is_tag) throw InvalidInputError("main must be a branch");
    next_.refs[change.name] = change.ref;
  }

  void operator()(const update::RemoveSnapshots& change) {
    const std::unordered_set ids(change.snapshot_ids.begin(), change.snapshot_ids.end());
    const auto is_removed = [&](const auto& item) { return ids.contains(item.snapshot_id); };
    std::erase_if(next_.snapshots, [&](const auto& snapshot) { return ids.contains(snapshot.id()); });
    std::erase_if(next_.refs, [&](const auto& ref) { return is_removed(ref.second); });
    std::erase_if(next_.statistics, is_removed);
    std::erase_if(next_.partition_statistics, is_removed);
    // A log with a hole would give the wrong snapshot for the times in it, so all before the hole goes.
    auto& log = next_.snapshot_log;
    log.erase(log.begin(), std::find_if(log.rbegin(), log.rend(), is_removed).base());
  }

  void operator()(const update::RemoveSnapshotRef& change) { next_.refs.erase(change.name); }

  void operator()(const update::SetLocation& change) {
    next_.location = without_trailing_slashes(change.location);
  }

  void operator()(const update::SetProperties& change) {
    check_policies(change.updates);
    policy_changed_ = policy_changed_ || !policies_among(change.updates).empty();
    for (const auto& [key, value] : change.updates) next_.properties[key] = value;
  }

  void operator()(const update::RemoveProperties& change) {
    for (const std::string& key : change.removals) next_.properties.erase(key);
  }

  void operator()(const update::SetStatistics& change) {
    (*this)(update::RemoveStatistics{change.file.snapshot_id, change.of_partitions});
    (change.of_partitions ? next_.partition_statistics : next_.statistics).push_back(change.file);
  }

  void operator()(const update::RemoveStatistics& change) {
    std::erase_if(change.of_partitions ? next_.partition_statistics : next_.statistics,
                  [&](const StatisticsFile& file) { return file.snapshot_id == change.snapshot_id; });
  }

  void operator()(const update::RemoveSchemas& change) {
    remove_ids(next_.schemas, &Schema::schema_id, change.schema_ids, next_.current_schema_id, "schema");
  }

  void operator()(const update::RemoveSpecs& change) {
    remove_ids(next_.specs, &PartitionSpec::spec_id, change.spec_ids, next_.default_spec_id,
               "partition spec");
  }

  void operator()(const update::AddEncryptionKey& change) {
    next_.encryption_keys[change.key_id] = change.json;
  }
  void operator()(const update::RemoveEncryptionKey& change) { next_.encryption_keys.erase(change.key_id); }

  TableMetadata finish() {
    if (next_.location.empty() || next_.schemas.empty() || next_.specs.empty() || next_.sort_orders.empty()) {
      throw InvalidInputError("a new table needs a location, a schema, a partition spec and a sort order");
    }
    if (layout_changed_) check_sources();
    check_encryption();
    if (layout_changed_ || policy_changed_) check_policy_columns(next_);
    const int64_t now = next_timestamp_ms(next_);
    log_current_snapshot(now);
    next_.last_updated_ms = std::max(now, next_timestamp_ms(next_));
    return std::move(next_);
  }

 private:
  void check_encryption() const {
    check_key_properties(base_, next_);
    if (!next_.is_encrypted()) return;
    for (const int64_t id : added_snapshots_) {
      if (const Snapshot* added = next_.find_snapshot(id)) check_new_snapshot_key(next_, *added);
    }
  }

  void check_sources() const {
    const auto check = [&](const auto& field, std::string_view user) {
      if (field.transform.kind != TransformKind::kVoid && next_.schema().find(field.source_id) == nullptr) {
        throw InvalidInputError(
            formatted("the {} uses field {}, which the schema lacks", user, field.source_id));
      }
    };
    for (const PartitionField& field : next_.spec().fields) check(field, "partition spec");
    for (const SortField& field : next_.sort_order().fields) check(field, "sort order");
  }

  /// Only the last of a commit's snapshots is logged: the others were never current.
  void log_current_snapshot(int64_t now) {
    const Snapshot* current = next_.current_snapshot();
    if (current == nullptr || current->snapshot_id == first_current_id_) return;
    int64_t time = added_snapshots_.contains(current->snapshot_id) ? current->timestamp_ms : now;
    if (!next_.snapshot_log.empty()) time = std::max(time, next_.snapshot_log.back().timestamp_ms);
    next_.snapshot_log.push_back({.timestamp_ms = time, .snapshot_id = current->snapshot_id});
  }

  const TableMetadata* base_;
  TableMetadata next_;
  std::optional<int64_t> first_current_id_;
  std::unordered_set<int64_t> added_snapshots_;
  std::optional<int32_t> last_schema_id_;
  std::optional<int32_t> last_spec_id_;
  std::optional<int32_t> last_order_id_;
  bool layout_changed_ = false;
  bool policy_changed_ = false;
};

}  // namespace

TableMetadata apply_updates(const TableMetadata* base, std::span<const MetadataUpdate> updates) {
  MetadataBuilder builder(base);
  for (const MetadataUpdate& change : updates) std::visit(builder, change);
  return builder.finish();
}

int64_t next_timestamp_ms(const TableMetadata& metadata) {
  int64_t time = std::max(now_ms(), metadata.last_updated_ms);
  if (!metadata.snapshot_log.empty()) time = std::max(time, metadata.snapshot_log.back().timestamp_ms);
  if (!metadata.metadata_log.empty()) time = std::max(time, metadata.metadata_log.back().timestamp_ms);
  return time;
}

}  // namespace bergy::table
