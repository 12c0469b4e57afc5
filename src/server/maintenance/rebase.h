// Lets a client's append land although maintenance has moved the branch since the client loaded it.
#pragma once

#include <string>
#include <vector>

#include "server/confinement.h"

namespace bergy::server {

/// Some clients never retry a commit, and the others only a few times. If all that has come between is
/// maintenance, a snapshot that only adds rows and equality deletes means the same on top of that. So it is
/// given the new parent, a new sequence number, new row ids and a new manifest list, as the client's own
/// retry would have done. It keeps its id and its manifests.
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
  Confinement& confinement_;
  std::vector<table::TableCommit>& commits_;
  std::vector<table::TableCommit> as_sent_;
  /// For each commit, the manifest list of the last attempt, or empty if that was the client's.
  std::vector<std::string> lists_;
};

}  // namespace bergy::server
