#include "sql/session/settings.h"

#include "base/formatted.h"
#include "base/properties.h"
#include "base/text.h"
#include "bergy/error.h"
#include "bergy/spec/value_text.h"
#include "sql/session/spark_settings.h"

namespace bergy::sql {
namespace {

constexpr std::string_view kDialectSetting = "dialect";
constexpr std::string_view kIdempotencyKey = "idempotency_key";
constexpr std::string_view kWapBranch = "spark.wap.branch";
constexpr std::string_view kWapId = "spark.wap.id";
constexpr std::string_view kOverwriteMode = "spark.sql.sources.partitionOverwriteMode";
constexpr std::string_view kSnapshotProperty = "spark.sql.iceberg.snapshot-property.";

bool audits_writes(const TableState& table) {
  return bool_property(table.metadata->properties, "write.wap.enabled", false);
}

}  // namespace

bool Settings::is_ours(const std::string& name) {
  return name == kDialectSetting || name == kIdempotencyKey || name == kRunForeignViews ||
         name.find('.') != std::string::npos;
}

void Settings::set(const std::string& typed_name, const std::optional<std::string>& value) {
  const std::string name = to_lower(typed_name);
  if (name == kIdempotencyKey) {
    keyed_steps_.begin(value.value_or(""));
  } else if (name == kDialectSetting) {
    dialect_ = value ? parse_dialect(*value) : Dialect::kBergy;
  } else if (name == kRunForeignViews) {
    runs_foreign_views_ = value && parse_value(*value, types::boolean()).as_bool();
  } else if (name == kWapBranch) {
    wap_branch_ = value.value_or("");
  } else if (name == kWapId) {
    wap_id_ = value.value_or("");
  } else if (equals_ignoring_case(name, kOverwriteMode)) {
    const std::string mode = to_lower(value.value_or("static"));
    if (mode != "static" && mode != "dynamic") {
      throw InvalidInputError(formatted("{} is static or dynamic, not {}", kOverwriteMode, mode));
    }
    dynamic_overwrite_ = mode == "dynamic";
  } else if (name.starts_with(kSnapshotProperty)) {
    const std::string key = typed_name.substr(kSnapshotProperty.size());
    snapshot_properties_.erase(key);
    if (value) snapshot_properties_[key] = *value;
  } else if (!is_idle_spark_setting(name, value, dialect_)) {
    throw UnsupportedError(formatted(
        "there is no setting {}. Besides DuckDB's, those that only tune Spark, and "
        "spark.sql.session.timeZone, there are {}, {}, {}, {}, {} and {}KEY",
        name, kIdempotencyKey, kRunForeignViews, kWapBranch, kWapId, kOverwriteMode, kSnapshotProperty));
  }
}

std::string Settings::branch_to_read(const TableState& table) const {
  const bool applies =
      !wap_branch_.empty() && audits_writes(table) && table.metadata->refs.contains(wap_branch_);
  return applies ? wap_branch_ : "";
}

WriteOptions Settings::write_options(const TableState& table, const std::string& branch,
                                     const std::string& statement) {
  WriteOptions options{.branch = branch, .snapshot_properties = snapshot_properties_};
  stage_for_audit(table, options);
  keyed_steps_.identify(table, statement, options);
  return options;
}

void Settings::stage_for_audit(const TableState& table, WriteOptions& options) const {
  if (wap_branch_.empty() && wap_id_.empty()) return;
  if (!audits_writes(table)) {
    // Spark writes to `main` here, and so publishes rows that were meant to wait for an audit.
    throw InvalidInputError(
        formatted("cannot stage this write for audit, since {0} does not have write.wap.enabled = true. Set "
                  "that property, or RESET {1} to publish the write at once",
                  table.name, wap_branch_.empty() ? kWapId : kWapBranch));
  }
  if (!wap_branch_.empty() && !wap_id_.empty()) {
    throw InvalidInputError(formatted("{} and {} are both set; RESET one", kWapBranch, kWapId));
  }
  if (!wap_branch_.empty() && !options.branch.empty() && options.branch != wap_branch_) {
    throw InvalidInputError(
        formatted("cannot write to branch {} while {} is {}", options.branch, kWapBranch, wap_branch_));
  }
  if (!wap_branch_.empty()) options.branch = wap_branch_;
  options.wap_id = wap_id_;
}

}  // namespace bergy::sql
