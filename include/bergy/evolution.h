// Builders that change a table's schema, partitioning, branches and tags.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "bergy/definitions.h"
#include "bergy/partitioning.h"
#include "bergy/types.h"

// Each builder collects steps, which see the result of the steps before them. `commit` checks them all and
// applies all or none: to the table at once, or to the transaction that made the builder. A step that is
// wrong or unsafe throws InvalidInputError or NotFoundError from `commit`, with the reason.

namespace bergy {

namespace api {
struct Access;
}  // namespace api

/// Changes a table's columns without rewriting a file.
/// A path is `total`, `address.city`, `items.element.price` (or `items.price`) or `scores.value`.
class UpdateSchema {
 public:
  /// Adds an optional column at the end of the table or, for `address.zip`, of that struct.
  UpdateSchema& add_column(const std::string& path, const Type& type, const std::string& doc = "");
  /// Adds `field`, whose name may hold dots, to the struct `parent`, or to the table if that is empty.
  /// A required field needs an initial default, and defaults need format version 3.
  UpdateSchema& add_field(const std::string& parent, const Field& field);
  UpdateSchema& delete_column(const std::string& path);
  UpdateSchema& rename_column(const std::string& path, const std::string& new_name);
  /// Widens the type: int to long, float to double, a decimal's precision; in version 3 also
  /// date to timestamp, and unknown to anything.
  UpdateSchema& update_column_type(const std::string& path, const Type& type);
  UpdateSchema& update_column_doc(const std::string& path, const std::string& doc);
  /// Sets what later writes store when they omit the column. NULL removes the default.
  UpdateSchema& set_default_value(const std::string& path, const Value& value);
  UpdateSchema& make_column_optional(const std::string& path);
  /// Refused unless the statistics of the table's files prove that the column holds no NULL.
  UpdateSchema& require_column(const std::string& path);
  UpdateSchema& move_first(const std::string& path);
  /// `sibling` is a path, or a name within the same struct.
  UpdateSchema& move_before(const std::string& path, const std::string& sibling);
  UpdateSchema& move_after(const std::string& path, const std::string& sibling);
  /// The required columns that identify a row. Empty removes them.
  UpdateSchema& set_identifier_fields(const std::vector<std::string>& paths);
  /// Adds, as optional, the fields that only `other` has, and widens the types that it has wider.
  UpdateSchema& union_by_name(const Schema& other);

  /// Throws ConflictError if another writer changed the schema meanwhile.
  void commit();

 private:
  friend struct api::Access;
  struct Impl;
  explicit UpdateSchema(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<Impl> impl_;
};

/// Changes how new files are partitioned. Old files keep the spec that they were written with.
class UpdateSpec {
 public:
  UpdateSpec& add_field(const PartitionTerm& term);
  /// Takes the partition field's name, such as `placed_at_hour`, or a column that one field alone uses.
  UpdateSpec& remove_field(const std::string& name);
  /// Takes the column and transform, such as `hour(placed_at)`.
  UpdateSpec& remove_field(const PartitionTerm& term);
  UpdateSpec& rename_field(const std::string& name, const std::string& new_name);

  /// Throws ConflictError if another writer changed the partitioning meanwhile.
  void commit();

 private:
  friend struct api::Access;
  struct Impl;
  explicit UpdateSpec(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<Impl> impl_;
};

/// Changes branches and tags, and which snapshot is current.
class ManageSnapshots {
 public:
  /// Without an id these take the current snapshot. They throw AlreadyExistsError if the name is taken.
  /// A branch of a table with no snapshot starts from a new, empty one.
  ManageSnapshots& create_branch(const std::string& name, std::optional<int64_t> snapshot_id = std::nullopt,
                                 const Retention& retention = {});
  ManageSnapshots& create_tag(const std::string& name, std::optional<int64_t> snapshot_id = std::nullopt,
                              const Retention& retention = {});
  /// These move one that exists. What `retention` leaves unset stays as it was.
  ManageSnapshots& replace_branch(const std::string& name, std::optional<int64_t> snapshot_id = std::nullopt,
                                  const Retention& retention = {});
  ManageSnapshots& replace_tag(const std::string& name, std::optional<int64_t> snapshot_id = std::nullopt,
                               const Retention& retention = {});
  ManageSnapshots& remove_branch(const std::string& name);
  ManageSnapshots& remove_tag(const std::string& name);

  /// Goes back to an ancestor of the current snapshot.
  ManageSnapshots& rollback_to_snapshot(int64_t snapshot_id);
  /// Goes back to the newest ancestor that was committed before this time.
  ManageSnapshots& rollback_to_timestamp(int64_t timestamp_ms);
  /// Makes any snapshot the current one.
  ManageSnapshots& set_current_snapshot(int64_t snapshot_id);
  /// Moves `branch` to the snapshot of the branch or tag `to`, of which it must be an ancestor.
  ManageSnapshots& fast_forward(const std::string& branch, const std::string& to);
  /// Applies an append or a dynamic overwrite to the current snapshot, or any direct child of it.
  ManageSnapshots& cherrypick_snapshot(int64_t snapshot_id);
  /// Cherry-picks the snapshot that was staged under this write-audit-publish id.
  ManageSnapshots& publish_changes(const std::string& wap_id);
  /// Undoes one commit with a new one, keeping those after it, or says which of them depends on it.
  ManageSnapshots& revert_snapshot(int64_t snapshot_id);

  void commit();

 private:
  friend struct api::Access;
  struct Impl;
  explicit ManageSnapshots(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<Impl> impl_;
};

}  // namespace bergy
