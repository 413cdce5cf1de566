-- The finance scenario's warehouse. The company and its figures are fictional.

CREATE SCHEMA finance;
CREATE SCHEMA planning;

CREATE TABLE finance.revenue_ledger (
    revenue_month DATE,
    region VARCHAR,
    product_line VARCHAR,
    amount DECIMAL(18, 2),
    adjustment DECIMAL(18, 2)
);
INSERT INTO finance.revenue_ledger VALUES
    ('2023-12-01', 'EMEA', 'Licences', 98000.00, 0.00),
    ('2024-01-01', 'EMEA', 'Licences', 120000.00, -4500.00),
    ('2024-01-01', 'EMEA', 'Licences', 15500.50, 0.00),
    ('2024-01-01', 'AMER', 'Licences', 210000.00, 0.00),
    ('2024-01-01', 'AMER', 'Services', 64000.00, 1200.00),
    ('2024-02-01', 'EMEA', 'Services', 41250.00, 0.00),
    ('2024-02-01', 'APAC', 'Licences', 87300.00, -9800.25);
COMMENT ON TABLE finance.revenue_ledger IS 'Every revenue posting.';

CREATE TABLE finance.legacy_revenue_rollup AS
SELECT
    revenue_month,
    region,
    product_line,
    CAST(sum(amount) AS DECIMAL(18, 2)) AS gross_revenue,
    CAST(sum(amount + adjustment) AS DECIMAL(18, 2)) AS net_revenue_adjusted,
    CAST(4107 AS BIGINT) AS load_id
FROM finance.revenue_ledger
GROUP BY ALL;
COMMENT ON TABLE finance.legacy_revenue_rollup IS 'Monthly revenue, as the old warehouse rolls it up.';

CREATE TABLE finance.revenue_v2 AS
SELECT
    revenue_month,
    region,
    product_line,
    CAST(sum(amount) AS DECIMAL(18, 2)) AS gross_revenue,
    CAST(sum(amount) + sum(adjustment) AS DECIMAL(18, 2)) AS adjusted_net_revenue
FROM finance.revenue_ledger
GROUP BY ALL;
COMMENT ON TABLE finance.revenue_v2 IS 'Monthly revenue in the new warehouse.';

CREATE VIEW finance.finance_revenue_close AS
SELECT revenue_month, region, product_line, gross_revenue, net_revenue_adjusted
FROM finance.legacy_revenue_rollup
WHERE revenue_month >= DATE '2024-01-01';
COMMENT ON VIEW finance.finance_revenue_close IS 'Revenue as closed each month. Read only at month end.';

CREATE VIEW finance.regional_revenue AS
SELECT revenue_month, region, sum(net_revenue_adjusted) AS net_revenue
FROM finance.finance_revenue_close
GROUP BY revenue_month, region;
COMMENT ON VIEW finance.regional_revenue IS 'Closed revenue by region.';

CREATE VIEW finance.product_margin AS
SELECT product_line, sum(net_revenue_adjusted) / sum(gross_revenue) AS net_to_gross
FROM finance.finance_revenue_close
GROUP BY product_line;
COMMENT ON VIEW finance.product_margin IS 'Margin by product line.';

CREATE VIEW finance.board_pack_revenue AS
SELECT revenue_month, sum(net_revenue) AS net_revenue
FROM finance.regional_revenue
GROUP BY revenue_month;
COMMENT ON VIEW finance.board_pack_revenue IS 'The figures in the board pack.';

CREATE VIEW finance.tax_provision_input AS
SELECT region, sum(net_revenue) AS taxable_revenue
FROM finance.regional_revenue
GROUP BY region;
COMMENT ON VIEW finance.tax_provision_input IS 'Input to the tax provision.';
