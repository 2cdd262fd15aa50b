"""A Dask cluster, as an executor. Dask is optional, so it is imported only when asked for."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from ice_core.base.errors import InputError
from ice_core.base.release import release
from ice_core.simulation.lab.running import RESUME

CONNECTING_SECONDS = 10.0


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError as error:
        raise InputError("--dask needs Dask, which is not installed: pip install 'ice-explorer[dask]'.") from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # Its tracebacks would bury the refusals below.
    try:
        client = distributed.Client(address, timeout=CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}'. Start one, and give its address as tcp://HOST:PORT."
        ) from error
    with client:
        try:
            # A task, and not a question to the workers, since a cluster that scales itself has none until then.
            theirs = client.submit(release, pure=False).result()
        except Exception as error:
            raise InputError(
                f"The cluster at '{address}' cannot run ICE Explorer ({type(error).__name__}). "
                f"Install {release()} for its scheduler and every worker."
            ) from error
        if theirs != release():
            raise InputError(f"The cluster has {theirs} and this is {release()}. Install the same release on both.")
        try:
            yield client.get_executor(pure=False)
        except (CancelledError, OSError, distributed.KilledWorker, distributed.client.ClosedClientError) as error:
            raise InputError(f"The cluster at '{address}' dropped the work. {RESUME}") from error
