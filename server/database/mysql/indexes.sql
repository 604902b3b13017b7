SELECT table_name, index_name, non_unique = 0, index_name = 'PRIMARY', coalesce(column_name, '(expression)'), NULL
FROM information_schema.statistics
WHERE table_schema = DATABASE()
ORDER BY table_name, index_name, seq_in_index
