#include "rows/feed/outcome.h"

#include <algorithm>
#include <unordered_map>

#include "bergy/error.h"

namespace bergy::rows {
namespace {

class EventApplier {
 public:
  EventApplier(const ChangeFeed& feed, const KnownKeys& known)
      : feed_(feed), events_(feed.events()), known_(known), is_waiting_(events_.size()) {
    outcome_.is_lent.resize(events_.size());
    outcome_.keys.resize(feed.key_count());
    outcome_.replaced.resize(events_.size());
  }

  Outcome run(std::vector<int32_t> sequence) && {
    for (const int32_t event : sequence) is_waiting_[event] = true;
    // Whole rows need no sorting: the greatest wins. A row with gaps needs the one just before it.
    if (feed_.has_gaps()) {
      const auto order = [&](int32_t event) { return feed_.order(event); };
      if (!std::ranges::is_sorted(sequence, {}, order)) std::ranges::stable_sort(sequence, {}, order);
      for (const int32_t event : sequence) {
        if (feed_.has_positions() && events_[event].action == Action::kDelete)
          deletes_.emplace(order(event), event);
      }
    }
    for (const int32_t event : sequence) apply(event);
    return std::move(outcome_);
  }

 private:
  using Action = ChangeFeed::Action;
  using Change = LastChange::Kind;

  /// It counts only while the table agrees with it: rows may have been added or removed by other means.
  /// But a row that may have been erased must stay away.
  LastChange remembered(int32_t key) const {
    if (known_.remembered.empty()) return {};
    const LastChange& change = known_.remembered[key];
    if ((change.kind == Change::kDeleted) != known_.stored.has(key)) return change;
    const bool is_erased = change.precedes_erasure && change.kind != Change::kDeleted;
    return is_erased ? LastChange{Change::kErased, change.order} : LastChange();
  }

  LastChange last_change(int32_t key) const {
    const Outcome::OfKey& now = outcome_.keys[key];
    return now.event < 0 ? remembered(key) : LastChange{now.change, feed_.order(now.event)};
  }

  RowSource row_of(int32_t key) const {
    const int32_t event = outcome_.keys[key].event;
    if (event >= 0) return events_[event].deletes() ? RowSource() : RowSource{RowSource::Kind::kEvent, event};
    return known_.stored.has(key) ? RowSource{RowSource::Kind::kStored, key} : RowSource();
  }

  bool is_logged_create(int32_t event) const {
    return feed_.has_positions() && events_[event].action == Action::kCreate;
  }

  /// Whether the table has had this event, or a later one of its key.
  bool is_outdated(int32_t event) const {
    const int32_t key = events_[event].key;
    const bool is_untouched = outcome_.keys[key].event < 0;
    const LastChange known = remembered(key);
    const std::string_view version = feed_.version(event);
    if (!version.empty() && version < known_.stored.version(key) &&
        (!feed_.has_positions() || (is_untouched && known.kind == Change::kNone)))
      return true;
    if (known.kind == Change::kNone) return false;
    const std::string_view order = feed_.order(event);
    if (order < known.order) refuse_if_log_began_anew(event, known.order);
    if (order != known.order) return order < known.order;
    if (known.kind == Change::kErased) return events_[event].action != Action::kDelete;
    if (known_.is_continued && !feed_.has_positions()) return false;
    // A delete often bears the version of the row that it deletes, which must not bring that row back.
    return known.kind == Change::kDeleted && is_untouched && events_[event].action != Action::kDelete &&
           !is_logged_create(event);
  }

  /// After a failover or a restore, new events have old positions, and would all be ignored.
  void refuse_if_log_began_anew(int32_t event, std::string_view known_order) const {
    const int64_t newest_ms = known_.facts.newest_time_ms;
    if (!feed_.has_positions() || newest_ms == 0 || feed_.time_ms(event) <= newest_ms ||
        known_order.starts_with(feed_.order(event).substr(0, sizeof(uint64_t))))
      return;
    if (has_no_place(feed_.order(event))) {
      throw InvalidInputError(
          "a snapshot's row has no place in the log, so it is not known whether it is newer than the last "
          "event of its key. If the snapshot is newer than all that the table has had, load once with "
          "`options.remember = 0`");
    }
    throw InvalidInputError(
        "an event is newer by the source's clock than all that the table has had, but older by its place in "
        "the log. If the log has begun anew, as after a failover or a restore, load once with "
        "`options.remember = 0`");
  }

