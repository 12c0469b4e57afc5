#include "table/evolve/refs.h"

#include <algorithm>
#include <format>

#include "format/text.h"
#include "format/value_text.h"
#include "table/commit/snapshot_writer.h"
#include "table/commit/summary.h"
#include "table/evolve/required_values.h"

namespace bergy::table {
namespace {

using format::kMainBranch;

std::string_view noun(bool is_tag) { return is_tag ? "tag" : "branch"; }

const SnapshotRef& require_ref(const TableState& table, const std::string& name,
                               std::optional<RefKind> kind) {
  const auto& refs = table.metadata->refs;
  const auto found = refs.find(name);
  if (found == refs.end()) {
    std::vector<std::string> names;
    for (const auto& [other, ref] : refs) names.push_back(other);
    throw NotFoundError(std::format("{} {} does not exist; {} has {}",
                                    kind ? noun(kind == RefKind::kTag) : "branch or tag", name, table.name,
                                    names.empty() ? "no snapshot yet" : format::join(names, ", ")));
  }
  const bool is_tag = found->second.is_tag;
  if (kind && is_tag != (kind == RefKind::kTag)) {
    throw InvalidInputError(std::format("{} is a {}, not a {}", name, noun(is_tag), noun(!is_tag)));
  }
  return found->second;
}

void check_retention(const RefRequest& request) {
  const Retention& retention = request.retention;
  if (retention.max_ref_age_ms.value_or(1) <= 0 || retention.max_snapshot_age_ms.value_or(1) <= 0 ||
      retention.min_snapshots_to_keep.value_or(1) <= 0) {
    throw InvalidInputError(std::format("the retention of {} must be greater than zero", request.name));
  }
  if (request.kind == RefKind::kTag && (retention.max_snapshot_age_ms || retention.min_snapshots_to_keep)) {
    throw InvalidInputError(
        std::format("the tag {} keeps one snapshot, so it takes no snapshot retention", request.name));
  }
}

/// `ref`, with the request's snapshot and retention.
MetadataUpdates set_ref(const TableState& table, const RefRequest& request, SnapshotRef ref) {
  check_retention(request);
  const Snapshot* target = request.snapshot_id ? &require_snapshot(table, *request.snapshot_id)
                                               : table.metadata->current_snapshot();
  if (target == nullptr) {
    throw InvalidInputError(
        std::format("{} has no snapshot yet for {} to point to", table.name, request.name));
  }
  if (!ref.is_tag) require_values(table, *target);
  ref.snapshot_id = target->snapshot_id;
  const Retention& retention = request.retention;
  if (retention.max_ref_age_ms) ref.max_ref_age_ms = retention.max_ref_age_ms;
  if (retention.max_snapshot_age_ms) ref.max_snapshot_age_ms = retention.max_snapshot_age_ms;
  if (retention.min_snapshots_to_keep) ref.min_snapshots_to_keep = retention.min_snapshots_to_keep;
  return {update::SetSnapshotRef{request.name, ref}};
}

class CreateRef final : public Operation {
 public:
  explicit CreateRef(RefRequest request) : request_(std::move(request)) {}

  std::string description() const override {
    return std::format("the new {} {}", noun(request_.kind == RefKind::kTag), request_.name);
  }

  MetadataUpdates apply(const Attempt& attempt) override {
    const format::TableMetadata& metadata = *attempt.table.metadata;
    if (format::trim(request_.name).empty()) throw InvalidInputError("a branch or tag needs a name");
    if (const auto other = metadata.refs.find(request_.name); other != metadata.refs.end()) {
      throw AlreadyExistsError(
          std::format("{} {} already exists", noun(other->second.is_tag), request_.name));
    }
    const bool is_tag = request_.kind == RefKind::kTag;
    if (is_tag || request_.snapshot_id || metadata.current_snapshot() != nullptr) {
      return set_ref(attempt.table, request_, {.is_tag = is_tag});
    }
    // A branch must point to a snapshot, so that of an empty table gets an empty one.
    check_retention(request_);
    Properties summary;
    SummaryBuilder().write(metadata, nullptr, summary);
    const Retention& retention = request_.retention;
    return {update::AddSnapshot{writer_.finish(attempt, nullptr, {}, {}, "append", std::move(summary))},
            update::SetSnapshotRef{request_.name,
                                   {.snapshot_id = writer_.snapshot_id(),
                                    .min_snapshots_to_keep = retention.min_snapshots_to_keep,
                                    .max_snapshot_age_ms = retention.max_snapshot_age_ms,
                                    .max_ref_age_ms = retention.max_ref_age_ms}}};
  }

