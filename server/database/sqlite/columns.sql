SELECT own.name, own.is_view, c.name, lower(c.type), NOT (c."notnull" OR c.pk > 0), c.dflt_value
FROM own, pragma_table_xinfo(own.name) c
ORDER BY c.cid
