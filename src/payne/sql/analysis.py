"""What a script does to the tables that are of interest, and where that cannot be told."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from sqlglot import exp

from payne.sql import templates
from payne.sql.ddl import DBT, Cursor, removals, settled
from payne.sql.effects import Effect, Parts, Vocabulary
from payne.sql.homes import Homes, homes_after
from payne.sql.masking import Model, masked, model_names
from payne.sql.naming import Naming
from payne.sql.parsing import MAX_CHARACTERS, visible_cte
from payne.sql.scripts import ANY, Token, is_routine, statements_of, tokens_of

_REMOVES = re.compile(
    r"drop|truncate|rename|replace(?!\s*\()|alter|delete|overwrite|exchange|detach"
)
_RUNS_TEXT = re.compile(r"\b(?:g?exec|execute|prepare|sp_executesql)\b")
_TAKES_TEXT = re.compile(r"identifier|table|\w*query\w*|dblink\w*|openrowset|\w+_to_xml\w*")
# These name a table without reading or removing it.
_HARMLESS = re.compile(
    r"(grant|revoke|deny|comment|analyze|vacuum|describe|desc|show|refresh|undrop|lock|use"
    r"|(create|drop) (unique )?(\w*clustered )?index) "
    r"|if (not )?object_id \( (n )?(, )?(n )?\) is (not )?null (begin )?$"
)
_UNDERSTOOD = (exp.Query, exp.DML, exp.Create, exp.Alter, exp.Copy, exp.Pivot, exp.Drop)


def analyse(
    text: str, namings: Sequence[Naming], vocabulary: Vocabulary, model: Model | None = None
) -> list[Effect]:
    """Every removal, and the reads and mentions of the vocabulary's names.

    What any of the dialects sees counts. A mention is cleared by one that can parse its statement.
    """
    text = re.sub(r"\r\n?", "\n", text)
    is_template = templates.is_template(text)
    found: dict[tuple[object, ...], Effect] = {}
    cleared: set[tuple[Parts, int]] = set()
    in_tags: list[Effect] = []
    for naming in namings:
        script = _Script(text, naming, vocabulary, model_names(text, model)[-1] if model else "")
        if is_template:
            script.text, in_tags = masked(text, model or Model("", {}), naming, vocabulary)
        for effect in script.effects():
            # A USE may stand in a branch that is not taken.
            effect = effect._replace(homes=()) if is_template else effect
            found.setdefault(effect._replace(digest=""), effect)
        cleared |= script.cleared - script.doubted
    kept = (e for e in found.values() if e.verb != "mention" or (e.name, e.line) not in cleared)
    return sorted([*kept, *in_tags], key=lambda effect: effect.line)


class _Script:
    def __init__(self, text: str, naming: Naming, vocabulary: Vocabulary, model: str) -> None:
        self.text, self.naming, self.vocabulary, self.model = text, naming, vocabulary, model
        self.runs_text = bool(_RUNS_TEXT.search(text.casefold()))
        self.cleared: set[tuple[Parts, int]] = set()
        self.doubted: set[tuple[Parts, int]] = set()

    def effects(self) -> Iterator[Effect]:
        folded = self.text.casefold().replace(ANY, " ")
        if not (_REMOVES.search(folded) or self.vocabulary.might_be_in(folded)):
            return
        homes: Homes = ()
        for statement in statements_of(self.text, self.naming.name):
            if found := list(self._statement(statement)):
                words = "\0".join(token.text for token in statement)
                digest = hashlib.sha256(words.encode(errors="replace")).hexdigest()
                for effect in found:
                    known = () if effect.hidden or effect.verb == "mention" else homes
                    yield effect._replace(homes=known, digest=digest)
            homes = homes_after(statement, homes, self.naming.name)

    def _statement(self, tokens: list[Token]) -> Iterator[Effect]:
        cursor = Cursor(tokens)
        removed = removals(cursor)
        yield from removed
        rest = tokens[cursor.at :]
        shape = "".join(f"{token.keyword} " for token in tokens[:14] if token.keyword)
        whole = not any(token.kind == "broken" for token in tokens)
        harmless = _HARMLESS.match(shape) and not any(t.keyword == "from" for t in tokens[1:])
        if not rest or (whole and (harmless or shape.startswith("revoke "))):
            self.cleared.update((each.name, each.line) for each in self._mentions(tokens))
            return
        mentions, hidden = list(self._mentions(rest)), list(self._hidden(rest))
        through_dbt = list(self._dbt_reads(rest))
        if not (mentions or hidden or through_dbt):
            return
        tree = self._parsed(tokens) if whole and not is_routine(tokens) else None
        if tree is None:
            yield from through_dbt
            doubts = [*mentions, *hidden]
        else:
            yield from self._reads(tree, tokens)
            self.cleared.update((each.name, each.line) for each in mentions)
            doubts = list(self._in_strings(tree, tokens))
        self.doubted.update((each.name, each.line) for each in doubts)
        yield from doubts

    def _inner(self, tokens: list[Token]) -> Iterator[Token]:
        """The tokens, with a procedure's quoted body as tokens too."""
        for token in tokens:
            if token.kind == "string" and self.text[token.start] == "$":
                yield from tokens_of(token.text, self.naming.name, token.line)
            else:
                yield token

    def _mentions(self, tokens: list[Token]) -> Iterator[Effect]:
        inner = list(self._inner(tokens))
        texts = [re.sub(rf"{ANY}|\\[nrt]", " ", token.text) for token in inner]
        if not self.vocabulary.might_be_in(" ".join(texts)):
            return
        for index, token in enumerate(inner):
            before = (each.keyword for each in inner[max(index - 4, 0) : index])
            if token.kind == "quoted" and DBT in before:
                continue
            for name, lines in self.vocabulary.find(texts[index]):
                yield Effect("mention", (name,), token.line + lines)

    def _dbt_reads(self, tokens: list[Token]) -> Iterator[Effect]:
        for index, token in enumerate(tokens):
            if token.keyword == DBT:
                name = Cursor(tokens, index).name()[1:]
                if name and self.vocabulary.might_be_in(name[-1]):
                    yield Effect("read", name, token.line, target=(self.model,))

    def _hidden(self, tokens: list[Token]) -> Iterator[Effect]:
        """Removals inside strings and blocks, which need not name the table that they take."""
        flat: list[Token] = []
        for token in self._inner(tokens):
            if token.kind != "string":
                flat.append(token)
            elif _REMOVES.search(token.text):
                flat += tokens_of(token.text + "\n;", self.naming.name, token.line)
        for index, token in enumerate(flat):
            if token.keyword in ("drop", "alter", "create", "truncate"):
                yield from (each._replace(hidden=True) for each in removals(Cursor(flat, index)))

    def _parsed(self, tokens: list[Token]) -> exp.Expr | None:
        sql = self.text[tokens[0].start : tokens[-1].end]
        # MySQL's /*! */ would be a comment to the parser.
        if len(sql) > MAX_CHARACTERS or "/*!" in sql:
            return None
        try:
            trees = self.naming.dialect.parse(sql)
        except Exception:  # sqlglot raises many kinds of error, and each means the same here.
            return None
        tree = trees[0] if len(trees) == 1 else None
        if not isinstance(tree, _UNDERSTOOD) or tree.find(exp.Command, exp.AlterRename):
            return None
        if isinstance(tree, exp.Drop) and tree.kind in ("TABLE", "VIEW", "SCHEMA", "DATABASE"):
            return None
        return tree

    def _reads(self, tree: exp.Expr, tokens: list[Token]) -> Iterator[Effect]:
        if isinstance(tree, exp.Drop):
            return
        written = _written(tree)
        target = _name(written) if written else (self.model,)
        for table in tree.find_all(exp.Table, bfs=False):
            name = _name(table)
            if table is written or not name or not self.vocabulary.might_be_in(name[-1]):
                continue
            is_short = len(table.parts) == 1
            if is_short and visible_cte(table, self.naming.fold(table.this), self.naming):
                continue
            line = tokens[0].line + table.parts[-1].meta.get("line", 1) - 1
            # The part that stood for dbt is no qualifier of the author's.
            name = name[1:] if table.parts[0].name == DBT else name
            yield Effect("read", name, line, target=target)

    def _in_strings(self, tree: exp.Expr, tokens: list[Token]) -> Iterator[Effect]:
        """A string is data, unless something may run it or take it for a name."""
        computed = any(
            _TAKES_TEXT.fullmatch(before.keyword) and after.keyword == "("
            for before, after in pairwise(tokens)
        )
        passed = {
            literal.name.casefold()
            for call in tree.find_all(exp.Anonymous, exp.Table, exp.TableFromRows)
            for literal in call.find_all(exp.Literal)
            if not isinstance(call, exp.Table) or literal.parent is call
        }
        strings = [
            token
            for token in tokens
            if token.kind == "string"
            and (computed or token.text in passed or (self.runs_text and " " in token.text))
        ]
        yield from self._mentions(strings)
        yield from self._hidden(strings)


def _written(tree: exp.Expr) -> exp.Table | None:
    if isinstance(tree, exp.Query):
        into = tree.args.get("into")
        node = into.this if into else None
    elif isinstance(tree, exp.Pivot) or (isinstance(tree, exp.Copy) and not tree.args.get("kind")):
        node = None
    else:
        node = tree.this
    node = node.this if isinstance(node, exp.Schema) else node
    return node if isinstance(node, exp.Table) else None


def _name(table: exp.Table) -> Parts:
    if not table.parts or not isinstance(table.parts[-1], exp.Identifier):
        return ()
    if table.parts[-1].args.get("temporary") or table.parts[-1].args.get("global_"):
        return ()
    parts = [part.name if isinstance(part, exp.Identifier) else ANY for part in table.parts]
    if table.args.get("catalog") and not table.db:
        parts.insert(1, "")
    return settled(".".join(parts).casefold().split("."))
