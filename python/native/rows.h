// Turns Arrow rows and Iceberg values into Python's own objects.
#pragma once

#include "bergy/arrow/types.h"
#include "native/bindings.h"

namespace bergy::python {

/// Adds a tuple of Python's own values for each row. Times are cut to microseconds.
void append_rows(const arrow::RecordBatch& batch, nb::list& rows);

/// A canonical value as Python's own.
nb::object to_python(const Value& value, const Type& type);

}  // namespace bergy::python
