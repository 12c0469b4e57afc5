// Lists the table properties that bergy knows, and checks the values that users give them.
#include <algorithm>
#include <array>

#include "base/files/paths.h"
#include "base/formatted.h"
#include "base/runtime/warnings.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/name_mapping.h"
#include "format/encryption/file_key.h"
#include "table/properties.h"

namespace bergy::table {
namespace {

enum class Kind : uint8_t {
  kText,
  kBoolean,
  kInteger,
  kCount,
  kPositive,
  kFraction,
  kChoice,
  kMetrics,
  kFolder
};

struct KnownProperty {
  /// One that ends in a dot is followed by a column's name.
  std::string_view key;
  Kind kind;
  /// For kChoice.
  std::string_view choices;
};

constexpr std::string_view kModes = "copy-on-write, merge-on-read";
constexpr std::string_view kLevels = "serializable, snapshot";
constexpr std::string_view kDistributions = "none, hash, range";

constexpr auto kKnownProperties = std::to_array<KnownProperty>({
    {"bergy.protected", Kind::kBoolean},
    {"bergy.shred-variants-without-nulls", Kind::kBoolean},
    {"commit.manifest-merge.enabled", Kind::kBoolean},
    {"commit.manifest.min-count-to-merge", Kind::kCount},
    {"commit.manifest.target-size-bytes", Kind::kPositive},
    {"commit.retry.max-wait-ms", Kind::kCount},
    {"commit.retry.min-wait-ms", Kind::kCount},
    {"commit.retry.num-retries", Kind::kCount},
    {"commit.retry.total-timeout-ms", Kind::kCount},
    {"commit.status-check.max-wait-ms", Kind::kCount},
    {"commit.status-check.min-wait-ms", Kind::kCount},
    {"commit.status-check.num-retries", Kind::kCount},
    {"commit.status-check.total-timeout-ms", Kind::kCount},
    {"gc.enabled", Kind::kBoolean},
    {"history.expire.max-ref-age-ms", Kind::kPositive},
    {"history.expire.max-snapshot-age-ms", Kind::kCount},
    {"history.expire.min-snapshots-to-keep", Kind::kPositive},
    {"read.data-planning-mode", Kind::kText},
    {"read.delete-planning-mode", Kind::kText},
    {"read.orc.vectorization.batch-size", Kind::kPositive},
    {"read.orc.vectorization.enabled", Kind::kBoolean},
    {"read.parquet.vectorization.batch-size", Kind::kPositive},
    {"read.parquet.vectorization.enabled", Kind::kBoolean},
    {"read.split.adaptive-size.enabled", Kind::kBoolean},
    {"read.split.metadata-target-size", Kind::kPositive},
    {"read.split.open-file-cost", Kind::kCount},
    {"read.split.planning-lookback", Kind::kPositive},
    {"read.split.target-size", Kind::kPositive},
    {"write.avro.compression-codec", Kind::kChoice, "gzip, zstd, snappy, uncompressed"},
    {"write.avro.compression-level", Kind::kInteger},
    {"write.data.path", Kind::kFolder},
    {"write.delete.distribution-mode", Kind::kChoice, kDistributions},
    {"write.delete.granularity", Kind::kChoice, "file, partition"},
    {"write.delete.isolation-level", Kind::kChoice, kLevels},
    {"write.delete.mode", Kind::kChoice, kModes},
    {"write.distribution-mode", Kind::kChoice, kDistributions},
    {"write.folder-storage.path", Kind::kFolder},
    {"write.format.default", Kind::kChoice, "parquet, orc, avro"},
    {"write.manifest.compression-codec", Kind::kChoice, "gzip, zstd, snappy, uncompressed"},
    {"write.manifest.compression-level", Kind::kInteger},
    {"write.merge.distribution-mode", Kind::kChoice, kDistributions},
    {"write.merge.isolation-level", Kind::kChoice, kLevels},
    {"write.merge.mode", Kind::kChoice, kModes},
    {"write.metadata.compression-codec", Kind::kChoice, "none, gzip"},
    {"write.metadata.delete-after-commit.enabled", Kind::kBoolean},
    {"write.metadata.metrics.column.", Kind::kMetrics},
    {"write.metadata.metrics.default", Kind::kMetrics},
    {"write.metadata.metrics.max-inferred-column-defaults", Kind::kCount},
    {"write.metadata.path", Kind::kFolder},
    {"write.metadata.previous-versions-max", Kind::kCount},
    {"write.object-storage.enabled", Kind::kBoolean},
    {"write.object-storage.partitioned-paths", Kind::kBoolean},
    {"write.object-storage.path", Kind::kFolder},
    {"write.orc.block-size-bytes", Kind::kPositive},
    {"write.orc.bloom.filter.columns", Kind::kText},
    {"write.orc.bloom.filter.fpp", Kind::kFraction},
    {"write.orc.compression-codec", Kind::kChoice, "zlib, zstd, snappy, lz4, none"},
    {"write.orc.compression-strategy", Kind::kChoice, "speed, compression"},
    {"write.orc.stripe-size-bytes", Kind::kPositive},
    {"write.orc.vectorized.batch-size", Kind::kPositive},
    {"write.parquet.bloom-filter-adaptive-enabled", Kind::kBoolean},
    {"write.parquet.bloom-filter-enabled.column.", Kind::kBoolean},
    {"write.parquet.bloom-filter-fpp.column.", Kind::kFraction},
    {"write.parquet.bloom-filter-max-bytes", Kind::kPositive},
    {"write.parquet.bloom-filter-ndv.column.", Kind::kPositive},
    {"write.parquet.compression-codec", Kind::kChoice,
     "zstd, gzip, snappy, lz4, lz4_raw, brotli, uncompressed"},
    {"write.parquet.compression-level", Kind::kInteger},
    {"write.parquet.dict-encoding-enabled.column.", Kind::kBoolean},
    {"write.parquet.dict-size-bytes", Kind::kPositive},
    {"write.parquet.page-row-limit", Kind::kPositive},
    {"write.parquet.page-size-bytes", Kind::kPositive},
    {"write.parquet.page-version", Kind::kText},
    {"write.parquet.row-group-check-max-record-count", Kind::kPositive},
    {"write.parquet.row-group-check-min-record-count", Kind::kPositive},
    {"write.parquet.row-group-limit", Kind::kPositive},
    {"write.parquet.row-group-size-bytes", Kind::kPositive},
    {"write.parquet.row-group-size-track-uncompressed", Kind::kBoolean},
    {"write.parquet.shred-variants", Kind::kBoolean},
    {"write.parquet.stats-enabled.column.", Kind::kBoolean},
    {"write.parquet.variant-inference-buffer-size", Kind::kPositive},
    {"write.spark.accept-any-schema", Kind::kBoolean},
    {"write.spark.advisory-partition-size-bytes", Kind::kPositive},
    {"write.spark.auto-schema-evolution.enabled", Kind::kBoolean},
    {"write.spark.fanout.enabled", Kind::kBoolean},
    {"write.statistics.compression-codec", Kind::kChoice, "none, zstd, lz4"},
    {"write.summary.partition-limit", Kind::kCount},
    {"write.target-file-size-bytes", Kind::kPositive},
    {"write.update.distribution-mode", Kind::kChoice, kDistributions},
    {"write.update.isolation-level", Kind::kChoice, kLevels},
    {"write.update.mode", Kind::kChoice, kModes},
    {"write.upsert.enabled", Kind::kBoolean},
    {"write.wap.enabled", Kind::kBoolean},
});

const KnownProperty* find_known(std::string_view key) {
  for (const KnownProperty& known : kKnownProperties) {
    if (known.key.ends_with('.') ? key.starts_with(known.key) : key == known.key) return &known;
  }
  // Each setting of data files has a counterpart for delete files.
  for (const std::string_view setting : {"parquet.", "orc.", "avro.", "format.", "target-file-size-bytes"}) {
    constexpr std::string_view kPrefix = "write.delete.";
    if (key.starts_with(kPrefix) && key.substr(kPrefix.size()).starts_with(setting)) {
      return find_known(formatted("write.{}", key.substr(kPrefix.size())));
    }
  }
  return nullptr;
}

bool is_metrics_mode(std::string_view word) {
  constexpr std::string_view kTruncate = "truncate(";
  if (!word.starts_with(kTruncate) || !word.ends_with(')')) {
    return word == "none" || word == "counts" || word == "full";
  }
  return parse_integer(word.substr(kTruncate.size(), word.size() - kTruncate.size() - 1)) > 0;
}

void check_value(const KnownProperty& known, const std::string& key, const std::string& value) {
  const Properties alone = {{key, value}};
  const std::string word = to_lower(value);
  const auto require = [&](bool is_right, std::string_view expected) {
    if (is_right) return;
    throw InvalidInputError(formatted("the table property {} must be {}, not '{}'", key, expected, value));
  };
  switch (known.kind) {
    case Kind::kText: break;
    case Kind::kBoolean: bool_property(alone, key, false); break;
    case Kind::kInteger: integer_property(alone, key, 0, INT32_MIN); break;
    case Kind::kCount: integer_property(alone, key, 0, 0); break;
    case Kind::kPositive: integer_property(alone, key, 0, 1); break;
    case Kind::kFraction:
      require(double_property(alone, key, 0) > 0 && double_property(alone, key, 0) < 1, "between 0 and 1");
      break;
    case Kind::kChoice:
      require(word.find(',') == std::string::npos &&
                  formatted(", {},", known.choices).find(formatted(", {},", word)) != std::string::npos,
              formatted("one of {}", known.choices));
      break;
    case Kind::kMetrics: require(is_metrics_mode(word), "none, counts, truncate(N) or full"); break;
    case Kind::kFolder:
      require(!is_local(value) || local_path(value).starts_with('/'), "an absolute location");
      break;
  }
}

void warn_of_unknown(const std::string& key) {
  std::vector<std::string> keys;
  keys.reserve(kKnownProperties.size());
  for (const KnownProperty& known : kKnownProperties) keys.emplace_back(known.key);
  const std::optional<std::string> closest = closest_name(key, keys);
  warn(formatted("the table property {} is not one that bergy knows; it is stored, but has no effect{}", key,
                 closest ? formatted(". Did you mean {}?", *closest) : ""));
}

void check_name_mapping(const std::string& json) {
  try {
    parse_name_mapping(json);
  } catch (const CorruptFileError& error) {
    throw InvalidInputError(
        formatted("the table property {} is no name mapping: {}", kNameMappingProperty, error.what()));
  }
}

}  // namespace

void check_properties(const Properties& properties) {
  constexpr std::array<std::string_view, 5> kFamilies = {"write.", "commit.", "read.", "history.", "gc."};
  for (const auto& [key, value] : properties) {
    if (key.empty()) throw InvalidInputError("a table property needs a name");
    if (is_secret_property(key)) {
      throw InvalidInputError(formatted(
          "{} is a secret, and all who read a table see its properties; set it on the catalog", key));
    }
    if (to_lower(key).starts_with("encryption.") && key != kKeyIdProperty && key != kKeyLengthProperty) {
      // A slip here would leave the table plain.
      throw InvalidInputError(
          formatted("{} is no table property; a table takes {} and {}, and its catalog the key service", key,
                    kKeyIdProperty, kKeyLengthProperty));
    }
    if (key == kNameMappingProperty) check_name_mapping(value);
    const std::string lower = to_lower(key);
    if (const KnownProperty* known = find_known(key)) {
      check_value(*known, key, value);
      if (known->key == "write.parquet.compression-codec" && equals_ignoring_case(value, "lz4")) {
        warn(formatted(
            "for {}=lz4 bergy writes Snappy, since no form of LZ4 is read by both Trino and DuckDB; "
            "to have LZ4 anyway, set lz4_raw",
            key));
      }
      if (known->key == "write.statistics.compression-codec" && equals_ignoring_case(value, "lz4"))
        warn(
            formatted("engines that use Iceberg's Java library cannot open the statistics files of {}=lz4; "
                      "they can with zstd",
                      key));
    } else if (std::ranges::any_of(kFamilies,
                                   [&](std::string_view family) { return lower.starts_with(family); })) {
      warn_of_unknown(key);
    }
  }
}

}  // namespace bergy::table
