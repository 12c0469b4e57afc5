// Python's values as the typed arguments of a SQL statement.
#pragma once

#include "native/bindings.h"
#include "sql/session/session.h"

// The commonest classes are converted here, and any other by `bergy._parameters.describe`.
namespace bergy::python {

sql::ArgumentList arguments_from(const nb::list& values);

/// Each row is a tuple or a list of `count` values. With `as_columns` they become those, whose numbers
/// have the widest type of their kind, unless one is a container or an interval.
sql::ArgumentRows argument_rows_from(const nb::list& rows, size_t count, bool as_columns);

}  // namespace bergy::python
