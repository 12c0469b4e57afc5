#include "reliability/simulation/model.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"

namespace bergy::test {
namespace {

using enum Statement::Kind;

struct Effect {
  Rows gone;
  Rows added;
};

bool removes(const Statement& statement, const Row& row) {
  switch (statement.kind) {
    case kAppend: return false;
    case kUpsert:
    case kEqualityUpsert: return std::ranges::count(statement.rows, row.id, &Row::id) > 0;
    case kOverwritePartitions: return std::ranges::count(statement.rows, row.part, &Row::part) > 0;
    default: return statement.where.matches(row);
  }
}

Effect effect_on(const Statement& statement, const Rows& rows) {
  Effect effect{.added = statement.rows};
  for (const Row& row : rows) {
    if (!removes(statement, row)) continue;
    effect.gone.push_back(row);
    if (statement.kind == kUpdate) effect.added.push_back({row.id, row.part, statement.value});
  }
  return effect;
}

Rows applied(const Effect& effect, const Rows& rows) {
  return joined(without(rows, effect.gone), effect.added);
}

}  // namespace

bool Selection::matches(const Row& row) const {
  const std::optional<int64_t> number = column == "id" ? row.id : column == "part" ? row.part : row.value;
  return number && low <= *number && *number <= high;
}

std::string Selection::filter() const { return formatted("{} BETWEEN {} AND {}", column, low, high); }

std::string Statement::to_string() const {
  constexpr std::array kWords = {"append",          "delete",    "update",           "upsert",
                                 "equality upsert", "overwrite", "dynamic overwrite"};
  std::string text = kWords.at(static_cast<size_t>(kind));
  if (kind == kUpdate) text += formatted(" to {}", value);
  if (!rows.empty()) text += " " + to_text(rows);
  return kind == kDelete || kind == kUpdate || kind == kOverwrite ? text + " where " + where.filter() : text;
}

Rows joined(const Rows& left, const Rows& right) {
  Rows rows = left;
  rows.insert(rows.end(), right.begin(), right.end());
  std::ranges::sort(rows);
  return rows;
}

Rows without(const Rows& left, const Rows& right) {
  Rows rows;
  std::ranges::set_difference(left, right, std::back_inserter(rows));
  return rows;
}

std::optional<Rows> exchanged(const Rows& rows, const Rows& gone, const Rows& added) {
  if (!std::ranges::includes(rows, gone)) return std::nullopt;
  return applied({gone, added}, rows);
}

std::set<Rows> permitted_results(const std::vector<Statement>& transaction, const Rows& read,
                                 const Rows& current, Isolation isolation) {
  std::set<Rows> results{current};
  Rows seen = read;
  for (const Statement& statement : transaction) {
    const Effect planned = effect_on(statement, seen);
    seen = applied(planned, seen);
    const bool reads_rows = statement.kind != kEqualityUpsert && statement.kind != kOverwritePartitions;
    std::set<Rows> next;
    for (const Rows& rows : results) {
      next.insert(applied(effect_on(statement, rows), rows));
      // A statement that finds nothing to change stages nothing, and so takes effect when it reads.
      if (planned.gone.empty() && planned.added.empty()) next.insert(rows);
      if (isolation == Isolation::kSnapshot && reads_rows &&
          (statement.kind == kDelete || std::ranges::includes(rows, planned.gone)))
        next.insert(applied(planned, rows));
    }
    results = std::move(next);
  }
  return results;
}

}  // namespace bergy::test
