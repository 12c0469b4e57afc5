// Binds the sync. python/bergy/syncing.py names its options, and runs it on a thread of its own.
#include <atomic>
#include <mutex>
#include <variant>

#include "bergy/runtime.h"
#include "bergy/sync.h"
#include "native/given_options.h"
#include "native/handles.h"
#include "native/values.h"

namespace bergy::python {
namespace {

/// The fields of `bergy.syncing.SyncProgress`.
nb::dict progress_fields(const SyncProgress& progress) {
  nb::dict fields;
  fields["commits"] = progress.commits;
  fields["rows"] = progress.rows;
  fields["rows_rejected"] = progress.rows_rejected;
  fields["files"] = progress.files;
  fields["restarts"] = progress.restarts;
  fields["upkeep_steps"] = progress.upkeep_steps;
  fields["commit_ms"] = progress.commit_ms;
  fields["upkeep_ms"] = progress.upkeep_ms;
  fields["lag_ms"] = progress.lag_ms;
  fields["last_batch_ms"] = progress.last_batch_ms;
  fields["is_connected"] = progress.is_connected;
  return fields;
}

/// Stands between a sync's threads, which never take the GIL, and the thread that waits for it.
class SyncWatch {
 public:
  struct Event {
    const char* kind;
    std::variant<std::string, SyncProgress> content;
  };

  void stop() { is_stopped_ = true; }
  bool is_stopped() const { return is_stopped_; }

  void add(Event event) {
    const std::scoped_lock lock(mutex_);
    events_.push_back(std::move(event));
  }

  nb::list take() {
    std::vector<Event> events;
    {
      const std::scoped_lock lock(mutex_);
      events.swap(events_);
    }
    nb::list taken;
    for (const auto& [kind, content] : events) {
      if (const auto* text = std::get_if<std::string>(&content)) {
        taken.append(nb::make_tuple(kind, readable(*text)));
      } else {
        taken.append(nb::make_tuple(kind, progress_fields(std::get<SyncProgress>(content))));
      }
    }
    return taken;
  }

 private:
  std::atomic<bool> is_stopped_ = false;
  std::mutex mutex_;
  std::vector<Event> events_;
};

SyncOptions sync_options_from(const GivenOptions& given) {
  SyncOptions options{.once = given.flag("once"),
                      .properties = given.pairs("properties"),
                      .no_upkeep = given.flag("no_upkeep"),
                      .tables = given.names("tables"),
                      .verify = given.flag("verify"),
                      .drop_slot = given.flag("drop_slot"),
                      .kafka = given.pairs("kafka"),
                      .kafka_file = given.text("kafka_file"),
                      .schema_registry = given.text("schema_registry"),
                      .route_by = given.text("route_by"),
                      .record_columns = given.names("record_columns"),
                      .start_from = given.text("start_from"),
                      .reset_to = given.text("reset_to"),
                      .reword = with_arguments};
  options.name = given.find<std::string>("name", "text").value_or(options.name);
  options.commit_size = given.find<int64_t>("commit_size", "a whole number").value_or(options.commit_size);
  if (const std::optional<int64_t> interval_ms = given.find<int64_t>("commit_every", "a timedelta"))
    options.commit_every = std::chrono::milliseconds(*interval_ms);
  if (const std::string table = given.text("rejects"); !table.empty()) options.rejects = Identifier(table);
  return options;
}

nb::dict run_sync(Catalog& catalog, const nb::bytes& source, const std::string& target, nb::dict plain,
                  nb::dict load, nb::handle upsert, SyncWatch& watch) {
  SyncOptions options = sync_options_from(GivenOptions(std::move(plain)));
  if (!load.empty()) {
    LoadOptions& reading = options.load.emplace(load_options_from(GivenOptions(std::move(load))));
    if (!upsert.is_none()) reading.upsert = upsert_options_from(upsert);
  }
  options.stop = [&] { return watch.is_stopped(); };
  options.on_progress = [&](const SyncProgress& progress) { watch.add({"progress", progress}); };
  options.on_note = [&](const std::string& line) { watch.add({"note", with_arguments(line)}); };
  const auto on_warning = [&](const std::string& text) { watch.add({"warning", with_arguments(text)}); };
  const std::string url(view_of(source));
  return progress_fields(call([&] {
    const Runtime::Scope scope(Runtime::current().share({.on_warning = on_warning}));
    return sync(catalog, url, target, options);
  }));
}

}  // namespace

void bind_syncing(nb::module_& module) {
  nb::class_<SyncWatch>(module, "SyncWatch")
      .def(nb::init<>())
      .def("stop", &SyncWatch::stop)
      .def("take", &SyncWatch::take);
  module.def("sync", run_sync, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg());
}

}  // namespace bergy::python
