SELECT c.table_name, t.table_type = 'VIEW', c.column_name, c.column_type, c.is_nullable = 'YES',
  nullif(c.column_default, 'NULL')
FROM information_schema.columns c
JOIN information_schema.tables t ON t.table_schema = DATABASE() AND BINARY t.table_name = BINARY c.table_name
WHERE c.table_schema = DATABASE()
ORDER BY c.table_name, c.ordinal_position
