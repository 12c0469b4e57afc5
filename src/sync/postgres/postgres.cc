#include "sync/postgres/postgres.h"

#include "base/runtime/cancellation.h"
#include "sync/postgres/origin.h"
#include "sync/postgres/slot.h"
#include "sync/postgres/source.h"

namespace bergy::syncing {
namespace postgres {
namespace {

TableName parse_table_name(const std::string& text) {
  const std::vector<std::string> parts = Namespace(text).levels;
  if (parts.empty() || parts.size() > 2)
    throw InvalidInputError(formatted("'{}' in `options.tables` is not written TABLE or SCHEMA.TABLE", text));
  return {parts.size() == 2 ? parts.front() : "public", parts.back()};
}

void drop_slot(const Settings& settings) {
  Connection connection(settings.url);
  Slot slot(settings, connection);
  const bool had_slot = slot.drop();
  const bool had_publication = slot.drop_publication();
  const bool has_handed_over = hand_over_targets(settings, connection);
  if (had_slot || had_publication) {
    settings.note(formatted("Removed the slot and the publication {}", slot.name()));
  } else if (!has_handed_over) {
    settings.note(
        formatted("Nothing to remove: the server has no slot {}. Its name comes from the database, the "
                  "target and `options.name`",
                  slot.name()));
  }
}

SyncProgress verify(Catalog& catalog, const Settings& settings, SyncOptions options) {
  {
    // Refused at once if a sync is running, which a verification must not take over from.
    const CancelScope scope(options.stop);
    Connection connection(settings.url);
    Slot(settings, connection).check_server();
  }
  options.once = true;
  PostgresSource source(settings);
  const SyncProgress progress = sync(catalog, source, options);
  const CancelScope scope(options.stop);
  source.finish();
  source.verify();
  return progress;
}

}  // namespace
}  // namespace postgres

SyncProgress sync_postgres(Catalog& catalog, const std::string& url, const Namespace& target,
                           const SyncOptions& options) {
  postgres::Settings settings{.url = url,
                              .catalog = catalog,
                              .target = target,
                              .sync_name = options.name,
                              .commit_every = options.commit_every,
                              .is_verifying = options.verify,
                              .note = options.on_note};
  for (const std::string& table : options.tables)
    settings.tables.push_back(postgres::parse_table_name(table));

  if (options.drop_slot && options.verify)
    throw InvalidInputError("`options.drop_slot` and `options.verify` exclude each other");
  if (options.drop_slot) {
    const CancelScope scope(options.stop);
    postgres::drop_slot(settings);
    return {};
  }
  if (options.verify) return postgres::verify(catalog, settings, options);
  postgres::PostgresSource source(std::move(settings));
  const SyncProgress progress = sync(catalog, source, options);
  source.finish();
  return progress;
}

}  // namespace bergy::syncing
