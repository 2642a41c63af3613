"""Known layouts, which a source names with `format`."""

from collections.abc import Callable

from caseness.sources.containers.opening import Opening
from caseness.sources.formats import cms_lds, cms_synpuf
from caseness.sources.formats.base import Layout, no_format

LAYOUTS: dict[str | None, Callable[[Opening, str], Layout]] = {
    None: no_format,
    "cms_lds": cms_lds.layout,
    "cms_synpuf": cms_synpuf.layout,
}
