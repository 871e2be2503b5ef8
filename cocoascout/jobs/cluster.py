"""Runs tasks on Dask distributed."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from cocoascout.core.errors import UserError
from cocoascout.core.i18n import Message
from cocoascout.core.parallel import THREADS

LOCAL = "local"
LOOPBACK = "127.0.0.1"
CONNECT_S = 10
BYTES_PER_WORKER = 2e9
NO_WEB_PAGES: dict[str, list[str]] = {"distributed.scheduler.http.routes": [], "distributed.worker.http.routes": []}
Job = TypeVar("Job")


def run_tasks(
    work: Callable[[Job], Message | None], jobs: Mapping[str, Job], scheduler: str, workers: int | None
) -> Iterator[tuple[str, Message | None]]:
    """Each job's name as it ends, with why it failed. Dask gives a lost worker's job to another."""
    try:
        import distributed
    except ImportError as error:
        raise UserError('Campaigns need Dask. Install it with: pip install "cocoascout[cluster]"') from error

    with _connected(scheduler, workers, len(jobs)) as client:
        names = {client.submit(work, job, pure=False): name for name, job in jobs.items()}
        for future in distributed.as_completed(names, loop=client.loop):
            try:
                failure = future.result()
            except distributed.KilledWorker:
                failure = Message("Every worker that took this flight stopped. It may need more memory.")
            except (OSError, distributed.CancelledError) as error:
                raise UserError("The scheduler was lost. Run the campaign again: finished flights are kept.") from error
            except Exception as error:
                failure = Message("An unexpected fault: {detail}", detail=repr(error))
            yield names[future], failure


@contextmanager
def _connected(scheduler: str, workers: int | None, jobs: int) -> Iterator[Any]:
    import dask.config
    from distributed import Client, LocalCluster
    from distributed.system import MEMORY_LIMIT

    with ExitStack() as stack:
        address: Any = scheduler
        if scheduler == LOCAL:
            stack.enter_context(dask.config.set(NO_WEB_PAGES))
            # Whoever reaches a Dask port can run code, so even on loopback it takes a certificate made for this run.
            cluster = LocalCluster(
                n_workers=min(jobs, workers or max(1, min(THREADS, int(MEMORY_LIMIT / BYTES_PER_WORKER)))),
                threads_per_worker=1,
                memory_limit=None,
                host=LOOPBACK,
                security=True,
                dashboard_address=f"{LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
            address = stack.enter_context(cluster)
        try:
            client = stack.enter_context(Client(address, timeout=CONNECT_S, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise UserError(
                "No Dask scheduler answers at {address}. Give its address as tcp://HOST:8786, or use local.",
                address=scheduler,
            ) from error
        yield client
