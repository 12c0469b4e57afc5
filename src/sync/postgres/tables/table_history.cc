#include "sync/postgres/tables/table_history.h"

#include <set>

namespace bergy::syncing::postgres {
namespace {

bool have_one_form(Oid left, Oid right) {
  const auto is_text = [](Oid type) { return type == kTextOid || type == kVarcharOid; };
  return left == right || (is_text(left) && is_text(right));
}

std::optional<std::string> unlogged_change_of(const Column& column, const SourceTable& before,
                                              bool is_rewritten) {
  const Column* earlier = before.find_column(column.number);
  if (earlier == nullptr) {
    if (column.fills_old_rows) return "was added with a default";
    if (is_rewritten || column.number <= before.last_number) return "is new, and may have values in old rows";
    return std::nullopt;
  }
  if (!have_one_form(earlier->type_oid, column.type_oid)) return "has a new type";
  // ALTER COLUMN ... USING may keep the type. TRUNCATE and VACUUM FULL make a new file, but alter no column.
  if (is_rewritten && earlier->version != column.version) return "may have been rewritten";
  if (!std::ranges::includes(column.type_marks, earlier->type_marks)) return "has a type that was altered";
  return std::nullopt;
}

/// Tries every set of columns that the table may have had since its position.
class Alignment {
 public:
  Alignment(const Relation& relation, const TablePosition& position)
      : attributes_(relation.attributes),
        table_(position.table),
        recent_(position.recent.value_or(RecentColumns{.first_added = table_.last_number + 1})) {
    for (const Column& column : table_.columns) {
      if (column.number < recent_.first_added) last_certain_ = column.number;
    }
    extend(1);
  }

  std::optional<std::vector<int>> only_answer() const {
    if (answers_.size() != 1 || steps_ > kMostSteps) return std::nullopt;
    return *answers_.begin();
  }

 private:
  static constexpr int kMostSteps = 100'000;

  void extend(int number) {
    if (answers_.size() > 1 || ++steps_ > kMostSteps) return;
    if (numbers_.size() == attributes_.size()) {
      if (number > last_certain_) answers_.insert(numbers_);
      return;
    }
    if (number > table_.last_number) return;
    const Oid type = attributes_[numbers_.size()].type;
    // Columns are added in the order of their numbers, so one that lives on cannot be passed over.
    if (const Column* column = table_.find_column(number)) {
      if (have_one_form(type, column->type_oid)) take(number, number);
      return;
    }
    const auto dropped = recent_.dropped.find(number);
    const bool was_never_seen = dropped == recent_.dropped.end();
    if (was_never_seen ? number >= recent_.first_added : have_one_form(type, dropped->second))
      take(number, 0);
    extend(number + 1);
  }

  void take(int number, int answer) {
    numbers_.push_back(answer);
    extend(number + 1);
    numbers_.pop_back();
  }

  const std::vector<Relation::Attribute>& attributes_;
  const SourceTable& table_;
  RecentColumns recent_;
  int last_certain_ = 0;
  std::vector<int> numbers_;
  std::set<std::vector<int>> answers_;
  int steps_ = 0;
};

}  // namespace

std::optional<std::string> unlogged_change(const SourceTable& before, const SourceTable& now) {
  if (before.oid != now.oid) return "it is another table than before";
  if (before.membership != now.membership) return "it has not been published throughout";
  if (before.key != now.key || before.primary_key != now.primary_key) return "its key has changed";
  for (const Column& column : now.columns) {
    if (const std::optional<std::string> change = unlogged_change_of(column, before, before.file != now.file))
      return formatted("the column '{}' {}", column.name, *change);
  }
  for (const Partition& earlier : before.partitions) {
    const Partition* partition = now.find_partition(earlier.oid);
    if (partition == nullptr) return "a partition was detached or dropped";
    if (partition->version != earlier.version) return "a partition was truncated or rewritten";
  }
  for (const Partition& partition : now.partitions) {
    if (!partition.began_empty && before.find_partition(partition.oid) == nullptr)
      return "a partition was attached";
  }
  return std::nullopt;
}

bool has_same_pages(const SourceTable& before, const SourceTable& now) {
  const auto version = [](const Column& column) { return std::pair(column.number, column.version); };
  return !unlogged_change(before, now) && before.file == now.file && before.last_number == now.last_number &&
         std::ranges::equal(before.columns, now.columns, {}, version, version);
}

void adopt_columns(TablePosition& position, const SourceTable& now, Lsn read_at) {
  const SourceTable& before = position.table;
  if (before.last_number != now.last_number || before.columns.size() != now.columns.size()) {
    if (!position.recent) position.recent = RecentColumns{.first_added = before.last_number + 1};
    position.recent->until = read_at;
    for (const Column& column : before.columns) {
      if (now.find_column(column.number) == nullptr)
        position.recent->dropped[column.number] = column.type_oid;
    }
  }
  position.table = now;
}

bool describes(const Relation& relation, const SourceTable& table) {
  return std::ranges::equal(relation.attributes, table.columns,
                            [](const Relation::Attribute& given, const Column& column) {
                              return given.name == column.name && given.type == column.type_oid &&
                                     given.modifier == column.modifier;
                            });
}

std::optional<std::vector<int>> column_numbers(const Relation& relation, const TablePosition& position) {
  std::optional<std::vector<int>> numbers = Alignment(relation, position).only_answer();
  if (!numbers || relation.has_full_identity) return numbers;
  std::vector<int> key;
  for (size_t index = 0; index < numbers->size(); ++index) {
    if (relation.attributes[index].is_identity) key.push_back((*numbers)[index]);
  }
  return key == position.table.key ? numbers : std::nullopt;
}

}  // namespace bergy::syncing::postgres
