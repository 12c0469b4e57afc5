// Matches the statements of a job with the steps that its earlier runs have recorded.
#include "sql/session/keyed_steps.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/bytes/fingerprint.h"
#include "base/formatted.h"
#include "base/text.h"
#include "bergy/engine/progress_record.h"
#include "bergy/error.h"
#include "sql/dialect/tokens.h"

namespace bergy::sql {
namespace {

std::string step_value_name(const std::string& key) { return "bergy.step." + key; }

/// Spacing, comments and the letter case of bare words make no other statement.
std::string statement_digest(const std::string& statement) {
  std::string text;
  for (const Token& token : tokenize(statement)) {
    text += token.kind == TokenKind::kWord ? to_lower(token.text) : token.text;
    text += ' ';
  }
  const Fingerprint digest = fingerprint(text);
  return formatted("{:016x}{:016x}", digest.high, digest.low);
}

std::optional<int64_t> number_of(const std::map<int64_t, std::string>& steps, const std::string& digest) {
  const auto found = std::ranges::find_if(steps, [&](const auto& step) { return step.second == digest; });
  return found != steps.end() ? std::optional(found->first) : std::nullopt;
}

}  // namespace

void KeyedSteps::begin(std::string key) {
  key_ = std::move(key);
  met_.clear();
}

void KeyedSteps::expect(Script script) {
  script_ = std::move(script);
  script_digests_.clear();
}

std::string KeyedSteps::key_of(int64_t number) const {
  return number == 1 ? key_ : formatted("{}#{}", key_, number);
}

KeyedSteps::Steps& KeyedSteps::met_on(const TableState& table) {
  // A name may change within a job. Only version 1 may lack a UUID.
  const std::string& uuid = table.metadata->table_uuid;
  return met_[uuid.empty() ? table.metadata->location : uuid];
}

KeyedSteps::Steps KeyedSteps::done_on(const TableState& table, const std::string& branch) {
  // Steps that were reverted, or that went to another branch, leave gaps. So it looks well past the last.
  constexpr int64_t kLookAhead = 64;
  const ProgressReader record(table, branch);
  Steps done;
  for (int64_t asked = 0, last = std::ssize(met_on(table)); asked < last + kLookAhead;) {
    std::vector<std::string> keys;
    std::vector<std::string> names;
    for (int64_t number = asked + 1; number <= 2 * (last + kLookAhead); ++number)
      names.push_back(step_value_name(keys.emplace_back(key_of(number))));
    const std::vector<bool> are_done = record.has_keys(keys);
    const std::vector<std::optional<std::string>> digests = record.values(names);
    for (size_t i = 0; i < keys.size(); ++i) {
      ++asked;
      if (!are_done[i]) continue;
      done.emplace(asked, digests[i].value_or(""));
      last = std::max(last, asked);
    }
  }
  return done;
}

/// A step that is done, and that this run does not have, may be the new statement before it was edited.
void KeyedSteps::require_all_accounted_for(const TableState& table, const Steps& done) {
  for (const auto& [number, digest] : done) {
    if (digest.empty() || met_on(table).contains(number)) continue;
    if (const Script script = std::exchange(script_, {})) {
      for (const std::string& statement : script()) script_digests_.insert(statement_digest(statement));
    }
    if (script_digests_.contains(digest)) continue;
    throw InvalidInputError(formatted(
        "another statement has written to {} under the idempotency key '{}', and this run does not have it, "
        "so this one may be that step with other text or values. Nothing was written. To run it as a further "
        "step, set another idempotency_key",
        table.name, key_of(number)));
  }
}

void KeyedSteps::identify(const TableState& table, const std::string& statement, WriteOptions& options) {
  if (!has_key()) return;
  const std::string digest = statement_digest(statement);
  const Steps done = done_on(table, options.branch);
  Steps& met = met_on(table);
  if (const std::optional<int64_t> earlier = number_of(met, digest)) {
    const auto step = done.find(*earlier);
    if (step != done.end() && (step->second.empty() || step->second == digest)) {
      // It may be a retry or a further step, and a wrong guess doubles or loses rows.
      throw InvalidInputError(formatted(
          "this statement has already written to {} under this idempotency_key; to run it as a further step, "
          "set another",
          table.name));
    }
    met.erase(*earlier);  // It failed, or was rolled back.
  }
  std::optional<int64_t> number = number_of(done, digest);
  // A key that has no digest is known only by its position.
  const auto unnamed = std::ranges::find_if(
      done, [&](const auto& step) { return step.second.empty() && !met.contains(step.first); });
  if (!number && unnamed != done.end()) number = unnamed->first;
  if (!number) {
    require_all_accounted_for(table, done);
    number = 1;
    while (done.contains(*number) || met.contains(*number)) ++*number;
  }
  met[*number] = digest;
  options.idempotency_key = key_of(*number);
  options.progress = std::make_shared<ProgressChange>(
      ProgressChange{.values = {{step_value_name(options.idempotency_key), std::nullopt, digest}}});
}

void KeyedSteps::pass_over(const TableState& table, const std::string& statement) {
  if (!has_key()) return;
  const std::string digest = statement_digest(statement);
  Steps& met = met_on(table);
  if (number_of(met, digest)) return;
  const Steps done = done_on(table, "");
  int64_t number = 1;
  while (met.contains(number) || (done.contains(number) && !done.at(number).empty())) ++number;
  met[number_of(done, digest).value_or(number)] = digest;
}

}  // namespace bergy::sql
