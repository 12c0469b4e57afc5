// The plain forms in which the Python half hands things over.
#pragma once

#include "bergy/bergy.h"
#include "native/bindings.h"

namespace bergy::python {

/// None, a bool, an int of 64 bits, a float, a str or bytes.
Value value_from(nb::handle object);
/// Text, a bool, `(junction, [operands])` or `(test, column, [values])`.
Expression expression_from(nb::handle object);

Schema schema_from(const std::string& json);

Identifier identifier_from(Names levels);

/// A column, a transform and a name. With no transform, the column is a whole term such as `day(ts)`.
using PlainPartitionTerm = std::tuple<std::string, std::string, std::string>;
PartitionTerm partition_term_from(const PlainPartitionTerm& term);

/// A column, a transform, whether it descends, and whether NULLs come first.
using PlainSortTerm = std::tuple<std::string, std::string, bool, bool>;
std::vector<SortTerm> sort_terms_from(const std::vector<PlainSortTerm>& terms);

}  // namespace bergy::python
