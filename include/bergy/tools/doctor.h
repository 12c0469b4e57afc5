// Tries a catalog step by step, to find what keeps it from working.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bergy/definitions.h"
#include "bergy/identifier.h"

namespace bergy {

struct DoctorOptions {
  /// The table to load and read; by default, the first that is found.
  std::optional<Identifier> table;
  /// If set, a scratch table is created in this namespace, written to, and dropped with its files.
  std::optional<Namespace> write_in;
};

/// Its texts hold no secret.
struct DoctorStep {
  enum class Outcome : uint8_t { kPassed, kWarned, kFailed, kSkipped };

  /// `settings`, `reach`, `sign in`, `list`, `load`, `read`, `create`, `write` or `drop`.
  std::string name;
  Outcome outcome = Outcome::kPassed;
  /// What it found, or why it failed.
  std::string detail;
  /// After a failure, which setting or right to look at.
  std::string advice;
};

/// Gives the steps in order, and calls `report` with each as it ends. A step that needs a failed one is
/// skipped. It gives up on a request sooner than real work would, and throws only CancelledError.
std::vector<DoctorStep> diagnose_catalog(const CatalogOptions& catalog, const DoctorOptions& options = {},
                                         const std::function<void(const DoctorStep& step)>& report = {});

}  // namespace bergy