  void apply(int32_t event) {
    if (!is_waiting_[event]) return;
    is_waiting_[event] = false;
    const ChangeFeed::Event& given = events_[event];
    if (is_outdated(event)) {
      outcome_.outdated += given.action == Action::kOldRow ? 0 : 1;
      return;
    }
    const std::string_view order = feed_.order(event);
    const LastChange last = last_change(given.key);
    const bool is_tie = last.kind != Change::kNone && order == last.order;
    if (order < last.order || (is_tie && last.kind == Change::kReplaced && given.action == Action::kDelete))
      return;
    if (given.may_lack_key && !row_of(given.key).exists() && last.kind == Change::kNone) {
      throw InvalidInputError(
          "an event's \"before\" has 0, '' or 1970 for the key, and no row has that key. PostgreSQL sends "
          "those for all but its primary key; use that as `options.key`, or give the source table REPLICA "
          "IDENTITY FULL");
    }

    outcome_.replaced[event] = given.gaps == 0 || given.deletes() ? row_of(given.key) : row_before(event);
    // A repeat of a delete stands for it, as the first half of a change of key.
    if (const int32_t earlier = outcome_.keys[given.key].event;
        is_tie && given.deletes() && earlier >= 0 && events_[earlier].deletes() && !outcome_.is_lent[earlier])
      outcome_.replaced[event] = outcome_.replaced[earlier];
    Change change = given.deletes() ? Change::kDeleted : Change::kStored;
    if (is_tie && is_logged_create(event) && last.kind != Change::kStored) change = Change::kReplaced;
    const LastChange known = remembered(given.key);
    outcome_.keys[given.key] = {event, change, change != known.kind || order != known.order};
  }

  /// The row that an event with gaps completes itself from.
  RowSource row_before(int32_t event) {
    if (const int32_t half = first_half_of(event); half >= 0 && !outcome_.is_lent[half]) {
      outcome_.is_lent[half] = true;
      apply(half);
      if (outcome_.replaced[half].exists()) return outcome_.replaced[half];
    }
    const RowSource own = row_of(events_[event].key);
    if (!own.exists() && is_logged_create(event) && feed_.order(event) == known_.facts.deleted_row.order)
      return {.kind = RowSource::Kind::kDeletedEarlier};
    return own;
  }

  /// A change of key is a delete and a create at one place in the log. Gives the delete, or -1.
  int32_t first_half_of(int32_t event) const {
    const ChangeFeed::Event& given = events_[event];
    const bool follows = event > 0 && feed_.order(event - 1) == feed_.order(event);
    if (follows && events_[event - 1].action == Action::kOldRow) return event - 1;
    if (given.action != Action::kCreate) return -1;
    // No other create has unchanged values, which settles it where the position alone does not.
    const GapSets::Gaps& gaps = feed_.gaps()[given.gaps];
    const bool has_unchanged = gaps.unchanged.first().has_value();
    if (follows && events_[event - 1].action == Action::kDelete && (has_unchanged || feed_.has_positions()))
      return event - 1;
    // The halves have different keys, so Kafka may have put them in different partitions.
    const auto apart = deletes_.find(feed_.order(event));
    if ((!has_unchanged && !gaps.doubtful.first()) || apart == deletes_.end()) return -1;
    return apart->second < event || events_[apart->second].key != given.key ? apart->second : -1;
  }

  const ChangeFeed& feed_;
  const std::vector<ChangeFeed::Event>& events_;
  const KnownKeys& known_;
  std::vector<bool> is_waiting_;
  /// By their positions.
  std::unordered_map<std::string_view, int32_t> deletes_;
  Outcome outcome_;
};

}  // namespace

Outcome apply_events(const ChangeFeed& feed, const KnownKeys& known, int32_t begin, int32_t end,
                     int32_t withheld) {
  std::vector<int32_t> sequence;
  sequence.reserve(end - begin);
  for (int32_t event = begin; event < end; ++event) {
    const bool is_withheld = withheld >= 0 && event >= withheld && feed.order(event) == feed.order(withheld);
    if (!is_withheld) sequence.push_back(event);
  }
  return EventApplier(feed, known).run(std::move(sequence));
}

}  // namespace bergy::rows
