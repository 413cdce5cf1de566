"""Queries that trap a careless rename. The expected outcomes are model-labelled."""

import pytest

from tests.sql.shop import assert_same_output, patch, result_of, review, rows, verdict

DIRECT = [
    "SELECT price AS p FROM sales ORDER BY price, id",
    "SELECT price FROM sales ORDER BY price + 1, id",
    "SELECT PRICE, State FROM SALES",
    "SELECT buyer, count(*) AS n FROM sales GROUP BY ALL HAVING max(price) > 10",
    "SELECT state, sum(price) FILTER (WHERE buyer > 10) AS s FROM sales GROUP BY ROLLUP (state)",
    "SELECT id, sum(price) OVER w AS s FROM sales WINDOW w AS (PARTITION BY buyer ORDER BY id)",
    "SELECT DISTINCT ON (buyer) buyer, price FROM sales ORDER BY buyer, price DESC",
    "SELECT name, (SELECT max(price) FROM sales s WHERE s.buyer = b.buyer) AS top FROM buyers b",
    "SELECT name FROM buyers WHERE buyer IN (SELECT buyer FROM sales WHERE state = 'paid')",
    "SELECT x FROM (SELECT price FROM sales) AS t (x)",
    "SELECT * FROM (SELECT id, price FROM sales) t WHERE price > 10",
    "SELECT id, price FROM sales EXCEPT SELECT id, price FROM returns",
    "SELECT sales.price FROM returns AS sales JOIN sales AS s ON s.id = sales.id",
    "SELECT s.price, n.gross FROM sales s JOIN returns n ON true",
    "WITH RECURSIVE r AS (SELECT id, price FROM sales WHERE id = 1 UNION ALL "
    "SELECT s.id, s.price FROM sales s JOIN r ON s.id = r.id + 1) SELECT id, price FROM r",
    "WITH a AS (SELECT price FROM sales), sales AS (SELECT price FROM a) SELECT price FROM sales",
    "SELECT price -- the price, FROM sales\r\nFROM /* sales */ sales\r\nWHERE note = 'gift' ;",
    "SELECT '😀 price' AS e, price FROM sales",
    "SELECT b.name, t.price FROM buyers b, LATERAL (SELECT price FROM sales WHERE "
    "sales.buyer = b.buyer) t",
    "SELECT price FROM main.sales",
    "(SELECT price FROM sales) UNION ALL (SELECT price FROM sales ORDER BY id LIMIT 1)",
]
ANY_METHOD = [
    "FROM sales",
    "FROM sales SELECT price WHERE state = 'paid'",
    "SELECT COLUMNS('pri.*') FROM sales",
    "SELECT min(COLUMNS(*)) FROM sales",
    "SELECT #3, #1 FROM sales",
    "SELECT s FROM sales s",
    "SELECT to_json(sales) AS j FROM sales",
    "SELECT struct_pack(price, state) AS s FROM sales",
    "SELECT {'price': price} AS s FROM sales",
    "SELECT c FROM sales AS t (a, b, c)",
    "SELECT * RENAME (price AS cost) FROM sales",
    "SELECT list_transform([1, 2], lambda gross: gross + price) AS l FROM sales",
    "SELECT list_transform([1, 2], lambda price: price + id) AS l FROM sales",
    "SELECT price * 2 AS gross, gross + 1 AS more FROM sales",
    "SELECT id + 1 AS zone FROM sales WHERE zone > 2",
    "SELECT id, zone FROM sales JOIN buyers ON sales.buyer = buyers.buyer",
    "SELECT name FROM buyers WHERE EXISTS (SELECT 1 FROM sales WHERE zone = 'north')",
    "SELECT id FROM returns WHERE EXISTS (SELECT 1 FROM sales WHERE price > gross * 20)",
    "SELECT * FROM sales FULL JOIN buyers USING (buyer)",
    "SELECT * FROM sales PIVOT (sum(price) FOR state IN ('paid', 'open'))",
    "PIVOT sales ON state USING sum(price) GROUP BY buyer",
    "SELECT price + 1, -price, (price) FROM sales",
    "SELECT name FROM buyers b WHERE EXISTS (SELECT * FROM sales s WHERE s.buyer = b.buyer)",
    "SELECT count(*) FROM (SELECT DISTINCT * FROM sales)",
    "SELECT s.price FROM (sales s JOIN buyers b ON s.buyer = b.buyer)",
    "SELECT price FROM sales SEMI JOIN buyers USING (buyer)",
    "SELECT cost: price FROM sales",
    "SELECT state.upper() AS u FROM sales",
    "WITH sales_v2 AS (SELECT 1 AS id) SELECT * FROM sales JOIN sales_v2 ON sales.id = sales_v2.id",
    "SELECT id, price FROM sales QUALIFY rank() OVER (ORDER BY price) = 1",
]
DIALECTS = [
    ("postgres", "CREATE VIEW v AS SELECT price FROM sales WITH CHECK OPTION;", "v2 WITH CHECK"),
    ("clickhouse", "WITH price * 2 AS twice SELECT twice FROM sales", "gross AS price"),
    ("tsql", "SELECT price FROM shop..sales", "FROM shop..sales_v2"),
    ("mysql", "select `shop`.`sales`.`price` from `shop`.`sales`", "select `sales`.`gross` as"),
    ("mysql", 'SELECT `PRICE`, State FROM sales WHERE state = "paid"', "`gross` AS `PRICE`"),
    ("oracle", "SELECT sales.price FROM sales WHERE ROWNUM < 3", "FROM sales_v2 sales WHERE"),
    ("oracle", "SELECT * FROM sales", ") sales"),
    ("tsql", "SELECT * FROM sales s WITH (NOLOCK)", "FROM sales_v2 s WITH (NOLOCK)\n) AS s"),
    ("tsql", "SELECT price FROM sales\nGO\n", "gross AS price FROM sales_v2\nGO\n"),
    ("tsql", "CREATE VIEW v (a) AS SELECT price FROM sales", "FROM sales_v2"),
    ("postgres", "SELECT * FROM sales s TABLESAMPLE SYSTEM (50)", "SYSTEM (50)\n) AS s"),
    ("postgres", "SELECT * FROM ONLY sales", "FROM ONLY sales_v2"),
    ("postgres", "SELECT row_to_json(s) FROM sales s", "gross AS price"),
    ("postgres", "SELECT sum(price) FROM sales", "SELECT sum(gross) FROM sales_v2"),
    ("postgres", "SELECT price, '{{1,2},{3,4}}'::int[] AS m FROM sales", "gross AS price, '{{"),
    ("postgres", "SELECT id, price FROM sales GROUP BY id", "gross AS price FROM sales_v2"),
    ("postgres", "CREATE MATERIALIZED VIEW m AS SELECT price FROM sales WITH NO DATA", "gross"),
    ("redshift", "CREATE VIEW v AS SELECT price FROM sales WITH NO SCHEMA BINDING", "gross AS"),
    ("snowflake", "SELECT $3 FROM sales", "GROSS AS PRICE"),
    ("snowflake", "SELECT OBJECT_CONSTRUCT(*) AS o FROM sales", "GROSS AS PRICE"),
    ("snowflake", "select * ilike '%pri%' from sales", "gross as price"),
    ("snowflake", "create secure view v copy grants as select price from sales", "gross as price"),
    ("bigquery", "SELECT AS STRUCT price FROM `my-shop.mart.sales`", "`my-shop.mart.sales_v2`"),
    ("bigquery", "SELECT sales.price FROM my-shop.mart.sales", " my-shop.mart.sales_v2 AS sales"),
    ("bigquery", "SELECT * EXCEPT (price) FROM sales", "gross AS price"),
    ("bigquery", "SELECT STRUCT(price) AS s FROM sales", "gross AS price"),
    ("clickhouse", "SELECT price + 1 AS price FROM sales WHERE price > 5", "(SELECT gross AS"),
    ("clickhouse", "SELECT price FROM sales FINAL", "FROM sales_v2 FINAL"),
    ("trino", "SELECT price, x FROM sales CROSS JOIN UNNEST(ARRAY[buyer]) t (x)", "[client_id]"),
    ("hive", "SELECT sales.price FROM sales DISTRIBUTE BY buyer SORT BY id", "sales_v2 AS sales"),
    ("databricks", "SELECT named_struct('p', price) AS s FROM sales", "gross"),
    ("sqlite", "SELECT [price] FROM sales", "[gross] AS [price]"),
    ("teradata", "SEL price FROM sales", "gross AS price"),
]
NO_PATCH = [
    ("postgres", "SELECT price FROM sales SEMI JOIN buyers USING (buyer)", "refused"),
    ("postgres", "SELECT s FROM sales s", "refused"),
    ("mysql", "SELECT price /*! , state */ FROM sales", "refused"),
    ("postgres", "SELECT NULL::sales AS n, price FROM sales", "refused"),
    ("postgres", "SELECT pg_table_size('sales') AS n, price FROM sales", "refused"),
    ("postgres", "CREATE VIEW v AS SELECT * FROM sales WITH CHECK OPTION", "refused"),
    (
        "postgres",
        "WITH RECURSIVE a AS (SELECT id FROM sales), sales AS (SELECT 1 id) SELECT id FROM a",
        "refused",
    ),
    ("sqlite", "SELECT price FROM sales WHERE id IN sales", "refused"),
    ("clickhouse", "SELECT * FROM sales PREWHERE price > 1", "refused"),
    ("clickhouse", "SELECT * FROM sales FINAL", "refused"),
    ("tsql", "SELECT price FROM sales FOR XML AUTO", "refused"),
    ("bigquery", "SELECT x FROM f(TABLE sales)", "refused"),
    ("bigquery", "SELECT id FROM sales UNION ALL SELECT id FROM `d.sal*`", "refused"),
    ("duckdb", "SELECT * FROM (DESCRIBE sales)", "refused"),
    ("duckdb", "SELECT (SELECT max(price) FROM sales)", "names"),
    ("duckdb", "CREATE VIEW sales_v2 AS SELECT price FROM sales", "refused"),
    ("postgres", "SELECT ctid, price FROM sales", "refused"),
    ("duckdb", "SELECT rowid FROM sales", "refused"),
    ("postgres", "SELECT s.* FROM sales s GROUP BY s.id", "refused"),
    ("snowflake", "SELECT price FROM sales AT (OFFSET => -60)", "refused"),
    ("snowflake", "SELECT 1 FROM sales, IDENTIFIER('sales')", "refused"),
    ("snowflake", "SELECT 1 FROM sales, TABLE('sales')", "refused"),
    ("mysql", "SELECT price FROM sales USE INDEX (by_price)", "refused"),
    ("duckdb", "SELECT id FROM sales UNION SELECT id FROM query('FROM sales')", "refused"),
    ("postgres", "SELECT price FROM sales UNION SELECT price FROM archive.sales", "refused"),
    ("postgres", 'SELECT price FROM "Sales"', "refused"),
    ("postgres", "SELECT price, 'sales'::regclass AS r FROM sales", "refused"),
    ("tsql", "SELECT price FROM #sales", "refused"),
    ("postgres", "WITH d AS (DELETE FROM sales RETURNING id) SELECT id FROM d", "shape"),
    ("postgres", "SELECT price INTO backup FROM sales", "shape"),
    ("postgres", "SELECT price FROM sales FOR UPDATE", "shape"),
    ("postgres", "SELECT nextval('s'), price FROM sales", "shape"),
    ("duckdb", "CREATE TABLE t AS SELECT price FROM sales", "shape"),
    ("postgres", "SELECT price,, id FROM sales", "syntax"),
    ("postgres", "SELECT price, FROM sales", "syntax"),
    ("duckdb", "selec price", "syntax"),
    ("duckdb", "-- nothing", "syntax"),
    ("duckdb", "SELECT 'open FROM sales", "syntax"),
    ("postgres", "SELECT prize FROM sales", "fields"),
    ("postgres", "SELECT zone FROM sales", "fields"),
    ("duckdb", f"SELECT {'(' * 2000}price{')' * 2000} FROM sales", "refused"),
]
WITHOUT_NOTE = "stage VARCHAR, id BIGINT, gross DECIMAL(10,2), client_id INT, sold DATE"
LOOSER = (
    "stage VARCHAR, id BIGINT, gross DECIMAL(10,2)?, client_id BIGINT, sold DATE, note VARCHAR?"
)
CHANGED_SCHEMAS = [
    (WITHOUT_NOTE, "WITH s AS (SELECT * FROM sales) SELECT id FROM s", "ready"),
    (WITHOUT_NOTE, "SELECT price AS note FROM sales ORDER BY note", "ready"),
    (WITHOUT_NOTE, "WITH s AS (SELECT * FROM sales) SELECT note FROM s", "fields"),
    (WITHOUT_NOTE, "SELECT * EXCLUDE (note) FROM sales", "fields"),
    (WITHOUT_NOTE, "SELECT id FROM sales GROUP BY id HAVING max(note) > 'a'", "fields"),
    (WITHOUT_NOTE, "SELECT count(*) AS n FROM (SELECT DISTINCT * FROM sales)", "fixture"),
    (WITHOUT_NOTE, "SELECT to_json(s) AS j FROM sales s", "fixture"),
    (LOOSER, "SELECT max(buyer) AS b FROM sales", "types"),
    (LOOSER, "SELECT count(buyer) AS n, count(price) AS m FROM sales", "ready"),
    (LOOSER, "SELECT price FROM sales WHERE price IS NOT NULL", "ready"),
    (LOOSER, "SELECT price FROM sales WHERE price > 0 OR id = 1", "nullability"),
    (LOOSER, "SELECT price + 1 AS p FROM sales", "nullability"),
    (LOOSER, "SELECT sum(price) AS p FROM sales GROUP BY id", "nullability"),
    (LOOSER, "SELECT sum(price) AS p FROM sales", "ready"),
    (LOOSER, "SELECT CASE WHEN price IS NULL THEN 0 ELSE price END AS p FROM sales", "ready"),
    (LOOSER, "SELECT s.price FROM buyers b LEFT JOIN sales s ON s.id = b.buyer", "ready"),
    (LOOSER, "SELECT price FROM returns UNION ALL SELECT price FROM sales", "nullability"),
    (LOOSER, "WITH s AS (SELECT * FROM sales) SELECT price FROM s", "nullability"),
]


