import json

import pytest
import yaml

from tests.support import metadata as m
from tests.support.cli import GATE_FILE

KEYS = yaml.safe_load(GATE_FILE)
SECOND = {"name": "v2", "dataset": "fin.v2", "owner": "finance", "approvers": ["lead"]}
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.fixture(autouse=True)
def _catalog(cli):
    cli.ingest(m.baseline())


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(json.dumps(KEYS, indent="\t"), id="JSON"),
        pytest.param(GATE_FILE.replace("\n", "\r\n").encode("utf-8-sig"), id="BOM and CRLF"),
        pytest.param(GATE_FILE.encode("utf-16"), id="UTF-16"),
        pytest.param(f"---\n{GATE_FILE}aliases:\n---\n", id="empty values and documents"),
        pytest.param(GATE_FILE.replace("[lead]", "lead"), id="one approver"),
    ],
)
def test_a_gate_file_as_people_save_it(cli, content):
    gate = cli.create(content)

    assert (gate["dataset"], gate["replacement"], gate["approvers"]) == (m.OLD, m.V2, ["lead"])


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([KEYS, SECOND]),
        yaml.dump_all([KEYS, SECOND]),
        "- &first {name: old, dataset: fin.old, owner: finance, approvers: [lead]}\n"
        "- {<<: *first, name: v2, dataset: fin.v2}",
    ],
)
def test_several_gates_in_one_file(cli, content):
    assert [gate["name"] for gate in cli.create(content)] == ["old", "v2"]


@pytest.mark.parametrize("day", ["2027-03-31", "31/03/2027", "3/31/2027", "March 31, 2027"])
def test_a_date_that_reads_only_one_way_is_taken(cli, day):
    assert cli.create(f"{GATE_FILE}deadline: {day}")["deadline"] == "2027-03-31"


