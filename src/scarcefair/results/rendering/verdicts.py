"""Judged claims as sheets: one overview, and the evidence for each."""

from collections.abc import Callable, Sequence
from typing import Any

from scarcefair.results.analysis.cells import grouped
from scarcefair.results.analysis.claims import Case, Finding, bound_of, quantity_of
from scarcefair.results.rendering import wording
from scarcefair.results.rendering.sheet import Block, Entry, Sheet
from scarcefair.results.storage.view import Header

OURS = "Our own targets"

HOW_TO_READ = (
    "A claim is tested on each dataset, base and so on. It is reproduced where the whole 95% "
    "interval over seeds agrees with it, not reproduced where none of it does, and otherwise "
    "inconclusive. A target of our own is met or missed by its estimate."
)


def overview_sheet(findings: Sequence[Finding], origin: str) -> Sheet:
    """Return a row for each claim, under its paper."""
    blocks = [
        Block(source, [[Entry(f.claim.text), Entry(f.verdict), Entry(f.gist)] for f in members])
        for source, members in by_source(findings).items()
    ]
    headings = [("", "Claim"), ("", "Verdict"), ("", "Evidence")]
    data = [datum for finding in findings for datum in _data(finding)]
    return Sheet("claims", "Claims", origin, headings, 3, blocks, [HOW_TO_READ], data)


def by_source(findings: Sequence[Finding]) -> dict[str, list[Finding]]:
    return grouped(findings, lambda finding: finding.claim.paper or OURS)


def evidence_sheet(finding: Finding, header: Header) -> Sheet:
    """Return a row for each case of a claim, with only the columns that have something to say."""
    claim, cases = finding.claim, finding.cases
    metric = wording.heading(claim.metric)
    signed = claim.test in ("lower", "higher", "no_worse")
    relation, bound = bound_of(claim)
    claimed = f"Claimed: {relation} {bound:g}".replace("-", "\N{MINUS SIGN}")
    quantity = f"Exponent of {claim.metric} in {claim.x}" if claim.x else quantity_of(claim)

    def tested(case: Case) -> Entry:
        value = wording.number(case.tested.value, signed=signed)
        return Entry(value, wording.interval(case.tested, signed=signed), case.marks)

    fields: dict[tuple[str, str], Callable[[Case], Entry]] = {
        ("", "Case"): lambda c: Entry(wording.describe_all(c.key) or "pooled"),
        ("", "Verdict"): lambda c: Entry(c.verdict, c.remark and f"({c.remark})"),
        ("", "Rival"): lambda c: Entry(c.rival_name),
        (claimed, quantity): tested,
        (f"Measured {metric}", "Own"): lambda c: _number(c.measured if claim.against else None),
        (f"Measured {metric}", "Rival's"): lambda c: _number(c.rival if claim.against else None),
        ("Published", "Own"): lambda c: _quoted(c.published.value if c.published else None),
        ("Published", "Rival's"): lambda c: _quoted(c.published.against if c.published else None),
        ("", "Noise floor"): lambda c: _number(c.noise_floor),
        ("", "Seeds"): lambda c: Entry(str(c.tested.seeds)),
    }
    columns = {heading: [field(case) for case in cases] for heading, field in fields.items()}
    columns = {heading: entries for heading, entries in columns.items() if any(map(str, entries))}
    rows = [
        [entry if entry.text else Entry(wording.EMPTY) for entry in row]
        for row in zip(*columns.values(), strict=True)
    ]
    marks = wording.legend(case.marks + case.rival_name for case in cases)
    arms = [arm for case in cases for arm in case.subject.arms]
    return Sheet(
        name=finding.study,
        title=claim.text,
        origin=f"Study: {finding.study}. {wording.origin(header, arms, [finding.study])}",
        headings=list(columns),
        n_labels=3 if claim.against else 2,
        blocks=[Block("", rows)],
        notes=[*marks, *finding.notes],
    )


def _number(value: float | None) -> Entry:
    return Entry("" if value is None else wording.number(value))


def _quoted(value: float | None) -> Entry:
    """Show a published number with no more digits than it was published with."""
    return Entry(
        "" if value is None else f"{value:.2f}" if round(value, 2) == value else str(value)
    )


def _data(finding: Finding) -> list[dict[str, Any]]:
    claim = finding.claim
    relation, bound = bound_of(claim)
    stated = {"paper": claim.paper, "study": finding.study, "claim": claim.text}
    stated |= {"metric": claim.metric, "test": claim.test, "claimed": f"{relation} {bound:g}"}
    return [
        stated
        | {
            "case": wording.describe_all(case.key),
            "verdict": case.verdict,
            "remark": case.remark,
            "estimate": case.tested.value,
            "low": case.tested.low,
            "high": case.tested.high,
            "valid_seeds": case.tested.seeds,
            "measured": None if claim.x else case.measured,
            "rival": case.rival_name,
            "rival_measured": case.rival,
            "published": case.published and case.published.value,
            "rival_published": case.published and case.published.against,
            "noise_floor": case.noise_floor,
        }
        for case in finding.cases
    ] or [stated | {"verdict": finding.verdict}]
