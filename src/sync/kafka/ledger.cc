#include "sync/kafka/ledger.h"

#include <algorithm>

#include "base/formatted.h"

namespace bergy::syncing::kafka {
namespace {

int64_t last_round_of(const Ledger::Account& account) {
  return account.position && account.position->round ? account.position->round->number : 0;
}

void go_back(std::optional<Offsets>& start, const Offsets& offsets) {
  start = start ? earlier_of(*start, offsets) : offsets;
}

Offset& offset_in(Offsets& offsets, size_t partition) {
  offsets.resize(std::max(offsets.size(), partition + 1));
  return offsets[partition];
}

void take_columns(RecordTarget& target, const std::optional<SyncedTable>& table) {
  target.schema = table ? std::optional(table->schema) : std::nullopt;
  if (table) target.format_version = table->format_version;
}

}  // namespace

Ledger::Account& Ledger::load(const std::string& name) {
  if (const auto known = accounts_.find(name); known != accounts_.end()) return known->second;
  Account account{{.name = {parent_, name}}};
  const std::optional<SyncedTable> table = find_table_(account.target.name);
  take_columns(account.target, table);
  if (table && table->position) {
    account.position = decode_position(*table->position);
    if (!account.position || account.position->topic.name != topic_.name) {
      throw InvalidInputError(
          formatted("{} has followed {} under this sync's name; give this one its own with `options.name`",
                    account.target.name.to_string(),
                    account.position ? "the topic " + account.position->topic.name : "another source"));
    }
    account.target.has_events = account.position->has_events;
  }
  return accounts_.emplace(name, std::move(account)).first->second;
}

Ledger::Account& Ledger::open(const std::string& name) {
  Account& account = load(name);
  if (account.position && !is_of_this_topic(account)) {
    throw InvalidInputError(
        formatted("{} has followed another topic of the name {}; give this sync its own with `options.name`",
                  account.target.name.to_string(), topic_.name));
  }
  if (std::exchange(account.is_stale, false)) take_columns(account.target, find_table_(account.target.name));
  return account;
}

bool Ledger::is_of_this_topic(const Account& account) const {
  return account.position && !topic_.difference_from(account.position->topic);
}

Offsets Ledger::resume(const std::vector<std::string>& names, const Fallbacks& fallbacks) {
  std::optional<Round> newest;
  for (const std::string& name : names) {
    const Account& account = load(name);
    if (routes_ && is_of_this_topic(account) && last_round_of(account) > (newest ? newest->number : 0))
      newest = account.position->round;
  }
  std::optional<Offsets> start = newest ? resume_after(*newest, fallbacks) : std::nullopt;
  for (auto& [name, account] : accounts_) {
    if (!account.position) continue;
    if (const std::optional<std::string> difference = topic_.difference_from(account.position->topic)) {
      account.position->offsets =
          fallbacks.reset(formatted("the topic {} is not the one that {} has followed: it {}", topic_.name,
                                    account.target.name.to_string(), *difference));
      account.position->topic = topic_;
      is_reset_ = are_offsets_void_ = true;
    } else if (newest) {
      continue;
    }
    go_back(start, account.position->offsets);
  }
  return start ? *start : fallbacks.first();
}

std::optional<Offsets> Ledger::resume_after(const Round& newest, const Fallbacks& fallbacks) {
  const bool has_landed = std::ranges::all_of(newest.tables, [&](const std::string& name) {
    const Account& account = load(name);
    return is_of_this_topic(account) && has_reached(account.position->offsets, newest.to);
  });
  const Offsets& reached = has_landed ? newest.to : newest.from;
  std::optional<Offsets> start = reached;
  for (const auto& [name, number] : newest.earlier) {
    Account& account = load(name);
    if (!account.position) {
      rebuilt_from_ = fallbacks.first();  // It was dropped, or rolled back to before the sync.
      go_back(start, *rebuilt_from_);
    } else if (!is_of_this_topic(account)) {
      continue;
    } else if (last_round_of(account) < number) {
      go_back(start, account.position->offsets);  // It was rolled back.
    } else if (newest.is_reset && last_round_of(account) < newest.number) {
      account.position->offsets = newest.from;
      is_reset_ = are_offsets_void_ = true;
    } else {
      // A quiet table has missed nothing, however old its own offsets are.
      account.position->offsets = later_of(reached, account.position->offsets);
    }
  }
  return start;
}

void Ledger::reset(size_t partition, const Offset& offset) {
  is_reset_ = are_offsets_void_ = true;
  for (auto& [name, account] : accounts_) {
    if (account.position) offset_in(account.position->offsets, partition) = offset;
  }
}

Offset Ledger::skip_lost(size_t partition, int64_t first_kept, const Offset& offset) {
  is_reset_ = true;
  Offset start = offset;
  const auto move = [&](Offsets& offsets) {
    Offset& own = offset_in(offsets, partition);
    if (own.next < first_kept) own = offset;
    if (own.next < start.next) start = own;
  };
  for (auto& [name, account] : accounts_) {
    if (account.position) move(account.position->offsets);
  }
  if (rebuilt_from_) move(*rebuilt_from_);
  return start;
}

std::vector<std::string> Ledger::advance(const std::vector<std::string>& names, const Offsets& from,
                                         const Offsets& to) {
  if (names.empty()) return {};
  std::optional<Round> round;
  if (routes_) {
    round = Round{.number = 1, .from = from, .to = to, .is_reset = are_offsets_void_, .tables = names};
    for (const auto& [name, account] : accounts_) {
      if (account.position) round->earlier[name] = last_round_of(account);
      round->number = std::max(round->number, last_round_of(account) + 1);
    }
  }
  is_reset_ = are_offsets_void_ = false;
  std::vector<std::string> positions;
  for (const std::string& name : names) {
    Account& account = accounts_.at(name);
    // A table is ahead while records are read again for the sake of another.
    account.position = Position{topic_, account.position ? later_of(to, account.position->offsets) : to,
                                account.target.has_events, round};
    positions.push_back(encode_position(*account.position));
    // Only its number is needed from here on, and all tables together would hold the square of their count.
    if (round) account.position->round = Round{.number = round->number};
  }
  return positions;
}

}  // namespace bergy::syncing::kafka
