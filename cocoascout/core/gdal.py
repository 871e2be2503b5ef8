"""The settings of the GDAL that reads and writes vector files."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_configuring = threading.Lock()


@contextmanager
def gdal_options(options: Mapping[str, str]) -> Iterator[None]:
    """They are process-wide, so one thread sets them at a time, and only for the block."""
    import pyogrio

    with _configuring:
        before = {name: pyogrio.get_gdal_config_option(name) for name in options}
        pyogrio.set_gdal_config_options(options)
        try:
            yield
        finally:
            pyogrio.set_gdal_config_options(before)
