#include "table/evolve/refs.h"

#include <algorithm>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/value_text.h"
#include "table/commit/conflicts/seen_snapshot.h"
#include "table/commit/snapshots/snapshot_writer.h"
#include "table/commit/snapshots/summary.h"
#include "table/evolve/required_values.h"

namespace bergy::table {
namespace {

std::string_view noun(bool is_tag) { return is_tag ? "tag" : "branch"; }

const SnapshotRef& require_ref(const TableState& table, const std::string& name,
                               std::optional<RefKind> kind) {
  const auto& refs = table.metadata->refs;
  const auto found = refs.find(name);
  if (found == refs.end()) {
    std::vector<std::string> names;
    for (const auto& [other, ref] : refs) names.push_back(other);
    throw NotFoundError(formatted("{} {} does not exist; {} has {}",
                                  kind ? noun(kind == RefKind::kTag) : "branch or tag", name, table.name,
                                  names.empty() ? "no snapshot yet" : join(names, ", ")));
  }
  const bool is_tag = found->second.is_tag;
  if (kind && is_tag != (kind == RefKind::kTag)) {
    throw InvalidInputError(formatted("{} is a {}, not a {}", name, noun(is_tag), noun(!is_tag)));
  }
  return found->second;
}

void check_retention(const RefRequest& request) {
  const Retention& retention = request.retention;
  if (retention.max_ref_age_ms.value_or(1) <= 0 || retention.max_snapshot_age_ms.value_or(1) <= 0 ||
      retention.min_snapshots_to_keep.value_or(1) <= 0) {
    throw InvalidInputError(formatted("the retention of {} must be greater than zero", request.name));
  }
  if (request.kind == RefKind::kTag && (retention.max_snapshot_age_ms || retention.min_snapshots_to_keep)) {
    throw InvalidInputError(
        formatted("the tag {} keeps one snapshot, so it takes no snapshot retention", request.name));
  }
}

/// Points a ref at the snapshot that was meant when the step was staged, whatever is committed afterwards.
class PointRef final : public Operation {
 public:
  using Edit = std::function<MetadataUpdates(const TableState& table, int64_t snapshot_id)>;

  PointRef(std::string description, int64_t snapshot_id, Edit edit)
      : description_(std::move(description)), snapshot_id_(snapshot_id), edit_(std::move(edit)) {}

  std::string description() const override { return description_; }

  MetadataUpdates apply(const Attempt& attempt) override {
    require_snapshot(attempt.table, snapshot_id_);
    if (!seen_) seen_.emplace(attempt, snapshot_id_);
    return edit_(attempt.table, seen_->id_in(attempt));
  }

 private:
  std::string description_;
  int64_t snapshot_id_;
  Edit edit_;
  std::optional<SeenSnapshot> seen_;
};

void point_ref(Transaction& transaction, std::string description, int64_t snapshot_id, PointRef::Edit edit) {
  transaction.stage(std::make_unique<PointRef>(std::move(description), snapshot_id, std::move(edit)));
}

int64_t target_of(const TableState& table, const RefRequest& request) {
  if (request.snapshot_id) return *request.snapshot_id;
  if (const Snapshot* current = table.metadata->current_snapshot()) return current->snapshot_id;
  throw InvalidInputError(formatted("{} has no snapshot yet for {} to point to", table.name, request.name));
}

/// A ref's head was read in order to point another at it. A lone step can count as having come before any
/// later commit to that ref; one that has company cannot.
void rely_on_head(Transaction& transaction, std::string_view ref) {
  if (!transaction.is_alone()) transaction.rely_on({.ref = std::string(ref)});
}

void require_free_name(const TableState& table, const std::string& name) {
  if (trim(name).empty()) throw InvalidInputError("a branch or tag needs a name");
  if (const auto other = table.metadata->refs.find(name); other != table.metadata->refs.end())
    throw AlreadyExistsError(formatted("{} {} already exists", noun(other->second.is_tag), name));
}

/// `ref`, with the snapshot and the request's retention.
MetadataUpdates set_ref(const TableState& table, const RefRequest& request, SnapshotRef ref,
                        int64_t snapshot_id) {
  check_retention(request);
  if (!ref.is_tag) require_values(table, require_snapshot(table, snapshot_id));
  ref.snapshot_id = snapshot_id;
  const Retention& retention = request.retention;
  if (retention.max_ref_age_ms) ref.max_ref_age_ms = retention.max_ref_age_ms;
  if (retention.max_snapshot_age_ms) ref.max_snapshot_age_ms = retention.max_snapshot_age_ms;
  if (retention.min_snapshots_to_keep) ref.min_snapshots_to_keep = retention.min_snapshots_to_keep;
  return {update::SetSnapshotRef{request.name, ref}};
}

/// A branch must point to a snapshot, so that of an empty table gets an empty one.
class CreateEmptyBranch final : public Operation {
 public:
  explicit CreateEmptyBranch(RefRequest request) : request_(std::move(request)) {}

  std::string description() const override { return "the new branch " + request_.name; }

