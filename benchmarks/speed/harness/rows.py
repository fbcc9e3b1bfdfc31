"""A row of the table: what was compared with what, and whether that meets its target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.timing import Timing, race


@dataclass(frozen=True)
class Check:
    """Whether our answer is good enough, and the figures that say so."""

    passed: bool
    text: str


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    beside: str
    ratio: str
    check: Check
    target: str | None = None
    met: bool = False


def faster(
    work: str, ours: Timing, peers: Sequence[Timing], check: Check, target: float | None = None
) -> Row:
    """Compare with the fastest peer. The target is to be that many times as fast."""
    best = min(peers, key=lambda peer: peer.seconds)
    ratio = best.seconds / ours.seconds
    return Row(
        work,
        duration(ours),
        ", ".join(f"{peer.name} {duration(peer)}" for peer in peers),
        f"{'' if best.finished else 'over '}{_times(ratio)} as fast",
        check,
        None if target is None else f"{target:,g}x as fast",
        target is not None and ours.finished and ratio >= target,
    )


def within(
    work: str, ours: Timing, floor: Timing, check: Check, target: float | None = None
) -> Row:
    """Compare with a simpler job. The target is to take at most that many times as long."""
    ratio = ours.seconds / floor.seconds
    return Row(
        work,
        duration(ours),
        f"{floor.name} {duration(floor)}",
        f"{_times(ratio)} as long",
        check,
        None if target is None else f"at most {target:,g}x",
        target is not None and ours.finished and ratio <= target,
    )


def tenfold(
    work: str, jobs: Mapping[str, Callable[[], Any]], check: Callable[[Any], Check], **options: Any
) -> Row:
    """Time a job and one ten times its size, and check the answer of the larger."""
    small, large = race(jobs, **options)
    return within(f"{work}: {large.name}", large, small, check(large.answer))


def megabytes(work: str, ours: int, name: str, other: int, check: Check, target: float) -> Row:
    """Compare two sizes in bytes. The target is to take at most that many times as much."""
    return Row(
        work,
        f"{ours / 1e6:,.0f} MB",
        f"{name} {other / 1e6:,.0f} MB",
        f"{_times(ours / other)} as much",
        check,
        f"at most {target:g}x",
        ours <= target * other,
    )


def duration(timing: Timing) -> str:
    seconds = timing.seconds
    text = f"{seconds:.1f} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
    return text if timing.finished else f"stopped at {text}"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.{1 if ratio >= 2 else 2}f}x"
