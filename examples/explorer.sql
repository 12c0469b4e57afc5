-- A table with some history, to look at with `bergy serve`. The rows are generated.

CREATE NAMESPACE IF NOT EXISTS shop;
USE shop;
DROP TABLE IF EXISTS orders PURGE;

CREATE TABLE orders (id BIGINT NOT NULL, region STRING, total DECIMAL(12, 2), placed_at TIMESTAMP)
PARTITIONED BY (day(placed_at), region)
TBLPROPERTIES ('format-version' = '3', 'write.delete.mode' = 'merge-on-read');

CREATE TEMP MACRO orders_between(low, high) AS TABLE
SELECT i, ['eu', 'eu', 'eu', 'eu', 'us', 'us', 'apac'][1 + i % 7], (hash(i) % 40000) / 100,
       TIMESTAMP '2026-03-01' + to_seconds(i * 4)
FROM range(low, high) numbers(i);

INSERT INTO orders FROM orders_between(0, 43200);
INSERT INTO orders FROM orders_between(43200, 86400);
ALTER TABLE orders CREATE TAG first_four_days;
ALTER TABLE orders CREATE BRANCH audit;
UPDATE orders.branch_audit SET total = 0 WHERE id = 17;
INSERT INTO orders FROM orders_between(86400, 90000);
DELETE FROM orders WHERE total < 20 AND placed_at < '2026-03-03';
ALTER TABLE orders ADD COLUMN coupon STRING COMMENT 'The code, if one was used';
INSERT INTO orders (id, region, total, placed_at) FROM orders_between(90000, 129600);

CREATE TABLE IF NOT EXISTS customers (id BIGINT, address STRUCT<city: STRING, zip: STRING>);
CREATE OR REPLACE VIEW daily_sales AS SELECT placed_at::DATE AS day, sum(total) AS total FROM orders GROUP BY ALL;