def test_words_that_yaml_would_turn_into_other_types_stay_text(cli):
    cli.ingest(m.schema(m.OLD, no="Number"), m.schema(m.V2, on="Number"))

    gate = cli.create(GATE_FILE.replace("name: old", "name: 007") + "columns: {no: on}")

    assert (gate["name"], gate["state"]) == ("007", "awaiting_approval")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("", "holds no gate"),
        ("just words", "expected keys"),
        (GATE_FILE + "quiet_day: 3", "line 6: unknown key quiet_day. Did you mean quiet_days?"),
        (GATE_FILE.replace("owner: finance\n", ""), "owner is missing"),
        (GATE_FILE.replace("[lead]", "[]"), "line 5: approvers"),
        (GATE_FILE + "owner: other", "line 6: owner is given twice"),
        ('{"name": "a",\n"name": "b"}', "line 2: name is given twice"),
        (GATE_FILE + "max_evidence_age: 60", "not a duration"),
        (GATE_FILE + "max_unverified: 0s", "out of range"),
        (GATE_FILE + "quiet_days: -1", "quiet_days"),
        (GATE_FILE + "require_usage: maybe", "require_usage"),
        (GATE_FILE + "deadline: 03/04/2027", "YYYY-MM-DD"),
        (GATE_FILE + "deadline: 2027-02-30", "line 6: deadline"),
        (GATE_FILE + "repositories: [../dbt]", "not a path or URL"),
        (GATE_FILE + "columns: {amonut: total}", "Did you mean amount?"),
        (GATE_FILE + "goal: a: b", "line 6, column 8: this is not valid YAML"),
        (GATE_FILE.replace("name: old", "name: a b"), "line 1: name"),
        (GATE_FILE.replace("db.fin.old", "urn:li:dataset:db.fin.old"), "not a dataset urn"),
        (GATE_FILE.replace("db.fin.v2", "db.fin.old"), "the dataset itself"),
        (GATE_FILE.replace("db.fin.v2", "db.fin.v3"), "no dataset db.fin.v3"),
        (GATE_FILE.encode() + b"goal: caf\xe9", "line 6: this is not UTF-8"),
        (json.dumps(m.baseline()), "this is DataHub metadata"),
        (BOMB, "with aliases expanded"),
        ("a: &a [*a]", "refers to itself"),
        ("[" * 30 + "]" * 29 + "x]", "nested more than 20"),
        ("[" * 100_000, "nest"),
        ("#" * (4 * 2**20 + 1), "larger than 4 MiB"),
        (yaml.dump([KEYS, SECOND | {"dataset": "nowhere"}]), "gate 2, line"),
        (yaml.dump([KEYS, SECOND | {"dataset": "fin.old"}]), "already has the gate old"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_wrong_gate_file_is_named_with_its_fault_and_nothing_is_stored(cli, content, complaint):
    ran = cli("gate", "create", cli.file(content))

    assert ran.code == 2
    assert "gate.yaml" in ran.err
    assert complaint in ran.err
    assert cli("gate", "list", "--json").json == []


def test_an_ambiguous_name_lists_the_candidates_and_can_be_narrowed(cli):
    dev = m.dataset("db.fin.old", "DEV")
    cli.ingest(m.table(dev))

    ran = cli("gate", "create", cli.file(GATE_FILE))

    assert ran.code == 2
    assert m.OLD in ran.err
    assert dev in ran.err
    assert cli.create(GATE_FILE + "env: prod")["dataset"] == m.OLD


def test_creating_again_changes_nothing_and_other_terms_are_refused(cli):
    cli.create()
    cli("gate", "approve", "old", "--as", "lead")
    history = cli("gate", "history", "old", "--json").json

    assert cli.create()["state"] == "open"
    other = cli("gate", "create", cli.file(GATE_FILE + "quiet_days: 1"))

    assert other.code == 2
    assert "payne gate revise old" in other.err
    assert cli("gate", "history", "old", "--json").json == history


def test_flags_stand_in_for_a_file_and_an_export_reads_back_unchanged(cli):
    created = cli(
        *("gate", "create", "--name", "old", "--dataset", "old", "--replacement", m.V2),
        *("--owner", "finance", "--approver", "lead,second", "--approver", "third"),
        *("--column", "id=null", "--column", "amount=id", "--max-evidence-age", "90m"),
        *("--no-writers", "--goal", "Why: cost", "--deadline", "2027-03-31", "--quiet-days", "0"),
    )
    assert created.code == 0

    exported = cli("gate", "export", "old").out
    keys = yaml.safe_load(exported)
    assert keys["approvers"] == ["lead", "second", "third"]
    assert keys["columns"] == {"id": None, "amount": "id"}
    assert (keys["max_evidence_age"], keys["no_writers"], keys["quiet_days"]) == ("90m", True, 0)
    assert "Nothing changed" in cli("gate", "revise", "old", cli.file(exported)).err


@pytest.mark.parametrize("form", ["'{},{}'", "[{}, {}]"])
def test_several_urns_on_one_line_are_several_aliases(cli, form):
    aliases = [m.dataset("a"), m.dataset("b")]

    gate = cli.create(f"{GATE_FILE}aliases: {form.format(*aliases)}")

    assert cli("gate", "export", "old", "--json").json["aliases"] == aliases
    assert f"knows nothing of the alias {aliases[0]}" in str(gate["gaps"])


def test_set_with_no_value_removes_a_mapping_and_does_not_drop_the_column(cli):
    cli.create(GATE_FILE + "columns: {id: amount}")

    cli("gate", "revise", "old", "--set", "columns.id=")

    assert cli("gate", "export", "old", "--json").json["columns"] == {}


def test_set_changes_single_keys(cli):
    cli.create()
    changes = (
        "goal=Cost: high",
        "approvers=[a, b]",
        "columns.id=null",
        f"aliases={m.VIEW}",
        "replacement=",
    )

    ran = cli("gate", "revise", "old", *(part for each in changes for part in ("--set", each)))

    assert ran.code == 0
    keys = cli("gate", "export", "old", "--json").json
    assert [keys[key] for key in ("goal", "approvers", "columns", "aliases", "replacement")] == [
        "Cost: high",
        ["a", "b"],
        {"id": None},
        [m.VIEW],
        None,
    ]
    assert "Did you mean owner?" in cli("gate", "revise", "old", "--set", "onwer=x").err