  MetadataUpdates apply(const Attempt& attempt) override {
    const TableMetadata& metadata = *attempt.table.metadata;
    require_free_name(attempt.table, request_.name);
    // It could never be published, since it would not descend from main.
    if (metadata.current_snapshot() != nullptr)
      throw ConflictError("another writer gave the table its first rows");
    check_retention(request_);
    Properties summary;
    SummaryBuilder().write(metadata, nullptr, summary);
    const Retention& retention = request_.retention;
    MetadataUpdates updates =
        writer_.updates_adding(writer_.finish(attempt, nullptr, {}, {}, "append", std::move(summary)));
    updates.emplace_back(update::SetSnapshotRef{request_.name,
                                                {.snapshot_id = writer_.snapshot_id(),
                                                 .min_snapshots_to_keep = retention.min_snapshots_to_keep,
                                                 .max_snapshot_age_ms = retention.max_snapshot_age_ms,
                                                 .max_ref_age_ms = retention.max_ref_age_ms}});
    return updates;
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
  throw NotFoundError(formatted("{} has no snapshot {}", table.name, snapshot_id));
}

std::vector<const Snapshot*> current_ancestry(const TableMetadata& metadata) {
  const Snapshot* current = metadata.current_snapshot();
  return current != nullptr ? metadata.ancestry(current->snapshot_id) : std::vector<const Snapshot*>();
}

void create_ref(Transaction& transaction, const RefRequest& request) {
  const TableState& state = transaction.state();
  require_free_name(state, request.name);
  const bool is_tag = request.kind == RefKind::kTag;
  if (!is_tag && !request.snapshot_id && state.metadata->current_snapshot() == nullptr)
    return transaction.stage(std::make_unique<CreateEmptyBranch>(request));
  point_ref(transaction, formatted("the new {} {}", noun(is_tag), request.name), target_of(state, request),
            [request, is_tag](const TableState& table, int64_t target) {
              require_free_name(table, request.name);
              return set_ref(table, request, {.is_tag = is_tag}, target);
            });
  if (!request.snapshot_id) rely_on_head(transaction, kMainBranch);
}

void replace_ref(Transaction& transaction, const RefRequest& request) {
  require_ref(transaction.state(), request.name, request.kind);
  point_ref(transaction, "the change of " + request.name, target_of(transaction.state(), request),
            [request](const TableState& table, int64_t target) {
              return set_ref(table, request, require_ref(table, request.name, request.kind), target);
            });
  // Even alone, since it discards what was committed to its ref meanwhile.
  if (!request.snapshot_id) transaction.rely_on({.ref = std::string(kMainBranch)});
}

void remove_ref(Transaction& transaction, RefKind kind, const std::string& name) {
  if (name == kMainBranch) throw InvalidInputError("the branch main cannot be dropped");
  transaction.edit("the removal of " + name, [kind, name](const TableState& table) {
    require_ref(table, name, kind);
    return MetadataUpdates{update::RemoveSnapshotRef{name}};
  });
}

void rollback_to_snapshot(Transaction& transaction, int64_t snapshot_id) {
  point_ref(transaction, "the rollback", snapshot_id, [](const TableState& table, int64_t target) {
    if (!contains(current_ancestry(*table.metadata), target)) {
      throw InvalidInputError(
          formatted("cannot roll back to snapshot {}: it is no ancestor of the current one; "
                    "set_current_snapshot takes any",
                    target));
    }
    return point_to(table, kMainBranch, target);
  });
}

void rollback_to_timestamp(Transaction& transaction, int64_t timestamp_ms) {
  const Snapshot* newest = nullptr;
  for (const Snapshot* snapshot : current_ancestry(*transaction.state().metadata)) {
    const bool is_newer = newest == nullptr || snapshot->timestamp_ms > newest->timestamp_ms;
    if (snapshot->timestamp_ms < timestamp_ms && is_newer) newest = snapshot;
  }
  if (newest == nullptr) {
    throw NotFoundError(formatted("cannot roll back: {} has no snapshot from before {}",
                                  transaction.state().name, describe_time(timestamp_ms)));
  }
  rollback_to_snapshot(transaction, newest->snapshot_id);
}

void set_current_snapshot(Transaction& transaction, int64_t snapshot_id) {
  point_ref(transaction, "the new current snapshot", snapshot_id,
            [](const TableState& table, int64_t target) { return point_to(table, kMainBranch, target); });
}

void fast_forward(Transaction& transaction, const std::string& branch, const std::string& to) {
  const int64_t seen = require_ref(transaction.state(), to, std::nullopt).snapshot_id;
  point_ref(transaction, "the fast-forward of " + branch, seen,
            [branch, to](const TableState& table, int64_t target) {
              const Snapshot* head = branch_head(*table.metadata, branch);
              if (head != nullptr && !contains(table.metadata->ancestry(target), head->snapshot_id)) {
                throw InvalidInputError(
                    formatted("cannot fast-forward {} to {}: {} is at {}, which is no ancestor of {}", branch,
                              to, branch, describe_snapshot(*table.metadata, head->snapshot_id), to));
              }
              return point_to(table, branch, target);
            });
  rely_on_head(transaction, to);
}

}  // namespace bergy::table
