#include "base/runtime/warnings.h"

#include <cstdio>
#include <mutex>
#include <utility>

#include "base/redaction.h"

namespace bergy {
namespace {

struct WarningSink {
  // Recursive, so that a handler may call bergy.
  std::recursive_mutex mutex;
  std::function<void(const std::string&)> handler;
};

WarningSink& sink() {
  static WarningSink sink;
  return sink;
}

}  // namespace

void set_warning_handler(std::function<void(const std::string& message)> handler) {
  const std::scoped_lock lock(sink().mutex);
  sink().handler = std::move(handler);
}

void warn(const std::string& message) {
  const std::string shown = without_passwords(message);
  const std::scoped_lock lock(sink().mutex);
  if (sink().handler) {
    sink().handler(shown);
  } else {
    std::fprintf(stderr, "warning: %s\n", shown.c_str());
  }
}

}  // namespace bergy
