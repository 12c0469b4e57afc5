// Who may do what: rights, the grants that give them, and the kinds of those who hold grants.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "bergy/identifier.h"

namespace bergy::server {

/// Each includes those before it.
enum class Right : uint8_t { kRead, kWrite, kAdmin };

std::string_view to_string(Right right);
/// Throws InvalidInputError.
Right parse_right(std::string_view text);

/// A principal without one of these is a client, whose name cannot hold a colon.
inline constexpr std::string_view kOidcPrefix = "oidc:";
inline constexpr std::string_view kGroupPrefix = "group:";
inline constexpr std::string_view kRolePrefix = "role:";

/// On a namespace, it reaches all that lies below; the root has no levels.
///
/// On a table or a view, it holds for the one that has `object_id` while that is in this very namespace. The
/// name alone would pass to the next table that takes it. The id alone would not do either: whoever creates a
/// table chooses its UUID, and could give one in a namespace of their own that of a table elsewhere.
struct Grant {
  std::string principal;
  Namespace scope;
  Right right = Right::kRead;
  /// The name that the table or view had at the time of the grant.
  std::string object;
  /// Empty while the grant waits for the first table or view of that name.
  std::string object_id;

  bool is_on_object() const { return !object.empty(); }
  bool is_waiting() const { return is_on_object() && object_id.empty(); }
};

/// Such as `*`, `sales` or `table sales.orders`.
std::string describe_scope(const Grant& grant);

}  // namespace bergy::server
