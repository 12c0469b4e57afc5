#include "reliability/simulation/actions.h"

#include <algorithm>
#include <limits>

#include "api/access.h"
#include "base/formatted.h"
#include "maintain/cleanup/expire.h"
#include "maintain/cleanup/orphans.h"
#include "maintain/erase/erase.h"
#include "maintain/rewrite/rewrite.h"

namespace bergy::test {
namespace {

// Few, so that writers meet.
constexpr int64_t kIds = 6;
constexpr int64_t kParts = 2;

void stage(Transaction& transaction, const Statement& statement) {
  using enum Statement::Kind;
  const std::string filter = statement.where.filter();
  switch (statement.kind) {
    case kAppend: transaction.append(stream_of(statement.rows)); break;
    case kDelete: transaction.delete_rows(filter); break;
    case kUpdate: transaction.update(filter, {{"value", statement.value}}); break;
    case kUpsert:
    case kEqualityUpsert:
      transaction.upsert(stream_of(statement.rows),
                         {.keys = {"id"}, .equality_deletes = statement.kind == kEqualityUpsert});
      break;
    case kOverwrite: transaction.overwrite(stream_of(statement.rows), filter); break;
    case kOverwritePartitions: transaction.dynamic_partition_overwrite(stream_of(statement.rows)); break;
  }
}

class Chooser {
 public:
  Chooser(const Client& client, const Table& table, History& history, Dice& dice)
      : client_(client), table_(table), history_(history), dice_(dice) {
    const auto metadata = state_of(table).metadata;
    for (const Snapshot* snapshot : metadata->ancestry(metadata->current_snapshot()->snapshot_id)) {
      if (history.rows_of.contains(snapshot->snapshot_id)) ancestors_.push_back(*snapshot);
    }
  }

  Action choose(Activity activity) {
    using Does = Statement::Kind;
    switch (activity) {
      case Activity::kRead: return read();
      case Activity::kAppend: return change({insertion(Does::kAppend)});
      case Activity::kAppendNull: return append_null();
      case Activity::kDelete: return change({{Does::kDelete, selection()}});
      case Activity::kUpdate: return change({update(selection())});
      case Activity::kUpsert: return change({insertion(Does::kUpsert)});
      case Activity::kEqualityUpsert: return change({insertion(Does::kEqualityUpsert)});
      case Activity::kOverwrite: return change({overwrite()});
      case Activity::kOverwritePartitions: return change({insertion(Does::kOverwritePartitions)});
      case Activity::kDeleteThenAppend:
        return change({{Does::kDelete, selection()}, insertion(Does::kAppend)});
      case Activity::kAppendThenUpdate: return append_then_update();
      case Activity::kRollBack: return roll_back();
      case Activity::kRevert: return revert();
      case Activity::kTag: return tag();
      case Activity::kToggleRequired: return toggle_required();
      case Activity::kUpgrade:
        return {"upgrade",
                [table = table_]() mutable { table.transaction().upgrade_table_version(3).commit(); }};
      case Activity::kErase: return erase();
      default: return upkeep(activity);
    }
  }

 private:
  const Rows& rows_of(const Snapshot& snapshot) const { return history_.rows_of.at(snapshot.snapshot_id); }
  const Snapshot& recent_ancestor(size_t first) {
    return ancestors_[std::min<size_t>(first + (dice_.one_in(3) ? 1 : 0), ancestors_.size() - 1)];
  }

  Selection selection() {
    const int64_t kind = dice_.below(6);
    const int64_t low = dice_.below(kind == 0 ? kParts : kind == 1 ? history_.last_value + 1 : kIds);
    if (kind == 0) return {"part", low, low};
    return kind == 1 ? Selection{"value", low, low + 2} : Selection{"id", low, low + dice_.below(2)};
  }

  Statement insertion(Statement::Kind kind) {
    Statement statement{kind, selection()};
    const int64_t part = dice_.below(kParts);
    const int64_t id = dice_.below(kIds - 1);
    statement.rows.push_back({id, part, ++history_.last_value});
    if (!dice_.one_in(3))
      statement.rows.push_back({id + 1 + dice_.below(kIds - id - 1), part, ++history_.last_value});
    return statement;
  }

  /// Its filter must match its own rows.
  Statement overwrite() {
    Statement statement = insertion(Statement::Kind::kOverwrite);
    Selection& where = statement.where;
    for (Row& row : statement.rows) {
      if (where.column == "part") row.part = where.low;
      if (where.column == "value") where.high = *row.value;
      if (where.column == "id") where = {"id", statement.rows.front().id, row.id};
    }
    return statement;
  }

  Statement update(Selection where) {
    return {.kind = Statement::Kind::kUpdate, .where = std::move(where), .value = ++history_.last_value};
  }

  Action change(const std::vector<Statement>& statements) const {
    Action action;
    for (const Statement& statement : statements)
      action.text += (action.text.empty() ? "" : ", then ") + statement.to_string();
    action.run = [statements, table = table_]() mutable {
      Transaction transaction = table.transaction();
      for (const Statement& statement : statements) stage(transaction, statement);
      transaction.commit();
    };
    const Rows& seen = rows_of(ancestors_.front());
    action.permitted = [=, isolation = history_.isolation](const Rows& current) {
      return permitted_results(statements, seen, current, isolation);
    };
    action.must_commit = !action.permitted(seen).contains(seen);
    return action;
  }

