#include "cli/sync/metrics.h"

#include <mutex>

#include "base/formatted.h"
#include "base/runtime/threads.h"
#include "server/http/listener.h"

namespace bergy::cli {
namespace {

std::string metrics_text(const SyncProgress& progress, const std::string& sync_name) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view help, const std::string& value) {
    text += formatted(
        "# HELP bergy_sync_{0} {1}\n# TYPE bergy_sync_{0} {2}\nbergy_sync_{0}{{name=\"{3}\"}} {4}\n", name,
        help, name.ends_with("_total") ? "counter" : "gauge", sync_name, value);
  };
  const auto seconds = [](int64_t ms) { return formatted("{}.{:03}", ms / 1000, ms % 1000); };
  add("connected", "0 while it waits to start again.", progress.is_connected ? "1" : "0");
  add("commits_total", "Batches that changed a table.", std::to_string(progress.commits));
  add("rows_total", "Rows and changes that were committed.", std::to_string(progress.rows));
  add("rejected_rows_total", "Records that were set aside.", std::to_string(progress.rows_rejected));
  add("files_total", "Files that were loaded.", std::to_string(progress.files));
  add("restarts_total", "Failures after which it started again.", std::to_string(progress.restarts));
  add("commit_seconds_total", "Time spent writing and committing.", seconds(progress.commit_ms));
  add("upkeep_steps_total", "Compactions and expiries.", std::to_string(progress.upkeep_steps));
  add("upkeep_seconds_total", "Time spent compacting and expiring.", seconds(progress.upkeep_ms));
  if (progress.lag_ms)
    add("lag_seconds", "Age of the last batch's last change at its commit.", seconds(*progress.lag_ms));
  if (progress.last_batch_ms) {
    add("last_batch_timestamp_seconds", "When the last batch ended, even an empty one.",
        seconds(*progress.last_batch_ms));
  }
  return text;
}

}  // namespace

struct MetricsEndpoint::Service {
  Service(const server::ServerOptions& address, std::string name)
      : sync_name(std::move(name)),
        listener(address, [this](const server::Request& request) { return answer(request); }) {}

  server::Response answer(const server::Request& request) {
    if (request.method != "GET" || request.target.substr(0, request.target.find('?')) != "/metrics")
      return {.status = 404, .body = "There is only GET /metrics.\n", .content_type = "text/plain"};
    const std::scoped_lock lock(mutex);
    return {.body = metrics_text(progress, sync_name), .content_type = "text/plain; version=0.0.4"};
  }

  std::string sync_name;
  std::mutex mutex;
  SyncProgress progress;
  server::Listener listener;
};

MetricsEndpoint::MetricsEndpoint(const std::string& host, int port, const std::string& sync_name)
    : service_(std::make_shared<Service>(server::ServerOptions{.host = host, .port = port}, sync_name)),
      url_(formatted("http://{}:{}/metrics", host.find(':') == std::string::npos ? host : "[" + host + "]",
                     service_->listener.port())),
      serving_(run_on_thread([service = service_] { service->listener.run(); })) {}

MetricsEndpoint::~MetricsEndpoint() {
  service_->listener.stop();
  // A client that stalls in the middle of a request must not keep the process from ending.
  serving_.wait_for(std::chrono::milliseconds(500));
}

void MetricsEndpoint::update(const SyncProgress& progress) {
  const std::scoped_lock lock(service_->mutex);
  service_->progress = progress;
}

}  // namespace bergy::cli
