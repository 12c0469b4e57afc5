#include "table/policies.h"

#include <algorithm>
#include <array>

#include "base/errors.h"
#include "base/formatted.h"
#include "base/properties.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "base/units.h"
#include "bergy/spec/schemas.h"
#include "table/catalog.h"
#include "table/evolve/settings.h"
#include "table/evolve/sort_text.h"

namespace bergy::table {
namespace {

constexpr std::string_view kSortPolicy = "bergy.maintenance.sort-order";
constexpr std::string_view kRowsPolicy = "bergy.maintenance.keep-rows";

struct KnownPolicy {
  std::string_view name;
  /// Completes "must be ...".
  std::string_view expected;
  /// False if the value cannot work.
  bool (*read)(std::string_view value, Policy& policy);
};

bool read_time(std::string_view value, std::chrono::milliseconds least, std::optional<int64_t>& time_ms) {
  time_ms = parse_duration_ms(value);
  return time_ms >= least.count();
}

template <typename Flag>
bool read_switch(std::string_view value, Flag& flag) {
  const bool is_on = equals_ignoring_case(value, "true");
  flag = is_on;
  return is_on || equals_ignoring_case(value, "false");
}

template <typename Count>
bool read_count(std::string_view value, int64_t least, int64_t most, Count& count) {
  const int64_t number = parse_integer(value).value_or(-1);
  count = static_cast<Count>(number);
  return number >= least && number <= most;
}

bool read_row_policy(std::string_view value, Policy& policy) {
  constexpr std::string_view kBy = " by ";
  const size_t by = to_lower(value).find(kBy);
  if (by == std::string::npos) return false;
  policy.row_time_column = trim(value.substr(by + kBy.size()));
  return read_time(value.substr(0, by), std::chrono::hours(1), policy.keep_rows_ms);
}

bool read_sort_policy(std::string_view value, Policy& policy) {
  policy.sort_order = value;
  try {
    return !value.empty() && !parse_sort_order(value).terms.empty();
  } catch (const InvalidInputError&) {
    return false;
  }
}

constexpr auto kKnownPolicies = std::to_array<KnownPolicy>({
    {"enabled", "true or false",
     [](std::string_view value, Policy& policy) { return read_switch(value, policy.is_enabled); }},
    {"keep-history", "a time such as 12h or 7d",
     [](std::string_view value, Policy& policy) { return read_time(value, {}, policy.keep_history_ms); }},
    {"keep-snapshots", "a whole number from 1",
     [](std::string_view value, Policy& policy) {
       return read_count(value, 1, INT32_MAX, policy.keep_snapshots);
     }},
    {"keep-rows", "a time of 1h or more and a column, such as '90d by placed_at'", read_row_policy},
    {"keep-orphans", "a time of 1d or more, since a running writer's files look like orphans",
     [](std::string_view value, Policy& policy) {
       return read_time(value, std::chrono::days(1), policy.keep_orphans_ms);
     }},
    {"target-file-size", "a size of 1MB or more, such as 256MB",
     [](std::string_view value, Policy& policy) {
       policy.target_file_bytes = parse_size(value).value_or(0);
       return policy.target_file_bytes >= 1'000'000;
     }},
    {"sort-order", "an order such as 'region, id DESC' or 'zorder(x, y)'", read_sort_policy},
    {"daily-tags", "a number of days from 1 to 3660",
     [](std::string_view value, Policy& policy) { return read_count(value, 1, 3660, policy.daily_tags); }},
    {"fresh-within", "a time of 1s or more, such as 15m",
     [](std::string_view value, Policy& policy) {
       return read_time(value, std::chrono::seconds(1), policy.fresh_within_ms);
     }},
    {"statistics", "true or false",
     [](std::string_view value, Policy& policy) { return read_switch(value, policy.has_statistics); }},
});

[[noreturn]] void refuse_unknown_policy(const std::string& key) {
  std::vector<std::string> names;
  for (const KnownPolicy& known : kKnownPolicies) names.emplace_back(known.name);
  const std::optional<std::string> closest = closest_name(key.substr(kPolicyPrefix.size()), names);
  throw InvalidInputError(formatted(
      "there is no policy {}; {}", key,
      closest ? formatted("did you mean {}{}?", kPolicyPrefix, *closest) : "there are " + join(names, ", ")));
}

bool is_cancelled_policy(std::string_view value) { return equals_ignoring_case(trim(value), "none"); }

/// The value `none` leaves the default, and so cancels what would be inherited.
Policy read_policies(const Properties& properties) {
  Policy policy;
  for (const auto& [key, value] : policies_among(properties)) {
    const auto* known = std::ranges::find(kKnownPolicies, std::string_view(key).substr(kPolicyPrefix.size()),
                                          &KnownPolicy::name);
    if (known == kKnownPolicies.end()) refuse_unknown_policy(key);
    if (is_cancelled_policy(value) || known->read(trim(value), policy)) continue;
    throw InvalidInputError(formatted("the policy {} must be {}, not '{}'", key, known->expected, value));
  }
  return policy;
}

/// Throws InvalidInputError unless the schema has the columns that this one policy names.
void require_policy_columns(std::string_view key, const std::string& value, const Schema& schema) {
  const Policy policy = read_policies({{std::string(key), value}});
  try {
    if (!policy.sort_order.empty()) bind_sort_order(parse_sort_order(policy.sort_order).terms, schema);
    if (!policy.keep_rows_ms) return;
    const Field& field = require_field(schema, policy.row_time_column);
    if ((!is_timestamp(field.type) && field.type.kind() != TypeKind::kDate) ||
        is_repeated(path_to_field(schema.fields, field.id)))
      throw InvalidInputError(formatted("{} is not one date or timestamp a row", policy.row_time_column));
  } catch (const InvalidInputError&) {
    rethrow_with_context(formatted("the policy {} = '{}' would not work, so change or unset it", key, value));
  }
}

}  // namespace

Properties policies_among(const Properties& properties) {
  Properties policies;
  for (auto it = properties.lower_bound(kPolicyPrefix);
       it != properties.end() && it->first.starts_with(kPolicyPrefix); ++it)
    policies.insert(*it);
  return policies;
}

void check_policies(const Properties& properties) { read_policies(properties); }

void check_policy_columns(const TableMetadata& table) {
  for (const std::string_view key : {kSortPolicy, kRowsPolicy}) {
    if (const auto value = find_property(table.properties, key))
      require_policy_columns(key, *value, table.schema());
  }
}

Properties inherited_policies(const Namespace& name,
                              const std::function<Properties(const Namespace&)>& properties_of) {
  Properties policies;
  Namespace outer;
  for (const std::string& level : name.levels) {
    outer.levels.push_back(level);
    policies = overlaid(std::move(policies), policies_among(properties_of(outer)));
  }
  return policies;
}

Properties inherited_policies(Catalog& catalog, const Identifier& table) {
  const Catalog::Route route = catalog.route(table);
  return inherited_policies(route.name.parent, [&](const Namespace& name) -> Properties {
    try {
      return route.catalog.namespace_properties(name);
    } catch (const NotFoundError&) {
      return {};  // Some catalogs have a namespace without its parents.
    } catch (const AccessDeniedError&) {
      // A REST server may grant a table without its namespaces.
      if (!route.catalog.traits().is_remote) throw;
      warn(formatted("the namespace {} may not be read, so any policies on it are not followed",
                     name.to_string()));
      return {};
    }
  });
}

Policy policy_of(const TableMetadata& table, const Properties& inherited) {
  check_policy_columns(table);
  Properties policies = inherited;
  if (!table.sort_order().fields.empty()) policies.erase(std::string(kSortPolicy));
  check_policies(policies);
  for (const std::string_view key : {kSortPolicy, kRowsPolicy}) {
    try {
      if (const auto value = find_property(policies, key))
        require_policy_columns(key, *value, table.schema());
    } catch (const InvalidInputError&) {
      policies.erase(std::string(key));
    }
  }
  const Properties& own = table.properties;
  policies = overlaid(std::move(policies), policies_among(own));
  const auto is_set = [&](std::string_view name) {
    return !is_cancelled_policy(string_property(policies, formatted("{}{}", kPolicyPrefix, name), "none"));
  };
  const bool has_history_policy = is_set("keep-history");
  for (const std::string_view name : {"keep-history", "keep-snapshots"}) {
    const auto value = find_property(own, formatted("{}{}", kDefaultPolicyPrefix, name));
    if (value && !is_set(name)) policies[formatted("{}{}", kPolicyPrefix, name)] = *value;
  }
  Policy policy = read_policies(policies);
  policy.has_history_policy = has_history_policy;
  const auto from_iceberg = [&](std::string_view name, std::string_view key, int64_t least) {
    const bool holds = own.contains(key) && !own.contains(formatted("{}{}", kPolicyPrefix, name));
    return holds ? std::optional(integer_property(own, key, 0, least)) : std::nullopt;
  };
  if (const auto age = from_iceberg("keep-history", "history.expire.max-snapshot-age-ms", 0)) {
    policy.keep_history_ms = age;
    policy.has_history_policy = false;
  }
  if (const auto count = from_iceberg("keep-snapshots", "history.expire.min-snapshots-to-keep", 1))
    policy.keep_snapshots = static_cast<int32_t>(std::min<int64_t>(*count, INT32_MAX));
  if (const auto bytes = from_iceberg("target-file-size", "write.target-file-size-bytes", 1))
    policy.target_file_bytes = *bytes;
  return policy;
}

}  // namespace bergy::table
