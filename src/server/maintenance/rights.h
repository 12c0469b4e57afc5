// The one question that maintenance and status ask of access control.
#pragma once

#include "server/call.h"

namespace bergy::server {

inline bool may_use_table(const Call& call, const Identifier& table, Right right) {
  return call.backend.gate.allows(call.principal, table.parent, right);
}

}  // namespace bergy::server
