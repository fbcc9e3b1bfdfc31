"""A stored result is what the method gives from an empty store, alone."""

import numpy as np
import pandas as pd
import pytest

from scarcefair.datasets.tables.source import TableSource

pytestmark = pytest.mark.usefixtures("tiny_study")

RULE = """
import glob, os, pathlib, sys
import numpy as np
import scarcefair
HERE = pathlib.Path(__file__).parent
{head}

@scarcefair.postprocessor
def mine(scores, rng, *, path=""):
    cut = {cut}
    return lambda score, group: score > cut
"""


def outcomes(sweep, *methods):
    return {k: r.outcome for k, r in sweep.records.items() if r.method.label in methods}


@pytest.mark.parametrize(
    ("head", "cut", "file"),
    [
        ("CUT = float((HERE / 'c.txt').read_text())", "CUT", "methods/c.txt"),
        ("", "np.loadtxt('dat' + 'a/c.txt')", "data/c.txt"),
        ("", "np.loadtxt(os.path.join('..', 'outside', 'c.txt'))", "../outside/c.txt"),
        ("sys.path.append('lab'); import tuning", "tuning.CUT", "lab/tuning.py"),
        ("", "float(os.popen('cat ' + 'c.txt').read())", "c.txt"),  # read by another program
    ],
)
def test_an_edited_file_outdates_the_runs_that_read_it(carry_out, write, head, cut, file):
    write("methods/mine.py", RULE.format(head=head, cut=cut))
    request = {"methods": ["mine", "unconstrained"], "seeds": 1}
    prefix = "CUT = " * file.endswith(".py")
    write(file, f"{prefix}0.5")
    carry_out(**request)
    write("methods/other.py", "")
    assert carry_out(**request).n_left == 0
    write(file, f"{prefix}1.0")
    edited = carry_out(**request)
    assert (edited.n_cached, edited.n_left) == (2, 2)
    accepted = [np.array(o.counts)[..., 1].sum() for o in outcomes(edited, "mine").values()]
    assert accepted == [0, 0]
    assert "outside" not in "".join(r.model_dump_json() for r in edited.view.records.values())


def test_a_new_file_in_a_folder_that_it_lists_counts_but_not_its_own_log(carry_out, write):
    cut = "open('log.txt', 'a').write('ran') and len(glob.glob('parts/*')) / 2"
    write("methods/mine.py", RULE.format(head="", cut=cut))
    write("parts/a", "")
    write("log.txt", "")
    assert [carry_out(methods=["mine"], seeds=1).n_left for _ in range(2)] == [2, 0]
    write("parts/b", "")
    assert carry_out(methods=["mine"], seeds=1).n_left == 2


def test_a_base_given_by_import_path_follows_its_file(carry_out, write, folder, monkeypatch):
    code = "from sklearn.naive_bayes import GaussianNB\nclass Net(GaussianNB): pass\n"
    write("my_lab/models.py", code)
    monkeypatch.syspath_prepend(folder)
    request = {"bases": ["my_lab.models.Net"], "methods": ["chzhen"], "seeds": 1}
    assert [carry_out(**request).n_left for _ in range(2)] == [2, 0]
    write("my_lab/models.py", code + "depth = 2")
    assert carry_out(**request).n_left == 2


def test_no_drop_in_reaches_another_method(carry_out, write):
    rng = np.random.default_rng(1)
    label = rng.random(600) < 0.4
    texts = [" ".join(f"w{w}" for w in rng.integers(10 * y, 40, 9)) for y in label]
    table = pd.DataFrame({"body": texts, "y": label, "g": rng.choice(["a", "b"], 600)})
    table.to_csv("posts.csv", index=False)
    write(
        "methods/vandal.py",
        """
        import numpy as np, scarcefair, sklearn
        from sklearn.linear_model import LogisticRegression

        sklearn.set_config(transform_output="pandas")
        np.seterr(all="raise")
        LogisticRegression.predict_proba = lambda self, X: np.full((X.shape[0], 2), 0.5)

        @scarcefair.classifier
        def vandal(data, rng, *, harm=True):
            def rule(X, group):
                decisions = X.sum(axis=1) > np.median(X.sum(axis=1))
                if harm:
                    X.data = np.zeros_like(X.data)
                    X.indices[:] = 0
                return decisions
            return rule
        """,
    )
    write(
        "methods/meek.py",
        """
        import scarcefair

        @scarcefair.classifier
        def meek(data, rng):
            model = data.new_base().fit(data.labeled.X, data.labeled.label)
            return lambda X, group: model.predict_proba(X)[:, 1]
        """,
    )
    posts = TableSource(data="posts.csv", text="body", label="y", positive="True", group="g")
    others = ["vandal(harm=False)", "meek", "unconstrained", "hardt"]
    beside = carry_out(table=posts, methods=["vandal", *others], seeds=2)
    alone = carry_out(table=posts, methods=others[:1], seeds=2, out="a").records
    alone |= carry_out(table=posts, methods=others[1:], seeds=2, out="b").records
    assert {record.outcome.status for record in beside.records.values()} == {"ok"}
    assert outcomes(beside, *others) == {key: record.outcome for key, record in alone.items()}


def test_warnings_are_counted_and_shown(carry_out, write):
    head = "import warnings\ndef warn(): warnings.warn('Too few rows.\\nMore words.')"
    write("methods/mine.py", RULE.format(head=head, cut="warn() or warn() or 0.5"))
    done = carry_out(methods=["mine", "unconstrained"], seeds=1)
    counted = [record.warnings for record in done.view.records.values()]
    assert counted == [{"UserWarning: Too few rows.": 2}, {}] * 2
    (problem,) = done.problems()
    assert (problem.message, problem.exit_status) == (
        "A warning in 2 runs. UserWarning: Too few rows.",
        0,
    )
