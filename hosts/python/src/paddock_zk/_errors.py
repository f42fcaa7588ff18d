class PaddockError(Exception):
    """The base of this package's exceptions."""


class RefusedError(PaddockError):
    """An option or a control was misused, or the server cannot start on its files."""


class ServerFailedError(PaddockError):
    """The server has stopped by itself, as after a WebAssembly trap."""
