-- An INTEGER PRIMARY KEY has no index of its own.
SELECT own.name, 'PRIMARY', 1, 1, c.name, NULL, c.pk
FROM own, pragma_table_xinfo(own.name) c
WHERE c.pk > 0
UNION ALL
SELECT own.name, i.name, i."unique", 0, coalesce(c.name, '(expression)'), CASE WHEN i.partial THEN '(a condition)' END, c.seqno
FROM own, pragma_index_list(own.name) i, pragma_index_info(i.name) c
WHERE i.origin <> 'pk'
ORDER BY 2, 7
