#include "sync/postgres/slot_mover.h"

#include <algorithm>

#include "base/json.h"
#include "bergy/engine/errors.h"
#include "bergy/table.h"
#include "bergy/transaction.h"
#include "sync/positions.h"

namespace bergy::syncing::postgres {
namespace {

/// The slot lags by so many batches at most, or so much of the log.
constexpr int kMostBatchesBehind = 30;
constexpr Lsn kMostBytesBehind = Lsn{64} << 20;
/// More than a token and its aftermath, so that an idle server stays idle.
constexpr Lsn kBytesWorthAToken = Lsn{32} << 10;
constexpr size_t kMarkHolders = 2;

std::string mark_property(const Settings& settings) { return position_name(settings.sync_name) + ".mark"; }

std::string mark_of(const Witness& witness, const std::vector<FollowedTable*>& tables) {
  JsonWriter json;
  json.begin_object().key("lsn").string(lsn_text(witness.lsn)).key("tag").integer(witness.tag);
  json.key("positions").begin_array();
  for (const FollowedTable* table : tables) json.integer(table->stored_digest);
  return json.end_array().end_object().finish();
}

/// Takes out of `behind` the tables that the holder's mark brings up to the slot.
void apply_mark(const Settings& settings, const Identifier& holder, Lsn confirmed,
                std::vector<FollowedTable*>& behind) {
  const std::optional<Table> table =
      unless_forbidden([&] { return load_if_exists(settings.catalog, holder); });
  const Properties properties = table ? table->properties() : Properties();
  const auto found = properties.find(mark_property(settings));
  if (found == properties.end()) return;
  const JsonDocument document(found->second);
  const Json mark = document.root();
  const Witness witness{parse_lsn(mark["lsn"].as_string()), mark["tag"].as_int64()};
  if (witness.lsn < confirmed) return;
  std::set<int64_t> digests;
  for (const Json digest : mark["positions"].items()) digests.insert(digest.as_int64());
  const auto is_marked = [&](const FollowedTable* it) { return digests.contains(it->stored_digest); };
  for (FollowedTable* marked : behind) {
    if (!is_marked(marked)) continue;
    marked->position->pass(witness);
    marked->position->witnesses = {witness};
    marked->needs_log_from = witness.lsn;
  }
  std::erase_if(behind, is_marked);
}

void find_marks(const Settings& settings, FollowedTables& tables, Lsn confirmed,
                std::vector<FollowedTable*>& behind) {
  std::set<Identifier> followed;
  for (const FollowedTable* table : tables.present()) {
    if (behind.empty()) return;
    apply_mark(settings, table->target, confirmed, behind);
    followed.insert(table->target);
  }
  if (behind.empty()) return;
  // The last run may have had more tables.
  for (const Identifier& other :
       unless_forbidden([&] { return settings.catalog.list_tables(settings.target); })) {
    if (!behind.empty() && !followed.contains(other)) apply_mark(settings, other, confirmed, behind);
  }
}

/// Nothing while some table awaits another.
std::optional<Witness> common_witness(const std::vector<FollowedTable*>& tables) {
  const Witness& witness = tables.front()->position->witnesses.at(0);
  const auto has_only_that = [&](const FollowedTable* table) {
    const TablePosition& position = *table->position;
    return position.witnesses == std::vector{witness} && position.lsn > witness.lsn;
  };
  return std::ranges::all_of(tables, has_only_that) ? std::optional(witness) : std::nullopt;
}

Lsn earliest_need(const std::vector<FollowedTable*>& tables, Lsn handed_on) {
  for (const FollowedTable* table : tables) handed_on = std::min(handed_on, table->needs_log_from);
  return handed_on;
}

}  // namespace

SlotMover::SlotMover(const Settings& settings, Connection& connection, FollowedTables& tables, Lsn confirmed,
                     const Token& start)
    : connection_(connection),
      tables_(tables),
      patience_(kMostBatchesBehind * settings.commit_every),
      last_token_(start.written_at) {
  std::vector<FollowedTable*> resumed = tables.present();
  std::erase_if(resumed, [](const FollowedTable* table) {
    return table->copy_cause || table->position->table.membership != table->source.membership;
  });
  std::vector<FollowedTable*> behind = resumed;
  std::erase_if(behind, [&](const FollowedTable* table) { return table->needs_log_from >= confirmed; });
  find_marks(settings, tables, confirmed, behind);
  for (FollowedTable* table : behind) {
    table->copy_cause = formatted(
        "the slot has moved past {}. It was advanced or made anew, the catalog was restored, or another "
        "client "
        "reads it. If that is a sync to another catalog, give each its own name",
        table->target.to_string());
  }
  for (FollowedTable* table : resumed) {
    if (table->position->witnesses.back().lsn > start.written_at) table->copy_cause = kOtherLog;
  }
}

std::string SlotMover::end_of_batch(Lsn handed_on, bool is_last) {
  const std::vector<FollowedTable*> tables = tables_.present();
  // Hidden changes may yet be dropped with their branch.
  if (std::ranges::any_of(tables, [](const FollowedTable* table) { return table->position->is_hidden; }))
    return "";
  JsonWriter end;
  end.begin_object();
  if (const std::optional<Witness> witness = tables.empty() ? std::nullopt : common_witness(tables)) {
    const Lsn held_back = witness->lsn - earliest_need(tables, witness->lsn);
    if (held_back >= kMostBytesBehind ||
        (held_back > 0 && (is_last || Clock::now() >= marked_at_ + patience_))) {
      end.key("mark").string(mark_of(*witness, tables)).key("holders").begin_array();
      for (size_t index = 0; index < std::min(kMarkHolders, tables.size()); ++index)
        end.string(tables[index]->target.name);
      end.end_array();
      for (FollowedTable* table : tables) table->needs_log_from = witness->lsn;
      marked_at_ = Clock::now();
    }
    write_token_if_due(*witness, handed_on);
  }
  return end.key("lsn").string(lsn_text(earliest_need(tables, handed_on))).end_object().finish();
}

void SlotMover::write_token_if_due(const Witness& newest, Lsn handed_on) {
  if (std::exchange(newest_, newest) != newest) newest_since_ = Clock::now();
  if (newest.lsn < last_token_) return;  // One is on its way.
  // The server also keeps all of the witness itself, which may be a large transaction.
  const bool is_stale =
      Clock::now() >= newest_since_ + patience_ && handed_on >= last_token_ + kBytesWorthAToken;
  if (is_stale || handed_on >= newest.lsn + kMostBytesBehind)
    last_token_ = write_token(connection_).written_at;
}

std::optional<Lsn> settle_batch(const Settings& settings, const std::string& end) {
  if (end.empty()) return std::nullopt;
  const JsonDocument document(end);
  const Json json = document.root();
  for (const std::string& holder : strings_of(json, "holders")) {
    if (std::optional<Table> table = load_if_exists(settings.catalog, {settings.target, holder}))
      table->transaction().set_properties({{mark_property(settings), json["mark"].as_string()}}).commit();
  }
  return parse_lsn(json["lsn"].as_string());
}

}  // namespace bergy::syncing::postgres