@pytest.mark.parametrize("sql", DIRECT + ANY_METHOD)
def test_the_patch_gives_the_same_output_without_the_old_table(sql):
    result = patch(sql, given=rows())

    assert result.outcome == "ready", result.reason
    assert result.method == "direct" or sql in ANY_METHOD
    assert result_of(result, "fixture").result == "pass"
    assert_same_output(sql, result.sql)


@pytest.mark.parametrize(("dialect", "sql", "expected"), DIALECTS)
def test_each_dialect_gets_sql_that_it_accepts(dialect, sql, expected):
    result = patch(sql, dialect)

    assert result.outcome == "ready", result.reason
    assert expected in result.sql


@pytest.mark.parametrize(("dialect", "sql", "expected"), NO_PATCH, ids=lambda text: text[:60])
def test_what_cannot_be_moved_safely_is_never_ready(dialect, sql, expected):
    result = patch(sql, dialect)

    assert verdict(result) == expected, result.reason
    assert result.reason
    assert len(result.checks) == 7


@pytest.mark.parametrize(("replacement", "sql", "expected"), CHANGED_SCHEMAS)
def test_a_changed_column_matters_only_where_it_reaches_the_consumer(replacement, sql, expected):
    result = patch(sql, sales_v2=replacement)

    assert verdict(result) == expected, result.reason


