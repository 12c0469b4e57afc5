// Rows that are built, in guessed types, by the pass that finds the true ones.
#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "bergy/arrow/types.h"
#include "bergy/types.h"
#include "ingest/notes.h"

namespace bergy::ingest {

struct OpenedFile;

/// The pass finds the same types and problems with these as without. Unless they are spoiled, they are what
/// `Input::read_all` would give for the schema afterwards.
struct EarlyRows {
  Schema schema;
  /// Called from all cores.
  std::function<void(const data::BatchPtr&)> take;

  /// Some row was not taken, or may have been misread.
  std::atomic<bool> are_spoiled = false;
  std::atomic<int64_t> count = 0;
  /// The user is told only if the rows are kept.
  std::map<const OpenedFile*, Notes> notes;
};

}  // namespace bergy::ingest
