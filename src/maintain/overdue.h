// Finds the policies that a table should have been brought in line with by now.
#pragma once

#include <string>
#include <vector>

#include "maintain/survey.h"

namespace bergy::maintain {

/// A sentence for each. There is enough slack for a table between two runs of maintenance. `keep-rows` takes
/// the manifests, and is left out unless it `may_read_files`.
std::vector<std::string> overdue_policies(Survey& survey, bool may_read_files);

}  // namespace bergy::maintain