def test_a_missing_column_is_named_with_what_the_replacement_offers():
    result = patch("SELECT price FROM sales", renames={}, sales_v2="id BIGINT, price_eur INT")

    assert "expects price; sales_v2 exposes price_eur" in result.reason


def test_a_name_that_another_column_moved_into_is_not_its_own_counterpart():
    replacement = "id BIGINT, note VARCHAR"
    result = patch("SELECT note FROM sales", renames={"state": "note"}, sales_v2=replacement)

    assert verdict(result) == "fields"


def test_a_table_without_a_schema_leaves_the_fixture_unknown():
    result = patch("SELECT s.price, u.x FROM sales s JOIN unlisted u ON u.id = s.id")

    assert (result.outcome, result.method) == ("ready", "direct")
    assert "unlisted" in result_of(result, "fixture").detail


def test_a_name_that_a_table_without_a_schema_might_own_is_not_edited():
    result = patch("SELECT id FROM sales WHERE EXISTS (SELECT 1 FROM unlisted WHERE price > 1)")

    assert (result.outcome, result.method) == ("ready", "wrapper")
    assert "unlisted WHERE price > 1" in result.sql


@pytest.mark.parametrize("value", ["arrays_zip(price, id)", "struct((price))", "(price, id)"])
def test_a_field_that_is_named_after_its_column_keeps_the_name(value):
    sql = f"SELECT {value} AS v FROM sales"
    renamed = sql.replace("price", "gross").replace("sales", "sales_v2")

    result = patch(sql, "spark")

    assert (result.outcome, result.method) == ("ready", "wrapper")
    assert review(sql, renamed, "spark").outcome != "ready"


@pytest.mark.parametrize(
    ("dialect", "script"),
    [
        ("mysql", "ALTER VIEW v AS {}"),
        ("tsql", "USE [db]\r\nGO\r\nSET ANSI_NULLS ON\r\nGO\r\nALTER VIEW v AS {}\r\nGO\r\n"),
        ("oracle", 'CREATE OR REPLACE FORCE EDITIONABLE VIEW "V" ("A") AS {}\n/\n'),
    ],
)
def test_a_view_is_patched_as_its_engine_scripts_it(dialect, script):
    result = patch(script.format("SELECT price FROM sales"), dialect)

    assert result.outcome == "ready", result.reason
    assert result.sql == script.format("SELECT gross AS price FROM sales_v2")
