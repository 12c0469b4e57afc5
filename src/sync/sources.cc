// Picks a sync's source by the scheme of its URL.
#include <mutex>

#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/sync.h"
#include "sync/folder.h"
#include "sync/kafka/kafka.h"
#include "sync/postgres/postgres.h"

// The layer's namespace is `syncing`, since `bergy::sync` is the function.
namespace bergy::syncing {
namespace {

void refuse_postgres_options(const SyncOptions& options) {
  const auto refuse = [](bool is_set, const char* name) {
    if (is_set) throw InvalidInputError(formatted("`options.{}` is only for a postgresql:// source", name));
  };
  refuse(!options.tables.empty(), "tables");
  refuse(options.verify, "verify");
  refuse(options.drop_slot, "drop_slot");
}

void refuse_kafka_options(const SyncOptions& options) {
  const auto refuse = [](bool is_set, const char* name) {
    if (is_set) throw InvalidInputError(formatted("`options.{}` is only for a kafka:// source", name));
  };
  refuse(!options.kafka.empty(), "kafka");
  refuse(!options.kafka_file.empty(), "kafka_file");
  refuse(!options.schema_registry.empty(), "schema_registry");
  refuse(!options.route_by.empty(), "route_by");
  refuse(!options.record_columns.empty(), "record_columns");
  refuse(!options.start_from.empty(), "start_from");
  refuse(!options.reset_to.empty(), "reset_to");
}

}  // namespace
}  // namespace bergy::syncing

namespace bergy {

SyncProgress sync(Catalog& catalog, const std::string& source, const std::string& target,
                  const SyncOptions& given) {
  // A source notes on one thread, while the upkeep may on another.
  std::mutex noting;
  SyncOptions options = given;
  options.on_note = [&](const std::string& line) {
    const std::scoped_lock lock(noting);
    if (given.on_note) given.on_note(line);
  };
  const bool is_kafka = source.starts_with("kafka://");
  if (!is_kafka) syncing::refuse_kafka_options(options);
  if (source.starts_with("postgresql://") || source.starts_with("postgres://"))
    return syncing::sync_postgres(catalog, source, Namespace(target), options);
  syncing::refuse_postgres_options(options);
  if (is_kafka) return syncing::sync_kafka(catalog, source, target, options);
  return syncing::sync_folder(catalog, source, Identifier(target), options);
}

}  // namespace bergy
