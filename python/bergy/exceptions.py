"""What bergy raises. The classes form the DB-API's hierarchy, and also go by PyIceberg's names."""

import builtins


class Warning(builtins.UserWarning):
    """Something that did not stop the work, such as a misspelt table property."""


class Error(Exception):
    """The base of every error. The message says what failed, where, and what to do."""


class InterfaceError(Error):
    """A connection or a cursor was misused."""


class DatabaseError(Error):
    """The base of the library's errors."""


class DataError(DatabaseError):
    """Required by the DB-API. A value that does not fit is an InvalidInputError."""


class IntegrityError(DatabaseError):
    """Required by the DB-API. A NULL in a required column is an InvalidInputError."""


class InternalError(DatabaseError):
    """Required by the DB-API."""


class ProgrammingError(DatabaseError):
    """The request is at fault."""


class OperationalError(DatabaseError):
    """Something outside the request is at fault."""


class NotSupportedError(DatabaseError):
    """The DB-API's name for UnsupportedError."""


class InvalidInputError(ProgrammingError, ValueError):
    """A bad name, type, value or setting. Nothing was changed."""


class NotFoundError(ProgrammingError, ValueError):
    """A table, view, namespace, snapshot or file does not exist."""


class AlreadyExistsError(ProgrammingError, ValueError):
    """The name is taken."""


class UnsupportedError(NotSupportedError, NotImplementedError):
    """The request or the table needs something that bergy does not do."""


class CorruptFileError(OperationalError):
    """A stored file is truncated, damaged, or breaks the specification."""


class IoError(OperationalError, OSError):
    """Storage or the catalog failed."""


class ConflictError(OperationalError):
    """Another writer's commit invalidated ours. The table is unchanged, and running again may work."""


class CommitUnknownError(OperationalError):
    """The catalog could not say whether the commit landed. Look before running again."""


class CancelledError(OperationalError):
    """The work was stopped, and committed nothing."""


class SupersededError(OperationalError):
    """A newer process has taken over the sync. This one must not start again."""


class SourceUnavailableError(OperationalError):
    """A sync could not reach its source, and running again may work."""


class NoSuchTableError(NotFoundError):
    """The catalog has no table of this name."""


class NoSuchViewError(NotFoundError):
    """The catalog has no view of this name."""


class NoSuchNamespaceError(NotFoundError):
    """The catalog has no namespace of this name."""


class TableAlreadyExistsError(AlreadyExistsError):
    """A table or a view has this name."""


class ViewAlreadyExistsError(AlreadyExistsError):
    """A table or a view has the name of the new view."""


class NamespaceAlreadyExistsError(AlreadyExistsError):
    """A namespace has this name."""


class NamespaceNotEmptyError(InvalidInputError):
    """The namespace still holds tables, views or namespaces."""


class NoSuchPropertyException(InvalidInputError):
    """A catalog lacks a property that it needs."""


CommitFailedException = ConflictError
ValidationException = ConflictError
CommitStateUnknownException = CommitUnknownError
ValidationError = InvalidInputError
