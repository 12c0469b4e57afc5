#include "cli/serve_command.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <mutex>

#include "base/formatted.h"
#include "base/runtime/threads.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "cli/explorer_worker.h"
#include "cli/output/console.h"
#include "cli/output/display.h"
#include "server/admin/administration.h"
#include "server/server.h"

namespace bergy::cli {
namespace {

std::string describe_access(const server::AccessList& access) {
  std::map<std::string, std::vector<std::string>> principals;
  for (const std::string& client : access.clients) principals[client];
  for (const auto& [role, members] : access.roles) {
    principals[std::string(server::kRolePrefix) + role];
    for (const std::string& member : members) principals[member].push_back("member of " + role);
  }
  for (const auto& [grant, state] : access.grants) {
    const std::string_view note = state.empty()     ? ""
                                  : state == "gone" ? " (dropped, or moved to another namespace)"
                                                    : " (does not exist yet)";
    principals[grant.principal].push_back(
        formatted("{} on {}{}", to_string(grant.right), describe_scope(grant), note));
  }
  std::string text;
  for (const auto& [name, grants] : principals)
    text += printable(formatted("{}: {}", name, grants.empty() ? "no grants" : join(grants, ", "))) + '\n';
  return text;
}

server::AccessChange access_change_of(const AccessFlags& flags) {
  server::AccessChange change{flags.action, {flags.principal}, flags.role};
  if (change.role.starts_with(server::kRolePrefix)) change.role.erase(0, server::kRolePrefix.size());
  if (!change.is_about_grant()) return change;
  if (flags.action == "grant") change.grant.right = server::parse_right(flags.right);
  // As from a shell variable that is not set. It must not pass for every namespace.
  if (flags.scope.empty()) throw UsageError("give a namespace, or '*' for all");
  if (flags.is_table) {
    const Identifier table = parse_table_name(flags.scope);
    change.grant.scope = table.parent;
    change.grant.object = table.name;
  } else if (flags.scope != "*") {
    change.grant.scope = Namespace(flags.scope);
  }
  return change;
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
  options.request_limits.time = std::chrono::seconds(flags.request_seconds);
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
  const server::AccessChange change = access_change_of(flags);
  const auto administration = server::Administration::open(catalog_options(flags.catalog));
  if (flags.action == "list") {
    print_result(describe_access(administration->list()));
    return;
  }
  const server::AccessResult result = administration->apply(change);
  if (!result.warning.empty()) warn(result.warning);
  if (result.credential.empty()) return;
  print_result(printable(result.credential) + '\n');
  print_note("This is the client's credential. It cannot be shown again.");
}

}  // namespace bergy::cli
