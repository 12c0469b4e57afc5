// The field ids and fields of manifests and manifest lists, for each format version.
#pragma once

#include <cstdint>
#include <vector>

#include "bergy/types.h"

namespace bergy {

/// The field ids of a manifest entry and of its `data_file`.
enum class EntryField : int32_t {  // NOLINT(performance-enum-size): ids are compared with any int32.
  kStatus = 0,
  kSnapshotId = 1,
  kDataFile = 2,
  kSequenceNumber = 3,
  kFileSequenceNumber = 4,
  kFilePath = 100,
  kFileFormat = 101,
  kPartition = 102,
  kRecordCount = 103,
  kFileSize = 104,
  kBlockSize = 105,
  kColumnSizes = 108,
  kValueCounts = 109,
  kNullCounts = 110,
  kLowerBounds = 125,
  kUpperBounds = 128,
  kKeyMetadata = 131,
  kSplitOffsets = 132,
  kContent = 134,
  kEqualityIds = 135,
  kNanCounts = 137,
  kSortOrderId = 140,
  kFirstRowId = 142,
  kReferencedDataFile = 143,
  kContentOffset = 144,
  kContentSize = 145,
};

/// The field ids of a manifest list's `manifest_file` and of its `field_summary`.
enum class ListField : int32_t {  // NOLINT(performance-enum-size): likewise.
  kPath = 500,
  kLength = 501,
  kSpecId = 502,
  kAddedSnapshotId = 503,
  kAddedFiles = 504,
  kExistingFiles = 505,
  kDeletedFiles = 506,
  kPartitions = 507,
  kContainsNull = 509,
  kLowerBound = 510,
  kUpperBound = 511,
  kAddedRows = 512,
  kExistingRows = 513,
  kDeletedRows = 514,
  kSequenceNumber = 515,
  kMinSequenceNumber = 516,
  kContent = 517,
  kContainsNan = 518,
  kKeyMetadata = 519,
  kFirstRowId = 520,
};

/// The fields that a writer of this format version writes, in order.
std::vector<Field> manifest_entry_fields(int format_version, std::vector<Field> partition_fields);
std::vector<Field> manifest_list_fields(int format_version);

}  // namespace bergy
