#include "sync/kafka/kafka.h"

#include "base/runtime/cancellation.h"
#include "bergy/engine/table_state.h"
#include "sync/kafka/registry.h"
#include "sync/kafka/source.h"
#include "sync/loading.h"
#include "sync/positions.h"

namespace bergy::syncing {
namespace kafka {
namespace {

/// Those that records of this topic have been routed to. Others' tables must not be taken over.
std::vector<std::string> routed_tables(const Catalog& catalog, const Namespace& parent,
                                       const std::string& topic, const std::string& sync_name) {
  std::vector<std::string> names;
  if (!catalog.namespace_exists(parent)) return names;
  for (const Identifier& name : catalog.list_tables(parent)) {
    const std::optional<Table> table = load_if_exists(catalog, name);
    if (!table) continue;
    const auto position = decode_position(synced_table_of(state_of(*table), sync_name).position.value_or(""));
    if (position && position->round && position->topic.name == topic) names.push_back(name.name);
  }
  return names;
}

std::vector<std::string> tables_to_resume(const Catalog& catalog, const Destination& destination,
                                          const Settings& settings, const RecordReader& reader,
                                          const SyncOptions& options) {
  const CancelScope scope(options.stop);
  if (destination.table.empty())
    return routed_tables(catalog, destination.parent, settings.topic, options.name);
  if (const std::optional<Table> table = load_if_exists(catalog, {destination.parent, destination.table}))
    reader.check_table(*table);
  return {destination.table};
}

}  // namespace
}  // namespace kafka

SyncProgress sync_kafka(Catalog& catalog, const std::string& url, const std::string& target,
                        const SyncOptions& options) {
  const kafka::Destination destination(target, options);
  const kafka::Settings settings(url, target, options);
  RecordOptions records{load_options_of(options), settings.topic, options.record_columns};
  records.sets_bad_aside = options.rejects.has_value();
  if (!settings.registry.empty())
    records.find_schema = [registry = kafka::Registry(settings.registry)](int32_t id) {
      return registry.find(id);
    };
  RecordReader reader(std::move(records));

  std::vector<std::string> tables;
  try {
    tables = kafka::tables_to_resume(catalog, destination, settings, reader, options);
  } catch (const CancelledError&) {
    if (options.stop && options.stop()) return {};
    throw;
  }
  kafka::KafkaSource source(catalog, settings, destination, options, reader, std::move(tables));
  SyncOptions of_any_source = options;
  of_any_source.load.reset();
  const SyncProgress progress = sync(catalog, source, of_any_source);
  try {
    source.finish();
  } catch (const CancelledError&) {
    // The tables have all that they will get.
  }
  return progress;
}

}  // namespace bergy::syncing
