import pytest

from tests.support import metadata as m


class Campaign:
    """The campaign `dwh`, over tables in db.fin, through the command line."""

    def __init__(self, cli):
        self.cli = cli
        cli.ingest(m.person("lead"))

    def tables(self, **reads):
        """`b="a"` makes the table b, which reads a."""
        for name, upstreams in reads.items():
            urn = self.urn(name)
            lineage = m.reads(urn, *map(self.urn, upstreams.split()))
            self.cli.ingest(m.table(urn), m.owners(urn, m.TEAM), lineage)

    def urn(self, name):
        return m.dataset(f"db.fin.{name}")

    def define(self, verb, content, *flags, name="tables.csv"):
        file = self.cli.file(content, name)
        return self.cli("campaign", verb, "dwh", file, "--approver", "lead", "--json", *flags)

    def create(self, names, *flags):
        ran = self.define("create", "\n".join(["dataset", *names.split()]), *flags)
        assert ran.code == 0, ran.err
        return ran.json

    def __call__(self, verb, *flags):
        return self.cli("campaign", verb, "dwh", "--json", *flags)

    def states(self):
        """As stored: nothing is read."""
        return {each["name"]: each["state"] for each in self.cli("gate", "list", "--json").json}

    def gate(self, verb, name, *flags):
        return self.cli("gate", verb, name, "--json", *flags)

    def short(self, urns):
        return [urn.split(",")[1].rpartition(".")[2] for urn in urns]


@pytest.fixture
def dwh(cli):
    return Campaign(cli)


@pytest.fixture
def anywhere(cli, database_url):
    """On each database."""
    cli.setenv("PAYNE_DATABASE_URL", database_url)
    return Campaign(cli)
