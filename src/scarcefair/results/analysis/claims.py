"""Claims, judged by the records."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scarcefair.results.analysis.arms import StudyRuns
from scarcefair.results.analysis.arrangement import Arrangement
from scarcefair.results.analysis.cells import Cell, noise_floor
from scarcefair.results.analysis.rivals import Rival, best_rival, loss_sign
from scarcefair.results.analysis.runs import GAPS
from scarcefair.results.analysis.statistics import Estimate, mean_of, paired, ratio_of
from scarcefair.results.rendering import wording
from scarcefair.results.storage.layout import Claim, Published

VERDICTS = ("reproduced", "met", "inconclusive", "not reproduced", "missed")
NOT_RUN = "not run"

_RELATIONS = {"<": operator.lt, ">": operator.gt, "≤": operator.le, "≥": operator.ge}


@dataclass(frozen=True)
class Case:
    """A claim's test on one dataset, base and so on."""

    key: dict[str, Any]
    subject: Cell
    marks: str
    measured: float
    rival_name: str
    rival: float
    """The two means are over the seeds that both have."""
    tested: Estimate
    """The difference, ratio, level or exponent."""
    noise_floor: float | None
    published: Published | None
    verdict: str
    remark: str


@dataclass(frozen=True, eq=False)
class Finding:
    study: str
    claim: Claim
    cases: Sequence[Case]
    notes: Sequence[str]

    @property
    def verdict(self) -> str:
        """What its cases amount to. It is mixed if it holds in one and fails in another."""
        found = {case.verdict for case in self.cases} or {NOT_RUN}
        if len(found) == 1:
            return found.pop()
        for success, failure in (("reproduced", "not reproduced"), ("met", "missed")):
            if found - {"inconclusive"} == {success}:
                return f"partly {success}"
            if found - {"inconclusive"} == {failure}:
                return failure
        return "mixed"

    @property
    def gist(self) -> str:
        """The count of each verdict or, of a single case, what was measured."""
        if len(self.cases) == 1 and (tested := self.cases[0].tested).seeds:
            figures = wording.number(tested.value), wording.interval(tested)
            return " ".join(filter(None, [quantity_of(self.claim), *figures]))
        counts = Counter(case.verdict for case in self.cases)
        return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if counts[verdict])


def findings_of(studies: Sequence[StudyRuns]) -> list[Finding]:
    """Judge every claim: each paper's together, and then our own targets."""
    findings = [judge(claim, runs) for runs in studies for claim in runs.study.claims]
    return sorted(findings, key=lambda f: (f.claim.paper is None, f.claim.paper or ""))


def judge(claim: Claim, runs: StudyRuns) -> Finding:
    arms, everything = runs.select(claim)
    arrangement = Arrangement(arms, [*filter(None, [claim.x])], claim.pool)
    columns = arrangement.unplaced
    if not {"dataset", "dataset_name"} & {*columns, *claim.pool}:
        columns = ["dataset", *columns]
    rivals = [Rival(everything, changes) for changes in claim.against]
    names = Arrangement(runs.arms, ["method", "base", "dataset"], [])
    changed = list(dict.fromkeys(column for changes in claim.against for column in changes))

    cases = []
    for key, subject in arrangement.split(arms, columns).items():
        rival = best_rival(subject, rivals, claim.metric)
        if (rivals and not rival) or not (subject.has(claim.metric) or subject.problems):
            continue
        own, other, tested = _measure(claim, subject, rival)
        verdict, remark = _verdict(claim, tested, subject, rival)
        absent = [wording.describe_all(r.changes) for r in rivals if not r.cells(subject)]
        rival_name = wording.describe(changed, names.key(rival.arms[0], changed)) if rival else ""
        published = (p for p in claim.published if all(a.matches(p.where) for a in subject.arms))
        case = Case(
            key=dict(zip(columns, key, strict=True)),
            subject=subject,
            marks=wording.marks(subject, arrangement),
            measured=own.value,
            rival_name=rival_name + (wording.marks(rival, arrangement) if rival else ""),
            rival=other.value,
            tested=tested,
            noise_floor=None if claim.x else noise_floor([subject], claim.metric),
            published=next(published, None),
            verdict=verdict,
            remark="; ".join(filter(None, [remark, *(f"{name} was not run" for name in absent)])),
        )
        cases.append(case)
    if not cases:
        return Finding(runs.study.name, claim, [], [runs.why_empty(claim)])
    return Finding(runs.study.name, claim, cases, wording.small_print(arrangement))


def quantity_of(claim: Claim) -> str:
    """Name what the claim's test is made on."""
    if claim.against:
        return "Ratio" if claim.test == "ratio_at_most" else "Difference"
    return "Exponent" if claim.x else wording.heading(claim.metric)


def bound_of(claim: Claim) -> tuple[str, float]:
    """Return what the claim says of the tested quantity, as a relation and a number."""
    value = claim.value or 0.0
    match claim.test:
        case "lower":
            return "<", 0.0
        case "higher":
            return ">", 0.0
        case "no_worse":
            return ("≤", value) if loss_sign(claim.metric) > 0 else ("≥", 0.0 - value)  # never -0
        case "at_least":
            return "≥", value
        case _:
            return "≤", value


def _measure(
    claim: Claim, subject: Cell, rival: Cell | None
) -> tuple[Estimate, Estimate, Estimate]:
    """Return the subject's mean, the rival's, and the quantity that the test is made on."""
    own = subject.values(claim.metric)
    if rival:
        own, other = paired(own, rival.values(claim.metric))
        tested = ratio_of(own, other) if claim.test == "ratio_at_most" else mean_of(own - other)
        return mean_of(own), mean_of(other), tested
    if claim.x:
        slopes = subject.exponents(claim.metric, claim.x, claim.fit_from)
        return mean_of(own), Estimate(), mean_of(slopes)
    return mean_of(own), Estimate(), mean_of(own)


def _verdict(claim: Claim, tested: Estimate, subject: Cell, rival: Cell | None) -> tuple[str, str]:
    """Return the verdict and a remark on it."""
    relation, bound = bound_of(claim)

    def holds(value: float) -> bool:
        return bool(_RELATIONS[relation](value, bound))

    if not tested.seeds:
        return "inconclusive", "no seed gave a value"
    if claim.metric in GAPS and subject.collapsed:
        return "inconclusive" if claim.paper else "missed", "a constant predictor"
    if claim.metric in GAPS and rival and rival.collapsed:
        return "inconclusive", "the rival is a constant predictor"
    ends = {holds(tested.low), holds(tested.high)} if tested.seeds > 1 else {True, False}
    if claim.paper is None:
        doubt = "within noise" if tested.seeds > 1 else "one seed"
        return "met" if holds(tested.value) else "missed", doubt if len(ends) == 2 else ""
    if len(ends) == 2:
        return "inconclusive", "" if tested.seeds > 1 else "one seed"
    return "reproduced" if ends.pop() else "not reproduced", ""
