import io

import numpy as np
import pandas as pd
import pytest

from scarcefair.datasets.tables.loader import read_table
from scarcefair.errors import InputError

SCORES = """Scores of May

sex;id;p;said;repaid
f;1;0,25;Yes;yes

a note
m;2;0,5;no;
;3;0,75;no;
m;4;1;no;no
Total;;2,5;;
"""


def test_columns_come_as_they_are_with_their_rows_in_the_file(saved):
    table = read_table(saved(SCORES))
    assert table.numbers("P").to_dict() == {4: 0.25, 7: 0.5, 9: 1}
    assert table.numbers("id").tolist() == [1, 2, 4]
    assert table.decisions("said").to_dict() == {4: True, 7: False, 9: False}
    assert table.groups["sex"].to_dict() == {4: "f", 7: "m", 9: "m"}
    np.testing.assert_array_equal(table.label, [1, np.nan, 0])


def test_rows_are_a_workbooks_rows_and_the_lines_of_json(saved):
    rows = pd.DataFrame({"sex": ["f", None, "m"], "repaid": ["yes", None, "no"], "p": [1, None, 0]})
    rows.to_excel(book := io.BytesIO(), index=False, startrow=2, startcol=1)
    assert read_table(saved(book.getvalue(), "t.xlsx")).numbers("p").to_dict() == {4: 1, 6: 0}
    lines = "\n" + rows.to_json(orient="records", lines=True)
    assert read_table(saved(lines, "t.jsonl")).numbers("p").to_dict() == {2: 1, 4: 0}
    assert read_table(saved(rows.to_parquet(), "t.pq")).numbers("p").to_dict() == {1: 1, 3: 0}


@pytest.mark.parametrize(
    ("positive", "said", "expected"),
    [("0", "01", [1, 0]), ("0", ["TRUE", "false"], [1, 0]), ("1", "00", [0, 0])],
)
def test_decisions_follow_the_label_or_the_usual_words(saved, positive, said, expected):
    content = "sex,repaid,said\nf,0,{}\nm,1,{}\n".format(*said)
    assert read_table(saved(content, positive=positive)).decisions("said").tolist() == expected


def test_a_column_that_does_not_serve_is_named(saved):
    table = read_table(saved("sex,repaid,p,said,q,Q\nf,yes,0.5,grant,1,2\nm,no,,deny,1,2\n"))
    faults = {"p": "no value in row 3", "said": "numbers, not 'grant' in row 2", "q": "Several"}
    for name, message in faults.items():
        with pytest.raises(InputError, match=message):
            table.numbers(name)
    with pytest.raises(InputError, match="'said' holds deny, grant"):
        table.decisions("said")
