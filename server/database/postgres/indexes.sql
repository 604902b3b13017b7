SELECT own.name, c.relname::text, i.indisunique, i.indisprimary,
  coalesce(a.attname::text, pg_get_indexdef(i.indexrelid, place, true)), pg_get_expr(i.indpred, i.indrelid, true)
FROM own
JOIN pg_index i ON i.indrelid = own.oid
JOIN pg_class c ON c.oid = i.indexrelid
CROSS JOIN generate_series(1, i.indnkeyatts) AS place
LEFT JOIN pg_attribute a ON a.attrelid = own.oid AND a.attnum = i.indkey[place - 1]
ORDER BY own.name, c.relname, place
