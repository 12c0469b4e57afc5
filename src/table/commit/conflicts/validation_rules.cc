#include "table/commit/conflicts/validation_rules.h"

namespace bergy::table {
namespace {

std::optional<Rule>& suspended_rule() {
  thread_local std::optional<Rule> rule;
  return rule;
}

}  // namespace

bool is_enforced(Rule rule) { return suspended_rule() != rule; }

SuspendedRule::SuspendedRule(std::optional<Rule> rule) { suspended_rule() = rule; }

SuspendedRule::~SuspendedRule() { suspended_rule().reset(); }

}  // namespace bergy::table
