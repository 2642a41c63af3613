"""The decorators that compile numba kernels, and their on-disk cache."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

from caseness import resources
from caseness.fingerprints import code_hash


class WorkspaceCacheLocator(caching.InTreeCacheLocator):
    """Locates the cache in the workspace. numba unpickles it, so a shared temporary directory would be unsafe."""

    def get_cache_path(self) -> str:
        if (directory := resources.current().kernel_cache_directory) is None:
            raise FileNotFoundError("kernel_cache_directory is None, because no workspace is locked.")
        return str(Path(directory, self.get_suitable_cache_subpath(self._py_file)))


class DiskCacheImpl(caching.CompileResultCacheImpl):
    # The first writable location is used: NUMBA_CACHE_DIR, the installation, the user's cache directory, the workspace.
    _locator_classes = [
        caching.UserProvidedCacheLocator,
        caching.InTreeCacheLocator,
        caching.UserWideCacheLocator,
        WorkspaceCacheLocator,
    ]


class DiskCache(caching.FunctionCache):
    _impl_class = DiskCacheImpl

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        """Add a hash of the imported modules: numba links in a kernel's callees, but checks only its own file."""
        return (*super()._index_key(signature, codegen), code_hash(self._py_func.__module__))


class OptionalDiskCache(caching.NullCache):
    """Locates the cache on each access. With no writable location, the kernel is compiled for this process only."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def open_cache(self) -> Any:
        try:
            return DiskCache(self.function)
        except RuntimeError:  # no locator found a writable directory
            return caching.NullCache()

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return self.open_cache().load_overload(signature, target_context)

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        with suppress(OSError):
            self.open_cache().save_overload(signature, compile_result)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Return `function` as a cached numba kernel that releases the GIL. `options` are passed to `numba.njit`."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = OptionalDiskCache(function)
    return dispatcher


inlined = partial(kernel, inline="always")
