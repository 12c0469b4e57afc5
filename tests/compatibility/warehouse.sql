-- What a saved warehouse holds: each format version, file format and kind of delete, refs, statistics and a view.
CREATE NAMESPACE sales WITH PROPERTIES ('team' = 'shop');
CREATE TABLE sales.orders (id bigint NOT NULL, customer string, total decimal(9, 2), placed_at timestamp)
  PARTITIONED BY (day(placed_at))
  TBLPROPERTIES ('owner' = 'ana', 'write.delete.mode' = 'merge-on-read');
INSERT INTO sales.orders VALUES
  (1, 'c-1', 10.00, '2026-01-01 08:00:00'), (2, 'c-2', -0.01, '2026-01-01 09:00:00'),
  (3, 'é', NULL, '2026-01-02 10:00:00');
ALTER TABLE sales.orders CREATE TAG first;
ALTER TABLE sales.orders CREATE BRANCH audit;
INSERT INTO sales.orders.branch_audit VALUES (4, 'c-4', 4, NULL);
DELETE FROM sales.orders WHERE id = 1;
ALTER TABLE sales.orders ADD COLUMN note string;
ALTER TABLE sales.orders DROP PARTITION FIELD day(placed_at);
ALTER TABLE sales.orders WRITE ORDERED BY id;
CALL system.compute_table_stats('sales.orders');
CREATE VIEW sales.large AS SELECT id, total FROM sales.orders WHERE total > 5;

CREATE TABLE sales.events (
  id int, at timestamp_ns, body variant, tags map<string, int>, points array<struct<x: double>>, key uuid
) TBLPROPERTIES ('format-version' = '3', 'write.update.mode' = 'merge-on-read');
INSERT INTO sales.events
  SELECT range, '1969-12-31 23:59:59.999999999', {'n': range}::variant, map('a', 1), [{'x': 1.5}],
    'f79c3e09-677c-4bbd-a479-3f349cb785e7'
  FROM range(3);
UPDATE sales.events SET tags = NULL WHERE id = 1;
ALTER TABLE sales.events ADD COLUMN source string DEFAULT 'web';

CREATE NAMESPACE eu.archive;
CREATE TABLE eu.archive.formats (id int, name string)
  TBLPROPERTIES ('format-version' = '1', 'write.format.default' = 'avro', 'write.metadata.compression-codec' = 'gzip');
INSERT INTO eu.archive.formats VALUES (1, 'avro');
ALTER TABLE eu.archive.formats SET TBLPROPERTIES ('write.format.default' = 'orc');
INSERT INTO eu.archive.formats VALUES (2, 'orc');
ALTER TABLE eu.archive.formats RENAME COLUMN name TO kind;
ALTER TABLE eu.archive.formats ALTER COLUMN id TYPE bigint;

CREATE TABLE folder.default.notes AS SELECT 1 AS id, 'kept' AS body;
