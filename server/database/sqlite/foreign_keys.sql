SELECT own.name, CAST(k.id AS TEXT), k."from", k."table",
  coalesce(k."to", (SELECT name FROM pragma_table_xinfo(k."table") WHERE pk = k.seq + 1)), k.on_delete
FROM own, pragma_foreign_key_list(own.name) k
ORDER BY k.id, k.seq
