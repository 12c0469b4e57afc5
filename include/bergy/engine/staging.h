// The rarer steps of a transaction: statistics files, snapshots on no branch, and early checks of a builder.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bergy {

class Transaction;
class UpdateSchema;

/// In place of a write-audit-publish id: the snapshot gets no id, and the table needs no `write.wap.enabled`.
/// No branch moves to it, until it is cherry-picked.
inline constexpr std::string_view kStageWithoutId{"\0", 1};

/// Lists a Puffin file of statistics, in place of any that its snapshot has. `entry_json` is as in the
/// metadata's `statistics`. Throws NotFoundError if there is no such snapshot.
void set_statistics(Transaction& transaction, const std::string& entry_json);
/// The file itself stays. Throws NotFoundError if there is no such snapshot.
void remove_statistics(Transaction& transaction, int64_t snapshot_id);

/// Throws now what `commit` would for the steps added since the last call, and forgets the step that failed.
/// What only all the steps together show, or the table's rows, is still left to `commit`.
void check_steps(UpdateSchema& update);

}  // namespace bergy
