"""A row of the table: what was compared with what, and whether the answer was as good."""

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


def faster(work: str, ours: Timing, peers: Sequence[Timing], check: Check) -> Row:
    """Compare with the fastest peer."""
    best = min(peers, key=lambda peer: peer.seconds)
    ratio = f"{'' if best.finished else 'over '}{_times(best.seconds / ours.seconds)} as fast"
    beside = ", ".join(f"{peer.name} {duration(peer)}" for peer in peers)
    return Row(work, duration(ours), beside, ratio, check)


def within(work: str, ours: Timing, floor: Timing, check: Check) -> Row:
    """Compare with a simpler job."""
    ratio = f"{_times(ours.seconds / floor.seconds)} as long"
    return Row(work, duration(ours), f"{floor.name} {duration(floor)}", ratio, check)


def tenfold(
    work: str, jobs: Mapping[str, Callable[[], Any]], check: Callable[[Any], Check], **options: Any
) -> Row:
    """Time a job and one ten times its size, and check the answer of the larger."""
    small, large = race(jobs, **options)
    return within(f"{work}: {large.name}", large, small, check(large.answer))


def megabytes(work: str, ours: int, name: str, other: int, check: Check) -> Row:
    """Compare two sizes in bytes."""
    mine, theirs = (f"{size / 1e6:,.0f} MB" for size in (ours, other))
    return Row(work, mine, f"{name} {theirs}", f"{_times(ours / other)} as much", check)


def duration(timing: Timing) -> str:
    seconds = timing.seconds
    text = f"{seconds:.1f} s" if seconds >= 0.9995 else f"{seconds * 1e3:.3g} ms"
    return text if timing.finished else f"stopped at {text}"


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 20 else f"{ratio:.{1 if ratio >= 2 else 2}f}x"
