// Says why the upkeep that no one watches leaves a table alone, or puts off some of its work.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "maintain/survey.h"

namespace bergy::maintain {

/// A branch or a staged snapshot that builds on the head of `main` can be published by a fast-forward, but
/// only while `main` stays. One that is left alone for a week is taken as given up. 0 if there is none.
int64_t publication_awaited_until(const TableMetadata& metadata);

/// A sentence, if nothing at all is done. `notes` are the namespace's `registration_notes`. Seeking a second
/// name takes a look at every other table.
std::optional<std::string> reason_to_leave_alone(const Survey& survey, const Properties& notes,
                                                 bool seeks_second_name);
/// A sentence for each thing that holds back some of the work.
std::vector<std::string> partial_holds(const Survey& survey);

}  // namespace bergy::maintain
