// Every exception that the library throws.
#pragma once

#include <stdexcept>
#include <string>

namespace bergy {

/// The base of everything that bergy throws. The message says what failed, where, and what to do.
class Error : public std::runtime_error {
 public:
  /// The password of a URL in the message becomes `***`.
  explicit Error(const std::string& message);
};

/// The request is wrong: a bad name, type, value or setting. Nothing was changed.
class InvalidInputError : public Error {
 public:
  using Error::Error;
};

/// A table, view, namespace, snapshot or file does not exist.
class NotFoundError : public Error {
 public:
  using Error::Error;
};

/// The name is taken.
class AlreadyExistsError : public Error {
 public:
  using Error::Error;
};

/// The request or the table needs something that bergy does not do.
class UnsupportedError : public Error {
 public:
  using Error::Error;
};

/// A stored file is truncated, damaged, or breaks the specification.
class CorruptFileError : public Error {
 public:
  using Error::Error;
};

/// Storage or the catalog's database failed.
class IoError : public Error {
 public:
  using Error::Error;
};

/// Another writer's commit invalidated ours. The table is unchanged, and running again may work.
class ConflictError : public Error {
 public:
  using Error::Error;
};

/// The catalog could not say whether the commit landed. Every file is kept; look before running again.
class CommitUnknownError : public Error {
 public:
  using Error::Error;
};

/// The caller stopped the work. Nothing was committed.
class CancelledError : public Error {
 public:
  using Error::Error;
};

}  // namespace bergy
