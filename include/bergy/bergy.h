// The everyday API. Start with bergy::open_catalog; engines also have bergy/engine/.
#pragma once

// IWYU pragma: begin_exports
#include "bergy/batch_stream.h"
#include "bergy/catalog.h"
#include "bergy/data_file.h"
#include "bergy/definitions.h"
#include "bergy/error.h"
#include "bergy/evolution.h"
#include "bergy/expression.h"
#include "bergy/identifier.h"
#include "bergy/maintenance.h"
#include "bergy/partitioning.h"
#include "bergy/progress.h"
#include "bergy/row_changes.h"
#include "bergy/runtime.h"
#include "bergy/scan.h"
#include "bergy/snapshot.h"
#include "bergy/table.h"
#include "bergy/transaction.h"
#include "bergy/types.h"
#include "bergy/value.h"
#include "bergy/warnings.h"
// IWYU pragma: end_exports
