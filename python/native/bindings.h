// Declares the parts of the `bergy._native` module, and the helpers that they share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <string_view>
#include <vector>

// `bergy._native` is private to the package. Its functions take plain values by position, and
// python/bergy/_native.pyi names them.
namespace bergy::python {

namespace nb = nanobind;

using Names = std::vector<std::string>;

inline nb::bytes to_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }
inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void bind_streams(nb::module_& module);
void bind_catalogs(nb::module_& module);
void bind_reading(nb::module_& module);
void bind_writing(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_syncing(nb::module_& module);
void bind_evolution(nb::module_& module);
void bind_maintenance(nb::module_& module);
void bind_tools(nb::module_& module);
void bind_sessions(nb::module_& module);

}  // namespace bergy::python
