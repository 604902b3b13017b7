SELECT own.name, own.relkind IN ('v', 'm'), a.attname::text, format_type(a.atttypid, a.atttypmod),
  NOT a.attnotnull,
  CASE WHEN a.attidentity <> '' THEN 'generated as identity'
    WHEN a.attgenerated <> '' THEN 'generated always as ' || pg_get_expr(d.adbin, d.adrelid)
    ELSE pg_get_expr(d.adbin, d.adrelid) END
FROM own
JOIN pg_attribute a ON a.attrelid = own.oid AND a.attnum > 0 AND NOT a.attisdropped
LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
ORDER BY own.name, a.attnum
