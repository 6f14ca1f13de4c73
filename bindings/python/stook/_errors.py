"""An exception for each status of the C API. Each is also the built-in one that a caller would expect."""


class Error(Exception):
    """The message names the file, the row or option, and the cure."""


class InvalidArgumentError(Error, ValueError):
    """The call is wrong."""


class NotFoundError(Error, FileNotFoundError):
    """A file, folder or model does not exist."""


class PermissionDeniedError(Error, PermissionError):
    """Access was refused."""


class AlreadyExistsError(Error, FileExistsError):
    """The output exists, or another job is writing it."""


class InvalidDataError(Error, ValueError):
    """The input is damaged, or is not what the job needs."""


class IoError(Error, OSError):
    """A local read or write failed."""


class NetworkError(Error, ConnectionError):
    """A remote store stayed out of reach."""


class UnsupportedError(Error, NotImplementedError):
    """This build or this machine cannot do it."""


class CancelledError(Error):
    """The job was cancelled."""


class CallbackError(Error):
    """A function of yours failed. Its exception is the cause."""


class InternalError(Error):
    """A fault in stook itself."""
