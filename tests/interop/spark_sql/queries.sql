-- Forms of queries over the table `odd`, one a line. Each must give Spark's rows, in Spark's order.
SELECT id, c_int FROM odd ORDER BY c_int, 1 DESC
SELECT id, c_double AS c_int FROM odd ORDER BY c_int DESC, id
SELECT id FROM odd ORDER BY c_array_int, c_struct_a_int_b_string DESC, id
SELECT c_boolean b, count(*) value, sum(c_decimal_10_2) FROM odd GROUP BY b HAVING value > 1 ORDER BY ALL
SELECT upper(c_string) AS c_string, max(id) id FROM odd GROUP BY upper(c_string) HAVING max(id) > 2 ORDER BY id
SELECT id % 2, c_boolean, count(DISTINCT c_int, c_date), grouping(c_boolean) FROM odd GROUP BY id % 2, c_boolean WITH CUBE ORDER BY 1, 2, 3, 4
SELECT c_boolean, count(*) FROM odd WHERE id < 0 GROUP BY ROLLUP (c_boolean)
SELECT id DIV 5, max_by(c_string, id), min_by(c_array_int, id), max(struct(c_boolean, id)) FROM odd GROUP BY ALL ORDER BY 1
SELECT id + 1 AS next, next * 2 FROM odd ORDER BY id LIMIT 3 OFFSET 1
SELECT 1 UNION ALL SELECT 2.5 UNION ALL SELECT NULL ORDER BY 1
SELECT id FROM odd MINUS SELECT '3' INTERSECT SELECT 3L ORDER BY id DESC
SELECT c_boolean FROM odd EXCEPT ALL SELECT true ORDER BY 1
SELECT * FROM VALUES (1, 'a'), (2.5, NULL) ORDER BY col1
WITH a(x) AS (SELECT id FROM odd), b AS (SELECT x + 1 x FROM a) SELECT x, a.x ax, b.x bx FROM a FULL JOIN b USING (x) ORDER BY x
SELECT * FROM (SELECT 1 a, id FROM odd) NATURAL JOIN (SELECT id, 2 b FROM range(2, 4)) ORDER BY id
SELECT a.id FROM odd a LEFT ANTI JOIN odd b ON a.id = b.c_int ORDER BY 1
SELECT /*+ BROADCAST(b) */ a.id FROM odd a LEFT SEMI JOIN odd b ON a.c_int <=> b.c_bigint ORDER BY 1
SELECT id, (SELECT max(b.id) FROM odd b WHERE b.c_boolean = a.c_boolean) FROM odd a WHERE EXISTS (SELECT 1 FROM odd c WHERE c.c_int = a.id) ORDER BY id
SELECT id FROM odd WHERE (id, c_boolean) IN (SELECT c_int, true FROM odd) AND id NOT IN (SELECT 7.0) ORDER BY id
SELECT id, explode(c_array_int) AS e FROM odd ORDER BY id, e
SELECT id, posexplode_outer(c_map_string_int) AS (p, k, v) FROM odd ORDER BY id, p
SELECT id, p, s, t.a FROM odd LATERAL VIEW OUTER posexplode(c_array_string) x AS p, s LATERAL VIEW inline(c_array_struct_a_int_b_string) t ORDER BY ALL
SELECT json_tuple('{"a":1.50,"b":{"c":[]}}', 'a', 'b', 'z')
SELECT stack(2, id, 'a', 7) FROM odd WHERE id = 1 ORDER BY col0
SELECT * FROM explode(array(2, 1)) ORDER BY col
SELECT * FROM (SELECT id % 2 g, c_boolean k, id FROM odd WHERE id < 4) PIVOT (count(id) n, sum(id) s FOR k IN (true AS yes, false AS no)) ORDER BY g
SELECT * FROM (SELECT id, c_int, c_bigint FROM odd) UNPIVOT (v FOR name IN (c_int, c_bigint AS big)) ORDER BY id, name
SELECT * EXCEPT (b) FROM (SELECT id, c_struct_a_int_b_string.* FROM odd) ORDER BY id
SELECT to_json(struct(*)), hash(*) FROM (SELECT id, c_date, c_timestamp, c_decimal_38_18 FROM odd) ORDER BY id
SELECT c_array_struct_a_int_b_string.b, c_map_string_int['a'], c_struct_a_int_b_string['a'] FROM odd ORDER BY id
SELECT transform(c_array_array_int, (x, i) -> filter(x, y -> y > i + id - 9)), aggregate(c_array_int, 0L, (s, x) -> s + nvl(x, 0), s -> s * 2) FROM odd ORDER BY id
SELECT id, last(c_int) IGNORE NULLS OVER w, lag(c_boolean) IGNORE NULLS OVER w, first(c_boolean, true) OVER w FROM odd WINDOW w AS (ORDER BY id) ORDER BY id
SELECT id FROM odd WHERE c_string NOT RLIKE '^a' AND c_string LIKE ANY ('%a%', '_') OR !(id <> 3) ORDER BY id
SELECT 'it\'s;' "a\tb" r'\d', '\u00e9\101\%', trim(LEADING 'x' FROM 'xxa'), substring('abc' FROM 2 FOR 1), position('b' IN 'abc'), overlay('abc' PLACING 'X' FROM 2)
SELECT 1 + 2 || 'a', 7 %-3, 1.5::int, `id` FROM odd WHERE id = 1 DISTRIBUTE BY id SORT BY id
