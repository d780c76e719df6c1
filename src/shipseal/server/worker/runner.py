"""Finding the reviews that are due, and working on each."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
from anyio import to_thread

from shipseal.client.problems import InternalError, explained
from shipseal.errors import ServiceError, ShipsealError, UntrustedReaderError
from shipseal.gate.reviews import lease
from shipseal.gate.transaction import Gate
from shipseal.limits import LIMITS
from shipseal.server.worker.evidence import EvidenceReader, review_directly
from shipseal.server.worker.watcher import Watcher
from shipseal.telemetry import logs
from shipseal.trust.signers.remote import SignerError

CONCURRENCY = 8


class Worker:
    """Takes the reviews that are due, and holds the lease on each while `steps` settles it."""

    def __init__(
        self,
        gate: Gate,
        watcher: Watcher,
        reader: EvidenceReader,
        steps: Callable[[Gate, EvidenceReader, lease.Lease], Awaitable[None]] = review_directly,
    ) -> None:
        self._gate, self._watcher, self._reader, self._steps = gate, watcher, reader, steps
        self._busy: set[str] = set()
        #: Something waits for a review in hand to end, and so is woken when one does.
        self._awaited = False
        self._stopping = False

    async def run(self) -> None:
        """Poll the store until `stop`, and then until the reviews in hand are done."""
        async with anyio.create_task_group() as tasks:
            with self._watcher.watch(None) as pause:
                while not self._stopping:
                    for review_id in await self._due():
                        self._busy.add(review_id)
                        tasks.start_soon(self._take, review_id)
                    await pause()

    def stop(self) -> None:
        """Have `run` take no more reviews."""
        self._stopping = True
        self._watcher.announce("")

    async def drain(self) -> None:
        """Work off what is due now, and wait for what `run` has taken meanwhile."""
        with self._watcher.watch(None) as pause:
            while (due := await self._due()) or self._busy:
                for review_id in due:
                    await self.attempt(review_id)
                if not due:
                    self._awaited = True
                    await pause()

    async def attempt(self, review_id: str, *, queued: bool = False) -> None:
        """Try a review once. After a fault it is due again later, here or on another replica.

        One that is `queued` in Procrastinate is held by that queue's heartbeats, not by a lease.
        """
        try:
            held = await to_thread.run_sync(
                lambda: lease.claim(self._gate, review_id, queued=queued)
            )
        except SignerError:
            # Nothing was changed, so the review is still due.
            return
        except ServiceError:
            raise
        except Exception as error:
            # Such as a damaged row. No try was counted, so it would be due for ever.
            why = _log_failure(review_id, explained("reviewer", error))
            await to_thread.run_sync(lease.give_up, self._gate, review_id, why)
            return
        if held is None:
            return
        self._watcher.started(review_id)
        with logs.span("reviewer attempt", held.review.traceparent):
            async with anyio.create_task_group() as tasks:
                if not queued:
                    tasks.start_soon(self._keep_lease, review_id)
                failure = await self._review(held)
                tasks.cancel_scope.cancel()
            if isinstance(failure, UntrustedReaderError):
                why = _log_failure(review_id, failure)
                await to_thread.run_sync(lease.give_up, self._gate, review_id, why)
            elif isinstance(failure, SignerError):
                logs.log("reviewer", "signer unavailable", review=review_id, error=failure.reason)
                await to_thread.run_sync(lease.wait_for_signer, self._gate, review_id)
            elif failure:
                why = _log_failure(review_id, failure)
                await to_thread.run_sync(lease.give_back, self._gate, held, why)

    async def _due(self) -> list[str]:
        try:
            due = await to_thread.run_sync(lease.due, self._gate, 2 * CONCURRENCY)
        except ShipsealError as error:
            logs.log("reviewer", "store unavailable", error=type(error).__name__)
            return []
        taken = [each for each in due if each not in self._busy][: CONCURRENCY - len(self._busy)]
        self._awaited |= len(taken) < len(due)
        return taken

    async def _take(self, review_id: str) -> None:
        try:
            await self.attempt(review_id)
        except Exception as error:
            logs.log_fault("reviewer", error)
            await anyio.sleep(1)
        finally:
            self._busy.discard(review_id)
            if self._awaited:
                self._awaited = False
                self._watcher.announce("")

    async def _review(self, held: lease.Lease) -> ShipsealError | None:
        try:
            with anyio.move_on_after(LIMITS.review_seconds):
                await self._steps(self._gate, self._reader, held)
                return None
        except Exception as error:
            return explained("reviewer", error)
        return ShipsealError(f"it took longer than {LIMITS.review_seconds} s")

    async def _keep_lease(self, review_id: str) -> None:
        while True:
            await anyio.sleep(lease.LEASE_SECONDS / 3)
            with suppress(ShipsealError):
                await to_thread.run_sync(lease.renew, self._gate, review_id)


def _log_failure(review_id: str, failure: ShipsealError) -> str:
    """Log a failed try, and word it for the submitter."""
    logs.log("reviewer", "attempt failed", review=review_id, error=type(failure).__name__)
    trace = f" (trace {logs.trace_id()})" if isinstance(failure, InternalError) else ""
    return f"The review did not finish: {failure.message}{trace}."
