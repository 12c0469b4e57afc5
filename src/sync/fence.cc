#include "sync/fence.h"

#include <chrono>

#include "base/formatted.h"
#include "base/properties.h"
#include "base/random.h"
#include "base/text.h"
#include "bergy/engine/transactions.h"
#include "bergy/spec/value_text.h"
#include "bergy/sync.h"

namespace bergy::syncing {
namespace {

int64_t now_us() {
  return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

}  // namespace

Fence::Fence(std::string sync_name)
    : sync_name_(std::move(sync_name)),
      property_(formatted("bergy.sync.{}.process", sync_name_)),
      started_us_(now_us()),
      token_(formatted("{}-{}", started_us_, random_uuid())) {}

void Fence::guard(Transaction& transaction) const {
  require_at_commit(transaction, [this, name = name_of(transaction)](const TableState& table) {
    require_no_successor(name, table);
  });
  if (find_property(state_of(transaction).metadata->properties, property_) != token_)
    transaction.set_properties({{property_, token_}});
}

void Fence::require_no_successor(const Identifier& name, const TableState& table) const {
  const std::string holder = string_property(table.metadata->properties, property_, token_);
  if (holder == token_) return;
  const int64_t its_start_us = parse_integer(holder.substr(0, holder.find('-'))).value_or(0);
  // Clocks decide only for a table that this process has never had. A start in the future is that of a wrong
  // clock, whose process may have ended long ago.
  if (!held_.contains(name) && (its_start_us < started_us_ || its_start_us > now_us())) return;
  throw SupersededError(
      formatted("a process that started at {} has taken over the sync '{}' of {}, so this one stops and "
                "commits nothing "
                "more. If they are different syncs, give each its own `options.name`",
                describe_time(its_start_us / 1000), sync_name_, name.to_string()));
}

}  // namespace bergy::syncing
