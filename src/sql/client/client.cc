#include "sql/client/client.h"

#include "base/properties.h"
#include "bergy/engine/configuration.h"
#include "bergy/error.h"

namespace bergy::sql {

CatalogOptions choose_catalog(const std::optional<std::string>& name, const Properties& properties,
                              bool adopts_default) {
  const CatalogOptions given{.warehouse = string_property(properties, "warehouse", ""),
                             .properties = properties};
  if (!name && says_where_catalog_is(given, false)) return {.properties = properties};
  const auto configuration = CatalogConfiguration::load();
  const std::string chosen =
      name.value_or(configuration.default_catalog.empty() ? "default" : configuration.default_catalog);
  const bool is_configured =
      configuration.has(chosen) && (adopts_default || !configuration.default_catalog.empty());
  if (chosen == "default" && !is_configured) return {.properties = properties};
  return configuration.options_for(chosen, properties);
}

Client::Client(const Catalog& catalog, SessionOptions options) {
  for (const auto& [name, settings] : CatalogConfiguration::load().catalogs)
    options.catalogs.try_emplace(name, [settings] { return open_catalog(settings); });
  session_ = std::make_unique<Session>(catalog, options);
}

Session& Client::session(const Interrupted& interrupted) {
  if (!session_) throw InvalidInputError("the connection is closed");
  if (last_) {
    last_->finish(interrupted);
    if (interrupted && interrupted()) throw CancelledError("the statement was cancelled");
  }
  return *session_;
}

std::shared_ptr<RunningStatement> Client::start(RunningStatement::Work work,
                                                std::map<std::string, Input> inputs,
                                                const Interrupted& interrupted) {
  Session& idle = session(interrupted);
  const std::scoped_lock lock(mutex_);
  return last_ = std::make_shared<RunningStatement>(idle, std::move(work), std::move(inputs));
}

bool Client::cancel() {
  const std::scoped_lock lock(mutex_);
  return last_ && last_->cancel();
}

void Client::close() {
  cancel();
  if (last_) last_->finish({});
  session_.reset();
  const std::scoped_lock lock(mutex_);
  last_.reset();
}

}  // namespace bergy::sql
