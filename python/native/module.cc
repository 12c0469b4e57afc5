// The entry point of `bergy._native`, which registers all its bindings.
#include "bergy/runtime.h"
#include "native/bindings.h"
#include "native/calls.h"

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it.
NB_MODULE(_native, module) {
  using namespace bergy::python;
  // Python does not promise to destroy objects before it exits.
  nb::set_leak_warnings(false);
  module.attr("__version__") = BERGY_VERSION;
  route_errors_and_warnings();
  module.def("set_limits", [](int threads, int64_t memory_limit) {
    bergy::Runtime::process().set_limits({threads, memory_limit});
  });
  module.def("limits", [] {
    return nb::make_tuple(bergy::Runtime::process().threads(), bergy::Runtime::process().memory_limit());
  });
  bind_streams(module);
  bind_catalogs(module);
  bind_reading(module);
  bind_writing(module);
  bind_loading(module);
  bind_syncing(module);
  bind_evolution(module);
  bind_maintenance(module);
  bind_tools(module);
  bind_sessions(module);
}
