// Lets a client's append land although maintenance has moved the branch since the client loaded it.
#pragma once

#include <string>
#include <vector>

#include "server/confinement.h"

namespace bergy::server {

/// Some clients never retry a commit, and the others only a few times. If all that has come between is
/// maintenance, snapshots that only add rows and equality deletes mean the same on top of that. So they are
/// moved there, as the client's own retry would have done.
class Rebase {
 public:
  /// `commits` must outlive it.
  Rebase(Confinement& confinement, std::vector<table::TableCommit>& commits);

  /// Call before each attempt, once the commits have their bases. One that cannot be moved is left as it
  /// came.
  void adjust();
  /// Removes the clients' manifest lists that were not used.
  void note_landed();

 private:
  /// Makes the commit what the client sent, and removes what was written to move it.
  void take_back(size_t index);

  Confinement& confinement_;
  std::vector<table::TableCommit>& commits_;
  std::vector<table::TableCommit> as_sent_;
  /// For each commit, the files that the last attempt wrote to move it; none if that was the client's own.
  std::vector<std::vector<std::string>> written_;
};

}  // namespace bergy::server
