-- Creates an Iceberg table, writes to it twice, and looks back at its first snapshot.
-- Run it with `bergy sql -f examples/orders.sql`, then see its files with `bergy tree orders`.

DROP TABLE IF EXISTS orders PURGE;

CREATE TABLE orders (id BIGINT, customer STRING, total DECIMAL(12, 2), placed_at TIMESTAMP)
USING iceberg
PARTITIONED BY (HOUR(placed_at));

INSERT INTO orders VALUES (1, 'c-204', 19.90, '2026-03-02 14:05:00');

SELECT * FROM orders;

-- Every commit is a snapshot, which can be read by its id or its time. A tag gives it a name too.
ALTER TABLE orders CREATE TAG first_order;

INSERT INTO orders VALUES
  (2, 'c-317', 250.00, '2026-03-02 14:47:12'),
  (3, 'c-204', 7.25, '2026-03-02 15:10:30');

SELECT * FROM orders ORDER BY id;

SELECT * FROM orders VERSION AS OF 'first_order';
