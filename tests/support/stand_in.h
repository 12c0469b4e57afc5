// An HTTP server on loopback that stands in for a service, and remembers what it was asked.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/http/listener.h"

namespace bergy::test {

struct Asked {
  std::string method;
  /// As it was sent.
  std::string path;
  Properties query;
  Properties headers;
  std::string body;
};

/// Answers one request at a time. A reply of 206 is cut to the request's range.
class StandIn {
 public:
  explicit StandIn(std::function<server::Response(Asked&)> answer)
      : listener_({.port = 0}, [this, answer = std::move(answer)](const server::Request& request) {
          const size_t question = request.target.find('?');
          const std::string query = question == std::string::npos ? "" : request.target.substr(question + 1);
          const std::scoped_lock lock(mutex_);
          return answer(asked_.emplace_back(Asked{request.method, request.target.substr(0, question),
                                                  server::parse_form(query), request.headers,
                                                  std::string(request.body)}));
        }) {}
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() { listener_.stop(); }

  std::string host() const { return "127.0.0.1:" + std::to_string(listener_.port()); }
  std::string url() const { return "http://" + host(); }

  std::vector<Asked> asked() const {
    const std::scoped_lock lock(mutex_);
    return asked_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<Asked> asked_;
  server::Listener listener_;
  std::jthread thread_{[this] { listener_.run(); }};
};

}  // namespace bergy::test
