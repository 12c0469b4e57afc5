#include "server/http/listener.h"

#include <httplib.h>

#include <condition_variable>

#include "base/formatted.h"
#include "base/runtime/threads.h"
#include "base/text.h"

namespace bergy::server {
namespace {

/// A connection keeps its thread while it idles, so a fixed pool would let a few clients shut out the rest.
class ThreadPerConnection final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> serve) override {
    const std::scoped_lock lock(mutex_);
    if (running_ == kMostConnections) return false;
    run_on_thread([this, serve = std::move(serve)] {
      serve();
      const std::scoped_lock ending(mutex_);
      --running_;
      ended_.notify_all();
    });
    ++running_;
    return true;
  }

  void shutdown() override {
    std::unique_lock lock(mutex_);
    ended_.wait(lock, [&] { return running_ == 0; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable ended_;
  size_t running_ = 0;
};

void copy_into(httplib::Response& out, Response response) {
  out.status = response.status;
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
  out.set_header("X-Content-Type-Options", "nosniff");
  if (!response.body.empty()) out.set_content(std::move(response.body), response.content_type);
}

std::unique_ptr<httplib::Server> make_http_server(const ServerOptions& options) {
  if (options.tls_certificate.empty()) return std::make_unique<httplib::Server>();
  auto server =
      std::make_unique<httplib::SSLServer>(options.tls_certificate.c_str(), options.tls_key.c_str());
  if (!server->is_valid()) {
    throw IoError(formatted("cannot use {} and {} as a PEM certificate and its key", options.tls_certificate,
                            options.tls_key));
  }
  return server;
}

}  // namespace

struct Listener::Impl {
  std::unique_ptr<httplib::Server> server;
  int port = 0;
};

Listener::Listener(const ServerOptions& options, std::function<Response(const Request&)> handle)
    : impl_(std::make_unique<Impl>(make_http_server(options))) {
  const auto answer = [handle = std::move(handle)](const httplib::Request& in, httplib::Response& out) {
    Request request{.method = in.method, .target = in.target, .body = in.body};
    for (const auto& [name, value] : in.headers) request.headers[to_lower(name)] = value;
    copy_into(out, handle(request));
  };
  using Outcome = httplib::Server::HandlerResponse;
  httplib::Server& server = *impl_->server;
  // A request without a body is spared the library's routing, which uses regular expressions.
  server.set_pre_routing_handler([answer](const httplib::Request& in, httplib::Response& out) {
    if (in.has_header("Transfer-Encoding") || in.get_header_value("Content-Length", "0") != "0")
      return Outcome::Unhandled;
    // Without a length, the library would take the next request for the body of a DELETE or a POST.
    if (!in.has_header("Content-Length")) const_cast<httplib::Request&>(in).set_header("Content-Length", "0");
    answer(in, out);
    return Outcome::Handled;
  });
  server.Post("[^]*", answer).Delete("[^]*", answer).Put("[^]*", answer).Get("[^]*", answer);
  server.set_error_handler([](const httplib::Request&, httplib::Response& out) {
    if (!out.body.empty()) return Outcome::Unhandled;
    const std::string message = out.status == 413
                                    ? formatted("a body may have {} bytes at most", kLargestBodyBytes)
                                    : httplib::status_message(out.status);
    copy_into(out, HttpError(out.status, "BadRequestException", message).response());
    return Outcome::Handled;
  });
  server.new_task_queue = [] { return new ThreadPerConnection; };
  server.set_payload_max_length(kLargestBodyBytes)
      .set_read_timeout(kLongestSilence)
      .set_write_timeout(kLongestSilence);
  server.set_keep_alive_timeout(2 * kLongestSilence.count())
      .set_keep_alive_max_count(1'000'000)
      .set_tcp_nodelay(true);
  // The default, SO_REUSEPORT, would let a second server take half of the first one's requests.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  impl_->port = options.port == 0 ? server.bind_to_any_port(options.host)
                                  : (server.bind_to_port(options.host, options.port) ? options.port : -1);
  if (impl_->port < 0)
    throw IoError(formatted("cannot listen on {}:{}: the address is in use, or not this machine's",
                            options.host, options.port));
}

Listener::~Listener() = default;

int Listener::port() const { return impl_->port; }
void Listener::run() { impl_->server->listen_after_bind(); }

void Listener::stop() {
  impl_->server->wait_until_ready();
  impl_->server->stop();
}

}  // namespace bergy::server
