#include "table/evolve/settings.h"

#include <algorithm>
#include <array>

#include "base/formatted.h"
#include "base/text.h"
#include "bergy/spec/partition_spec.h"
#include "format/encryption/file_key.h"
#include "table/encryption/rules.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

constexpr std::string_view kFormatVersion = "format-version";

void require_settable(std::string_view key) {
  constexpr auto kReserved = std::to_array<std::string_view>(
      {kFormatVersion, "uuid", "snapshot-count", "current-snapshot-summary", "current-snapshot-id",
       "current-snapshot-timestamp-ms", "current-schema", "default-partition-spec", "default-sort-order"});
  if (std::ranges::count(kReserved, key) > 0) {
    throw InvalidInputError(formatted("{} is reserved, and not a property that a table stores", key));
  }
}

void require_distinct_names(const std::vector<Field>& fields) {
  std::map<std::string, const Field*> by_lower_name;
  for (const Field& field : fields) {
    const auto [other, is_new] = by_lower_name.emplace(to_lower(field.name), &field);
    if (!is_new) {
      throw InvalidInputError(
          formatted("the names '{}' and '{}' differ only in letter case", other->second->name, field.name));
    }
    require_distinct_names(field.type.fields());
  }
}

}  // namespace

Settings check_settings(Properties properties) {
  Settings settings;
  if (const std::optional<std::string> text = find_property(properties, kFormatVersion)) {
    const int64_t version = parse_integer(trim(*text)).value_or(0);
    if (version < 1 || version > kNewestFormatVersion) {
      throw InvalidInputError(formatted("format-version must be 1, 2 or 3, not '{}'", *text));
    }
    settings.format_version = static_cast<int>(version);
    properties.erase(std::string(kFormatVersion));
  } else if (properties.contains(kKeyIdProperty)) {
    settings.format_version = kFirstEncryptedFormatVersion;
  }
  for (const auto& [key, value] : properties) require_settable(key);
  check_properties(properties);
  settings.properties = std::move(properties);
  return settings;
}

SortOrder bind_sort_order(const std::vector<SortTerm>& terms, const Schema& schema) {
  SortOrder order;
  for (const SortTerm& term : terms) order.fields.push_back(bind_sort_term(term, schema));
  return order;
}

void require_distinct_names(const Schema& schema) { require_distinct_names(schema.fields); }

void set_properties(Transaction& transaction, const Properties& properties) {
  transaction.edit("the property change", [settings = check_settings(properties)](const TableState& table) {
    MetadataUpdates updates;
    if (settings.format_version && settings.format_version != table.metadata->format_version) {
      updates.emplace_back(update::UpgradeFormatVersion{*settings.format_version});
    }
    if (!settings.properties.empty()) updates.emplace_back(update::SetProperties{settings.properties});
    return updates;
  });
}

void remove_properties(Transaction& transaction, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) require_settable(key);
  if (keys.empty()) return;
  transaction.edit("the property change",
                   [keys](const TableState&) { return MetadataUpdates{update::RemoveProperties{keys}}; });
}

void upgrade_format_version(Transaction& transaction, int format_version) {
  set_properties(transaction, {{std::string(kFormatVersion), std::to_string(format_version)}});
}

void replace_sort_order(Transaction& transaction, const std::vector<SortTerm>& terms) {
  const std::shared_ptr<const TableMetadata> base = transaction.state().metadata;
  const SortOrder order = bind_sort_order(terms, base->schema());
  if (order.fields == base->sort_order().fields) return;
  transaction.edit("the sort order change", [base, order](const TableState& table) {
    // Files written later in the transaction record the id that the order takes now.
    if (table.metadata->sort_orders != base->sort_orders ||
        table.metadata->default_sort_order_id != base->default_sort_order_id) {
      throw ConflictError("another writer changed the sort order");
    }
    return MetadataUpdates{update::AddSortOrder{order}, update::SetDefaultSortOrder{}};
  });
}

}  // namespace bergy::table
