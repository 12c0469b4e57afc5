// The `total-*` figures of a snapshot's summary. There are none if a manifest is damaged.
#pragma once

#include <span>

#include "bergy/engine/planning.h"
#include "bergy/engine/table_state.h"
#include "bergy/spec/manifests.h"

namespace bergy::table {

/// What a child of `parent`, which has these manifests, builds its totals on. They are the parent's own if
/// its manifest list bears them out, and otherwise counted, so that no writer's error is handed down.
/// `parent` is null for a table without rows.
Properties totals_to_inherit(const TableState& table, const Snapshot* parent,
                             std::span<const ManifestFile> manifests);

}  // namespace bergy::table
