SELECT own.name, k.conname::text, a.attname::text, target.name, b.attname::text,
  CASE k.confdeltype WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL' WHEN 'd' THEN 'SET DEFAULT'
    WHEN 'r' THEN 'RESTRICT' ELSE 'NO ACTION' END
FROM own
JOIN pg_constraint k ON k.conrelid = own.oid AND k.contype = 'f'
JOIN own target ON target.oid = k.confrelid
CROSS JOIN generate_subscripts(k.conkey, 1) AS place
JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = k.conkey[place]
JOIN pg_attribute b ON b.attrelid = k.confrelid AND b.attnum = k.confkey[place]
ORDER BY own.name, k.conname, place
