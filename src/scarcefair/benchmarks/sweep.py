"""One command's work: plan it, do what the store lacks, and write the view."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from joblib import cpu_count

from scarcefair.benchmarks import DEFAULT_TIME_LIMIT
from scarcefair.benchmarks.catalog import Catalog
from scarcefair.benchmarks.plan import Plan, make_plan
from scarcefair.benchmarks.pool import Pool
from scarcefair.benchmarks.problems import Problem, find_problems
from scarcefair.benchmarks.provenance import provenance
from scarcefair.benchmarks.request import Request
from scarcefair.benchmarks.task import Task
from scarcefair.datasets.sources import Sources
from scarcefair.errors import InputError
from scarcefair.plots.publish import publish
from scarcefair.results.storage.record import Record
from scarcefair.results.storage.store import STORE, Store
from scarcefair.results.storage.view import RECORDS_FILE, Header, View, read_view


@dataclass(frozen=True)
class Resources:
    """Where and how to compute. Nothing here changes a result."""

    out: Path = Path()
    name: str | None = None
    jobs: int | None = None
    sources: Sources | None = None
    shard: tuple[int, int] | None = None
    """This part, counted from 1, of so many."""
    scheduler: str | None = None
    time_limit: float = DEFAULT_TIME_LIMIT

    def __post_init__(self) -> None:
        name = self.name
        if name is not None and (not name or name[0] in "._" or Path(name).name != name):
            raise InputError(f"The name {name!r} must be a plain folder name, not starting . or _")
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}.")


class Sweep:
    def __init__(self, request: Request, resources: Resources, pool: Pool) -> None:
        self._request = request
        self._resources = resources
        self._pool = pool
        self._store = Store(resources.out / "results" / STORE)
        catalog = Catalog(resources.sources or Sources(), request.table, pool.describe)
        self.plan: Plan = make_plan(request, catalog)
        self.records: dict[str, Record] = {}
        tasks: dict[str, Task] = defaultdict(list)
        part, parts = resources.shard or (1, 1)
        for key, run in self.plan.runs.items():
            if int(run.task, 16) % parts == part - 1:
                if record := self._store.finished(key):
                    self.records[key] = record
                else:
                    tasks[run.task].append(run)
        # In the order of their hashes, slow and fast tasks mix, which makes the time estimate fair.
        self._tasks = [tasks[task] for task in sorted(tasks)]
        self.n_cached = len(self.records)
        self.n_left = sum(map(len, self._tasks))

    def compute(self) -> Iterator[Record]:
        """Make the runs that are left, and yield each record once it is safely stored."""
        needed = {run.setup.data_hash for task in self._tasks for run in task}
        datasets = {d.digest: d for d in self.plan.datasets.values() if d.digest in needed}
        if self._tasks and (address := self._resources.scheduler):
            from scarcefair.benchmarks.cluster import run_on_cluster

            records = run_on_cluster(address, self._tasks, datasets, self._resources.time_limit)
        else:
            records = self._pool.run(self._tasks, datasets)
        for record in records:
            self._store.add(record)
            self.records[record.key] = record
            yield record

    def problems(self) -> list[Problem]:
        return find_problems(self.records.values(), self.plan.missing.values())

    def write_view(self, command: str) -> tuple[View, Path, Path]:
        """Return the view, with the folders that now hold its results and its plots."""
        plan = self.plan
        name = self._resources.name or self._default_name()
        header = Header(
            name=name,
            preset=self._request.preset,
            studies=plan.studies,
            cards={label: dataset.card for label, dataset in plan.datasets.items()},
            summaries=plan.summaries,
            # Later lines say where on this machine to put a file, and a view may be mailed.
            missing=[
                item.model_copy(update={"reason": item.reason.partition("\n")[0]})
                for item in plan.missing.values()
            ],
            provenance=provenance(command, plan),
        )
        view = View(header, {key: self.records[key] for key in plan.runs})
        results, plots = (self._resources.out / kind / name for kind in ("results", "plots"))
        publish(view, results, plots)
        return view, results, plots

    def _default_name(self) -> str:
        request = self._request
        if request.table is None:
            return request.studies[0] if len(request.studies) == 1 else request.preset
        # Another table of the same name, or this one read another way, keeps its own folder.
        name = request.table.name.lstrip("._") or "table"
        data_hash = self.plan.datasets[request.table.name].digest
        folder = self._resources.out / "results" / name
        if (folder / RECORDS_FILE).exists():
            theirs = {record.data_hash for record in read_view(folder).records.values()}
            if data_hash not in theirs:
                return f"{name}-{data_hash[:8]}"
        return name


@contextmanager
def planned(request: Request, resources: Resources) -> Iterator[Sweep]:
    """Plan a sweep. Its worker processes end with the block."""
    with Pool(resources.jobs or cpu_count(), resources.time_limit) as pool:
        yield Sweep(request, resources, pool)
