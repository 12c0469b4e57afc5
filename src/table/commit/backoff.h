// Paces the attempts of a commit, as the table's properties say.
#pragma once

#include "base/runtime/backoff.h"
#include "bergy/snapshot.h"

namespace bergy::table {

/// By `commit.retry.*`. Unless the table sets the count, there are many more attempts than in Java, with
/// shorter waits at first and full jitter, since five attempts starve some of eight busy writers.
Backoff backoff_for_lost_races(const Properties& properties);
/// By `commit.status-check.*`.
Backoff backoff_for_status_checks(const Properties& properties);

}  // namespace bergy::table
