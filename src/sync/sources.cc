// Picks a sync's source by the scheme of its URL.
#include "base/formatted.h"
#include "bergy/error.h"
#include "bergy/sync.h"
#include "sync/folder.h"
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

}  // namespace
}  // namespace bergy::syncing

namespace bergy {

SyncProgress sync(Catalog& catalog, const std::string& source, const std::string& target,
                  const SyncOptions& options) {
  if (source.starts_with("postgresql://") || source.starts_with("postgres://"))
    return syncing::sync_postgres(catalog, source, Namespace(target), options);
  if (source.starts_with("kafka://"))
    throw UnsupportedError("a sync from Kafka is not supported; the sources are PostgreSQL and folders");
  syncing::refuse_postgres_options(options);
  return syncing::sync_folder(catalog, source, Identifier(target), options);
}

}  // namespace bergy
