// Describes a table's files to Python.
#pragma once

#include "bergy/data_file.h"
#include "bergy/spec/table_metadata.h"
#include "native/bindings.h"

namespace bergy::python {

/// A `_File` of python/bergy/_native.pyi.
nb::tuple describe_file(const DataFile& file, const TableMetadata& metadata);

void bind_stored_files(nb::module_& module);

}  // namespace bergy::python
