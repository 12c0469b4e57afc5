#include "native/calls.h"

#include <csignal>
#include <mutex>
#include <utility>

#include "bergy/engine/errors.h"
#include "bergy/engine/messages.h"
#include "bergy/engine/sync_source.h"
#include "bergy/sync.h"
#include "bergy/warnings.h"

namespace bergy::python {
namespace {

// Warnings come from any thread, and wait here for one that has the GIL.
std::mutex warnings_mutex;
Names pending_warnings;

nb::object exception_class(const char* name) { return nb::module_::import_("bergy.exceptions").attr(name); }

template <typename Kind>
bool is(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

const char* class_name_of(const Error& error) {
  if (is<NamespaceNotEmptyError>(error)) return "NamespaceNotEmptyError";
  if (is<InvalidInputError>(error)) return "InvalidInputError";
  if (is<NotFoundError>(error)) return "NotFoundError";
  if (is<AlreadyExistsError>(error)) return "AlreadyExistsError";
  if (is<UnsupportedError>(error)) return "UnsupportedError";
  if (is<CorruptFileError>(error)) return "CorruptFileError";
  if (is<IoError>(error)) return "IoError";
  if (is<ConflictError>(error)) return "ConflictError";
  if (is<CommitUnknownError>(error)) return "CommitUnknownError";
  if (is<SupersededError>(error)) return "SupersededError";
  if (is<SourceUnavailableError>(error)) return "SourceUnavailableError";
  return is<CancelledError>(error) ? "CancelledError" : "DatabaseError";
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Interrupted&) {
    if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
  } catch (const Error& error) {
    // A message may quote a path or a value that is not UTF-8.
    const std::string text = with_arguments(error.what());
    const nb::object message =
        nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
    PyErr_SetObject(exception_class(class_name_of(error)).ptr(), message.ptr());
  }
}

}  // namespace

std::string with_arguments(std::string_view message) {
  const auto argument = [](const std::string& name, const std::string& value) {
    return "`" + name + (value.empty() ? "" : "=" + value) + "`";
  };
  return respell(message, {.option = argument,
                           .tool = [](const std::string& name) { return "`bergy.tools." + name + "`"; }});
}

void route_errors_and_warnings() {
  nb::register_exception_translator(translate_error);
  set_warning_handler([](const std::string& message) {
    const std::scoped_lock lock(warnings_mutex);
    pending_warnings.push_back(with_arguments(message));
  });
}

CallScope::CallScope() {
  if (!on_main_thread()) return;
  const nb::module_ signals = nb::module_::import_("_signal");
  Interrupts::enable(signals.attr("getsignal")(SIGINT).is(signals.attr("default_int_handler")));
}

CallScope::~CallScope() {
  Names messages;
  {
    const std::scoped_lock lock(warnings_mutex);
    messages.swap(pending_warnings);
  }
  for (const std::string& message : messages) {
    try {
      if (PyErr_WarnEx(exception_class("Warning").ptr(), message.c_str(), 1) != 0) throw nb::python_error();
    } catch (nb::python_error& error) {
      // Even where warnings are errors, work that has committed must not seem to have failed.
      error.discard_as_unraisable("a warning from bergy");
    }
  }
}

}  // namespace bergy::python
