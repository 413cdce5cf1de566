import csv
import io
from datetime import date

import openpyxl
import pytest

from tests.support import metadata as m

PLAIN = "dataset,deadline,monthly_cost\na,2030-03-31,1200.50\nb,2030-03-31,7\n"


def workbook(*rows, merged=()):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["A cover page"])
    tab = book.create_sheet("Tables")
    for row in rows:
        tab.append(row)
    for cells in merged:
        tab.merge_cells(cells)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-16"),
        PLAIN.replace(",", "\t").replace("\n", "\r").encode("utf-8-sig"),
        "Tables\n\nDataset; Deadline ;Monthly cost (€)\r\n;;\r\na;31.03.2030;1.200,50 "
        "€\nb;31/3/2030;7",
        "sep=|\nTABLE|Notes|deadline|monthly-cost\n"
        'a|x|"Sunday, March 31st, 2030"|$1,200.50\nb||31-Mar-30|7',
        workbook(
            ["Old warehouse"],
            [],
            [None, "Dataset", "Deadline", "Monthly Cost"],
            [None, "a", date(2030, 3, 31), 1200.5],
            [None, "b", "20300331", 7.0],
        ),
    ],
    ids=["plain", "utf-16", "tabs", "european", "american", "xlsx"],
)
def test_a_sheet_as_people_save_it(dwh, content):
    dwh.tables(a="", b="")

    tables = dwh.define("create", content).json["tables"]

    assert [(each["gate"], each["deadline"], each["monthly_cost"]) for each in tables] == [
        ("a", "2030-03-31", 1200.5),
        ("b", "2030-03-31", 7),
    ]


def test_every_bad_row_is_reported_by_line_and_none_is_stored(dwh):
    dwh.tables(a="", b="", c="", d="", e="")
    sheet = """dataset,deadline,monthly_cost,columns
a,2030-01-31
b,03/04/2030

nope,someday
db.fin.a
c,,1.200
d,,,typo=id
,2030-01-31
e,,,,extra
"""
    ran = dwh.define("create", sheet)

    expected = [
        "line 3: deadline: 03/04/2030 could be 2030-03-04 or 2030-04-03",
        "line 5: deadline: someday is not a date",
        "line 5: The catalog has no dataset nope",
        "line 6: this is the same table as tables.csv, line 2",
        "line 7: monthly_cost: 1.200 reads two ways",
        "line 8: columns: db.fin.d has no column typo",
        "line 9: the dataset is empty",
        "line 10: 5 values for 4 columns",
    ]
    assert [each for each in expected if each not in ran.err] == []
    assert (ran.code, dwh.states(), dwh.cli("campaign", "list", "--json").json) == (2, {}, [])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("dataset,dedline\na,2030-01-01", "Did you mean deadline?"),
        ("a\nb", "no header with a column named dataset"),
        ("dataset\n", "no row under its header"),
        ("dataset,monthly_cost\na,$5\nb,€5", "Use one currency"),
        (workbook(["dataset", "quiet_days"], ["a", "=7*2"]), "line 2: quiet_days: its formula"),
        (b"PK\x03\x04 cut off", "cannot be read as an Excel workbook"),
        ('dataset,goal\na,"old\nb,x\n', "line 2: a quote is not closed"),
        ("dataset\na\n\ndataset,deadline\nb,2030-01-31", "another on line 4"),
        ("dataset,approvers,\na,lead,boss", "3 values for 2 columns"),
    ],
    ids=[
        "typo",
        "no header",
        "no rows",
        "currencies",
        "formula",
        "damaged",
        "quote",
        "two",
        "wide",
    ],
)
def test_a_sheet_that_cannot_be_used_says_why(dwh, content, said):
    dwh.tables(a="", b="")
    ran = dwh.define("create", content)
    assert (ran.code, said in ran.err) == (2, True), ran.err


def test_a_merged_cell_belongs_to_all_its_rows_and_a_flag_never_replaces_it(dwh):
    dwh.tables(a="", b="")
    sheet = workbook(["dataset", "approvers"], ["a", "lead; boss"], ["b"], merged=["B2:B3"])
    dwh.define("create", sheet)

    assert dwh.gate("show", "b").json["approvers"] == ["boss", "lead"]
    assert dwh.define("update", "dataset\na\nb").json["revised"] == []


def test_tables_of_one_name_get_gates_of_two(dwh):
    twin = m.dataset("db.sales.a")
    dwh.tables(a="")
    dwh.cli.ingest(m.table(twin))

    dwh.create(f"fin.a {twin}", "--owner", "finance")

    assert list(dwh.states()) == ["fin.a", "sales.a"]


def test_update_shows_what_it_withdraws_then_applies_all_or_nothing(anywhere):
    dwh = anywhere
    dwh.tables(a="", b="", c="", d="")
    dwh.create("a b d")
    dwh("approve", "--as", "lead")
    edited = "dataset,quiet_days,goal\na,14,\nb,,Save money\nc,,\n"

    assert dwh.define("create", edited).code == 2
    assert dwh.define("update", edited + "nope,,").code == 2
    preview = dwh.define("update", edited, "--dry-run").json
    assert dwh.states() == dict.fromkeys("abd", "open")

    ran = dwh.define("update", edited)

    assert ran.json == preview
    assert [(each["gate"], each["withdraws"]) for each in preview["revised"]] == [
        ("a", ["lead"]),
        ("b", []),
    ]
    assert (preview["added"], preview["not_listed"]) == (["c"], ["d"])
    assert "Withdraws the approval of lead" in ran.err
    assert [name for name, state in dwh.states().items() if state == "open"] == ["b", "d"]


def test_the_export_is_inert_and_comes_back_unchanged(dwh):
    dwh.tables(a="", b="", v2="")
    sheet = (
        "dataset,goal,monthly_cost,replacement,columns,approvers\n"
        "a,=HYPERLINK(1),100,v2,amount=id; id=null,lead; boss\nb,,20.5\n"
    )
    dwh.define("create", sheet)
    dwh("approve", "--as", "lead"), dwh("retire")

    exported = dwh.cli("campaign", "export", "dwh").out

    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(exported))}
    assert (rows["a"]["goal"], rows["a"]["yearly_savings"]) == ("'=HYPERLINK(1)", "1200.00")
    assert dwh.define("update", exported).json == {"added": [], "revised": [], "not_listed": []}
    plan = dwh("show").json
    assert (plan["monthly_cost"], plan["monthly_savings"]) == (120.5, 20.5)
