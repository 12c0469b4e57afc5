#include "server/server.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>

#include "base/formatted.h"
#include "base/runtime/cancellation.h"
#include "server/dispatcher.h"
#include "server/http/listener.h"
#include "server/maintenance/maintainer.h"

namespace bergy::server {
namespace {

const ServerOptions& checked(const ServerOptions& options) {
  if (!options.requires_auth && !options.allows_unauthenticated && !is_loopback(options.host)) {
    throw InvalidInputError(
        formatted("on {} anyone who can reach this machine could read and drop tables; give --auth, or "
                  "--allow-unauthenticated if that is meant",
                  options.host));
  }
  if (options.oidc_issuer.empty() != options.oidc_audience.empty())
    throw InvalidInputError("give --oidc-issuer and --oidc-audience together");
  if (options.signs_requests && !options.sts_role.empty())
    throw InvalidInputError("give either --sts-role or --remote-signing");
  return options;
}

}  // namespace

class Server::Impl {
 public:
  explicit Impl(const ServerOptions& options)
      : backend(checked(options)), dispatcher(backend), listener(options, [this](const Request& request) {
          const CancelScope scope([this] { return std::chrono::steady_clock::now() >= cancel_at.load(); });
          return dispatcher.answer(request);
        }) {}

  std::atomic<std::chrono::steady_clock::time_point> cancel_at = std::chrono::steady_clock::time_point::max();
  Backend backend;
  Dispatcher dispatcher;
  Listener listener;
};

Server::Server(const ServerOptions& options) : impl_(std::make_unique<Impl>(options)) {}
Server::~Server() = default;

std::string Server::url() const {
  const ServerOptions& options = impl_->backend.options;
  const std::string host =
      options.host.find(':') == std::string::npos ? options.host : '[' + options.host + ']';
  return formatted("{}://{}:{}", options.tls_certificate.empty() ? "http" : "https", host,
                   impl_->listener.port());
}

void Server::run() {
  if (const auto& maintainer = impl_->backend.maintainer) {
    std::array<char, 256> machine{};
    gethostname(machine.data(), machine.size() - 1);
    maintainer->start(formatted("{}:{}", machine.data(), impl_->listener.port()));
  }
  impl_->listener.run();
}

void Server::stop() {
  if (impl_->backend.maintainer) impl_->backend.maintainer->stop();
  // Most requests end by themselves in this time.
  impl_->cancel_at = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  impl_->listener.stop();
}

}  // namespace bergy::server
