#pragma once

#include <gtest/gtest.h>

#include "reliability/sweep/sweep.h"

namespace bergy::test {

/// For the operations that either catalog has.
class FaultSweep : public testing::TestWithParam<CatalogKind> {
 protected:
  void sweep(const Swept& operation) { test::sweep(warehouse_, operation); }

  Warehouse warehouse_{GetParam()};
};

class SqliteFaultSweep : public testing::Test {
 protected:
  void sweep(const Swept& operation) { test::sweep(warehouse_, operation); }

  Warehouse warehouse_{CatalogKind::kSqlite};
};

inline Properties merge_on_read(int format_version) {
  Properties properties = row_change_properties("mode", "merge-on-read");
  properties["format-version"] = std::to_string(format_version);
  return properties;
}

}  // namespace bergy::test