  Action append_null() {
    Statement statement = insertion(Statement::Kind::kAppend);
    statement.rows.front().value.reset();
    Action action = change({statement});
    action.may_be_refused = is_value_required();
    return action;
  }

  Action append_then_update() {
    const Statement append = insertion(Statement::Kind::kAppend);
    const int64_t value = append.rows.front().value.value();
    return change({append, update({"value", value, value})});
  }

  Action read() {
    const Snapshot& snapshot = dice_.pick(ancestors_);
    const Selection where = dice_.one_in(2) ? selection() : Selection{"id", 0, kIds};
    Rows expected = rows_of(snapshot);
    std::erase_if(expected, [&](const Row& row) { return !where.matches(row); });
    return {"read where " + where.filter(), [=, table = table_] {
              const Rows rows =
                  read_rows(table, {.filter = where.filter(), .snapshot_id = snapshot.snapshot_id});
              if (rows != expected)
                throw WrongRows(formatted("[{}], not [{}]", to_text(rows), to_text(expected)));
            }};
  }

  Action roll_back() {
    const Snapshot& target = recent_ancestor(1);
    return {.text = formatted("roll back to [{}]", to_text(rows_of(target))),
            .run = [id = target.snapshot_id,
                    table = table_]() mutable { table.manage_snapshots().rollback_to_snapshot(id).commit(); },
            .permitted = [rows = rows_of(target)](const Rows&) { return std::set{rows}; }};
  }

  Action revert() {
    const Snapshot& target = recent_ancestor(0);
    const auto parent = history_.rows_of.find(target.parent_snapshot_id.value_or(0));
    if (parent == history_.rows_of.end()) return read();
    const Rows gone = without(rows_of(target), parent->second);
    const Rows back = without(parent->second, rows_of(target));
    return {.text = formatted("revert [{}] to [{}]", to_text(gone), to_text(back)),
            .run = [id = target.snapshot_id,
                    table = table_]() mutable { table.manage_snapshots().revert_snapshot(id).commit(); },
            .permitted =
                [=](const Rows& current) {
                  const std::optional<Rows> rows = exchanged(current, gone, back);
                  return rows ? std::set{*rows} : std::set<Rows>();
                },
            .must_commit = true,
            .may_be_refused = true};
  }

  Action tag() {
    const std::string name = formatted("tag{}", ++history_.last_value);
    return {.text = "create " + name,
            .run = [name, table = table_]() mutable { table.manage_snapshots().create_tag(name).commit(); },
            .must_commit = true};
  }

  bool is_value_required() const { return table_.schema().fields.at(2).required; }

  Action toggle_required() const {
    const bool is_required = is_value_required();
    return {
        .text = is_required ? "make value optional" : "require value",
        .run =
            [is_required, table = table_]() mutable {
              UpdateSchema change = table.update_schema();
              (is_required ? change.make_column_optional("value") : change.require_column("value")).commit();
            },
        .may_be_refused = !is_required};
  }

  Action erase() {
    const Statement statement{Statement::Kind::kDelete, selection()};
    return {.text = "erase where " + statement.where.filter(),
            .run = [statement,
                    job = client_.job()] { maintain::Erasure(job, statement.where.filter()).run(false); },
            .permitted =
                [=](const Rows& current) {
                  return permitted_results({statement}, current, current, Isolation::kSerializable);
                },
            .goes_on_after_commit = true};
  }

  Action upkeep(Activity activity) {
    const maintain::Job job = client_.job();
    RewriteOptions all{.options = {{"rewrite-all", "true"}}};
    if (dice_.one_in(2)) all.where = col("part") == dice_.below(kParts);
    const ExpireOptions expiry{.older_than_ms = std::numeric_limits<int64_t>::max(),
                               .retain_last = dice_.one_in(3) ? 2 : 1};
    switch (activity) {
      case Activity::kCompact: return {"compact", [=] { maintain::rewrite_data_files(job, all); }};
      case Activity::kRewriteDeletes:
        return {"rewrite deletes", [=] { maintain::rewrite_position_delete_files(job, all); }};
      case Activity::kRewriteManifests:
        return {"rewrite manifests", [=] { maintain::rewrite_manifests(job, std::nullopt, {}); }};
      case Activity::kExpire:
        return {.text = formatted("expire all but {}", *expiry.retain_last),
                .run = [=] { maintain::expire_snapshots(job, expiry); },
                .goes_on_after_commit = true};
      default: return {"remove orphans", [=] { maintain::remove_orphan_files(job, {}); }};
    }
  }

  const Client& client_;
  const Table& table_;
  History& history_;
  Dice& dice_;
  /// Those that the model knows, newest first.
  std::vector<Snapshot> ancestors_;
};

}  // namespace

Action choose_action(Activity activity, const Client& client, const Table& table, History& history,
                     Dice& dice) {
  return Chooser(client, table, history, dice).choose(activity);
}

}  // namespace bergy::test