 private:
  RefRequest request_;
  SnapshotWriter writer_;
};

bool contains(const std::vector<const Snapshot*>& snapshots, int64_t snapshot_id) {
  return std::ranges::count(snapshots, snapshot_id, &Snapshot::snapshot_id) > 0;
}

MetadataUpdates point_to(const TableState& table, std::string_view branch, int64_t snapshot_id) {
  const Snapshot* head = table.metadata->snapshot_of_ref(branch);
  if (head != nullptr && head->snapshot_id == snapshot_id) return {};
  require_values(table, require_snapshot(table, snapshot_id));
  return {move_branch(*table.metadata, branch, snapshot_id)};
}

}  // namespace

const Snapshot& require_snapshot(const TableState& table, int64_t snapshot_id) {
  if (const Snapshot* snapshot = table.metadata->find_snapshot(snapshot_id)) return *snapshot;
  throw NotFoundError(std::format("{} has no snapshot {}", table.name, snapshot_id));
}

std::vector<const Snapshot*> current_ancestry(const format::TableMetadata& metadata) {
  const Snapshot* current = metadata.current_snapshot();
  return current != nullptr ? metadata.ancestry(current->snapshot_id) : std::vector<const Snapshot*>();
}

void create_ref(Transaction& transaction, const RefRequest& request) {
  transaction.stage(std::make_unique<CreateRef>(request));
}

void replace_ref(Transaction& transaction, const RefRequest& request) {
  transaction.edit("the change of " + request.name, [request](const TableState& table) {
    return set_ref(table, request, require_ref(table, request.name, request.kind));
  });
}

void remove_ref(Transaction& transaction, RefKind kind, const std::string& name) {
  if (name == kMainBranch) throw InvalidInputError("the branch main cannot be dropped");
  transaction.edit("the removal of " + name, [kind, name](const TableState& table) {
    require_ref(table, name, kind);
    return MetadataUpdates{update::RemoveSnapshotRef{name}};
  });
}

void rollback_to_snapshot(Transaction& transaction, int64_t snapshot_id) {
  transaction.edit("the rollback", [snapshot_id](const TableState& table) {
    require_snapshot(table, snapshot_id);
    if (!contains(current_ancestry(*table.metadata), snapshot_id)) {
      throw InvalidInputError(
          std::format("cannot roll back to snapshot {}: it is no ancestor of the current one; "
                      "set_current_snapshot takes any",
                      snapshot_id));
    }
    return point_to(table, kMainBranch, snapshot_id);
  });
}

void rollback_to_timestamp(Transaction& transaction, int64_t timestamp_ms) {
  const Snapshot* newest = nullptr;
  for (const Snapshot* snapshot : current_ancestry(*transaction.state().metadata)) {
    const bool is_newer = newest == nullptr || snapshot->timestamp_ms > newest->timestamp_ms;
    if (snapshot->timestamp_ms < timestamp_ms && is_newer) newest = snapshot;
  }
  if (newest == nullptr) {
    throw NotFoundError(std::format("cannot roll back: {} has no snapshot from before {}",
                                    transaction.state().name, format::describe_time(timestamp_ms)));
  }
  rollback_to_snapshot(transaction, newest->snapshot_id);
}

void set_current_snapshot(Transaction& transaction, int64_t snapshot_id) {
  transaction.edit("the new current snapshot", [snapshot_id](const TableState& table) {
    return point_to(table, kMainBranch, snapshot_id);
  });
}

void fast_forward(Transaction& transaction, const std::string& branch, const std::string& to) {
  const int64_t target = require_ref(transaction.state(), to, std::nullopt).snapshot_id;
  // The target is fixed here, so that what another writer adds to `to` is not published unseen.
  transaction.edit("the fast-forward of " + branch, [branch, to, target](const TableState& table) {
    require_snapshot(table, target);
    const Snapshot* head = branch_head(*table.metadata, branch);
    if (head != nullptr && !contains(table.metadata->ancestry(target), head->snapshot_id)) {
      throw InvalidInputError(
          std::format("cannot fast-forward {} to {}: {} is at {}, which is no ancestor of {}", branch, to,
                      branch, describe_snapshot(*table.metadata, head->snapshot_id), to));
    }
    return point_to(table, branch, target);
  });
}

}  // namespace bergy::table
