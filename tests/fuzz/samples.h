#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "bergy/spec/filter.h"
#include "bergy/spec/manifests.h"
#include "bergy/spec/table_metadata.h"
#include "bergy/spec/view_metadata.h"

// What the seeds are written from, and what parsed inputs are tried against.
namespace bergy::fuzz {

/// Of version 1, 2 or 3, with snapshots and refs. Spec 0 has no fields, and spec 1 every transform.
const TableMetadata& sample_table(int format_version = 3);
ViewMetadata sample_view();
/// Of spec 1, with statistics.
DataFile sample_file();
/// Filters with every kind of test, on the sample table's columns.
const std::vector<Filter>& sample_filters();

/// Prints the filter, projects it, and judges the sample file by it.
void use_filter(const Filter& filter);
/// Requires that the metadata can be read again once it is written, and is then the same.
void require_round_trip(const TableMetadata& table);
void require_round_trip(const ViewMetadata& view);

/// An input that starts as an Avro file is one. Any other is a schema, a NUL, a byte that counts records, and
/// those records, so that a mutation need not also mend the lengths around it.
std::string as_avro_file(std::string_view input);
/// The second of those forms, for a file of one block.
std::string as_schema_and_records(std::string_view file);
/// Records of the sample table's columns, without compression and with each codec.
std::vector<std::string> sample_avro_files();

}  // namespace bergy::fuzz
