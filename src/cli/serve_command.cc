#include "cli/serve_command.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <mutex>

#include "base/formatted.h"
#include "base/runtime/threads.h"
#include "base/text.h"
#include "cli/explorer_worker.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "server/access/accounts.h"
#include "server/server.h"

namespace bergy::cli {
namespace {

std::string describe_access(const server::Accounts& accounts) {
  std::map<std::string, std::vector<std::string>> principals;
  for (const std::string& client : accounts.clients()) principals[client];
  for (const server::Grant& grant : accounts.grants()) {
    principals[grant.principal].push_back(formatted(
        "{} on {}", to_string(grant.right), grant.scope.levels.empty() ? "*" : grant.scope.to_string()));
  }
  std::string text;
  for (const auto& [name, grants] : principals)
    text += printable(formatted("{}: {}", name, grants.empty() ? "no grants" : join(grants, ", "))) + '\n';
  return text;
}

}  // namespace

void run_serve(const ServeFlags& flags) {
  // Blocked before any thread starts, so that only the one that waits for them gets them.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  server::ServerOptions options = flags.options;
  options.catalog = catalog_options(flags.catalog);
  options.explorer_worker = {"/proc/self/exe", kExplorerWorkerCommand};
  options.token_lifetime = std::chrono::seconds(flags.token_seconds);
  options.requires_auth = options.requires_auth || !options.oidc_issuer.empty();
  if (options.tls_key.empty()) options.tls_key = options.tls_certificate;
  for (std::string& host : options.allowed_hosts) host = to_lower(host);
  options.log = [mutex = std::make_shared<std::mutex>()](const std::string& line) {
    const std::scoped_lock lock(*mutex);
    print_result(line + '\n');
  };

  server::Server server(options);
  print_note(formatted("The REST catalog and its explorer are at {}", server.url()));
  std::promise<void> ended;
  const std::future<void> waiter = run_on_thread([&, has_ended = ended.get_future().share()] {
    int signal = 0;
    sigwait(&signals, &signal);
    server.stop();
    // A client that stalls in the middle of a request holds its thread. Commits are safe against an exit.
    constexpr std::chrono::milliseconds kLongestShutdown{1800};
    if (has_ended.wait_for(kLongestShutdown) == std::future_status::timeout) std::_Exit(0);
  });
  server.run();
  ended.set_value();
  kill(getpid(), SIGHUP);  // In case the server ended on its own.
  waiter.wait();
}

void run_access(const AccessFlags& flags) {
  server::Accounts accounts = server::Accounts::of(catalog_options(flags.catalog));
  const auto scope = [&] { return flags.scope == "*" ? Namespace() : Namespace(flags.scope); };
  if (flags.action == "add-client" || flags.action == "new-secret") {
    if (flags.action == "new-secret" && !accounts.secret_hash_of(flags.principal))
      throw NotFoundError(formatted("there is no client {}", flags.principal));
    print_result(formatted("{}:{}\n", flags.principal,
                           accounts.add_client(flags.principal, flags.action == "new-secret")));
    print_note("This is the client's credential. It cannot be shown again.");
  } else if (flags.action == "remove-client") {
    accounts.remove_client(flags.principal);
  } else if (flags.action == "grant") {
    accounts.grant({flags.principal, scope(), server::parse_right(flags.right)});
  } else if (flags.action == "revoke") {
    accounts.revoke(flags.principal, scope());
  } else {
    print_result(describe_access(accounts));
  }
}

}  // namespace bergy::cli
