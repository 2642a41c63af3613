"""Keeps one broken TLS connection from closing all the others in a Dask process. Importing this module applies it.

After a system error such as EPIPE, Python 3.14's `ssl` leaves the error in OpenSSL's per-thread queue. The next read on
any healthy connection of that event loop then raises it too (https://github.com/python/cpython/issues/148594).
"""

import ssl
from contextlib import suppress
from typing import Any

from tornado.iostream import SSLIOStream

_original_close = SSLIOStream.close


def close_and_clear_errors(stream: SSLIOStream, exc_info: Any = False) -> None:
    """Close `stream`, which tornado does after every I/O error, and empty OpenSSL's error queue."""
    with suppress(ssl.SSLError):  # `ssl` has no ERR_clear_error, but calls it when it rejects a cipher list
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("invalid")
    _original_close(stream, exc_info)


SSLIOStream.close = close_and_clear_errors  # type: ignore[method-assign, assignment]
