"""The rule behind `method="auto"`."""

import psutil

from gpstudio.engine.devices import device_named
from gpstudio.engine.pairs import Term
from gpstudio.engine.terms import Opaque, leaves
from gpstudio.errors import GPStudioError
from gpstudio.gp.inference.base import Inference
from gpstudio.gp.inference.clustered import Clustered
from gpstudio.gp.inference.dense import Dense

# Exact up to so many distinct rows. Nothing about the machine enters, so results repeat.
EXACT_ROWS = 3000
EXACT_ROWS_IF_WIDE = 5000  # neighbours say less among many columns
WIDE_COLUMNS = 50
EXACT_ROWS_FOR_OBJECTS = 20_000
EXACT_ROWS_ON_GPU = 40_000  # one matrix then takes 12.8 GB
CLUSTERED_ROWS = 1000  # up to here the automatic choice can afford exact steps

_VECCHIA_BYTES_PER_ROW = 500
_VECCHIA_BYTES_PER_CELL = 64


def choose_inference(
    method: str,
    rows: int,
    columns: int,
    term: Term | None = None,
    work: float = 1.0,
    device: str = "cpu",
    latents: int = 1,
    automatic: bool = False,
) -> Inference:
    """A table that the method cannot hold is refused here, before any work.

    `term` is a kernel object's: one that runs through its own code stays exact. `work` is how many
    times a regression's the exact method would take, which grows as the cube of the rows. Each
    of the `latents` takes a matrix of its own. The `automatic` choice makes many fits, and
    learns them on clusters unless the exact method was asked for.
    """
    custom = [part for part in leaves(term) if isinstance(part, Opaque)] if term else []
    if method == "vecchia" and custom:
        raise GPStudioError("large.custom-kernel", name=type(custom[0].kernel).__name__)
    if device != "cpu" and custom:
        raise GPStudioError("device.custom-kernel", name=type(custom[0].kernel).__name__)
    if device != "cpu" and method == "vecchia":
        raise GPStudioError("device.not-vecchia", name=device)
    most = EXACT_ROWS_IF_WIDE if columns > WIDE_COLUMNS else EXACT_ROWS
    most = EXACT_ROWS_ON_GPU if device == "cuda" else EXACT_ROWS_FOR_OBJECTS if term else most
    short = work * rows**3 <= most**3
    if method == "exact" or custom or (method == "auto" and short):
        clustered = automatic and (method, device) == ("auto", "cpu") and rows > CLUSTERED_ROWS
        inference = (Clustered if clustered else Dense)(device=device_named(device))
        inference.device.require_room(rows, latents)
        return inference
    needed = rows * (_VECCHIA_BYTES_PER_ROW + _VECCHIA_BYTES_PER_CELL * columns)
    if needed > (free := psutil.virtual_memory().available):
        raise GPStudioError("large.memory", rows=rows, needed=needed / 1e9, free=free / 1e9)
    return inference_named("vecchia")()


def inference_named(name: str) -> type[Inference]:
    if name == "exact":
        return Dense
    from gpstudio.gp.inference.sparse import Sparse  # it loads Numba

    return Sparse
