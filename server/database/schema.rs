//! Tables, columns, indexes and foreign keys. It never holds a row.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::Engine;
use base::tool_error::{ErrorCode, ToolError};

pub struct Schema {
    pub engine: Engine,
    /// By name.
    pub tables: Vec<Table>,
}

#[derive(Default, Serialize)]
pub struct Table {
    /// With its PostgreSQL schema, if that is not on the search path.
    pub name: String,
    pub is_view: bool,
    pub columns: Vec<Column>,
    pub primary_key: Vec<String>,
    pub indexes: Vec<TableIndex>,
    pub foreign_keys: Vec<ForeignKey>,
}

#[derive(Serialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub nullable: bool,
    pub default: Option<String>,
}

#[derive(Serialize)]
pub struct TableIndex {
    pub name: String,
    pub columns: Vec<String>,
    pub unique: bool,
    /// Of a partial index.
    pub condition: Option<String>,
}

#[derive(Serialize)]
pub struct ForeignKey {
    pub columns: Vec<String>,
    pub table: String,
    pub references: Vec<String>,
    pub on_delete: Option<String>,
}

/// The rows that each engine's catalog queries give, each starting with its table's name.
#[derive(Default)]
pub struct Catalog {
    /// Then: is a view, column, type, is nullable, default.
    pub columns: Vec<Vec<Value>>,
    /// Then: index, is unique, is primary, column, condition.
    pub indexes: Vec<Vec<Value>>,
    /// Then: key, column, other table, its column, rule on delete.
    pub foreign_keys: Vec<Vec<Value>>,
}

impl Schema {
    pub(crate) fn of(engine: Engine, catalog: &Catalog) -> Self {
        let optional = |value: &Value| value.as_str().map(str::to_owned);
        let text = |value: &Value| optional(value).unwrap_or_default();
        let flag = |value: &Value| *value == true || *value == 1;
        let all = |rows: &[Vec<Value>], at: usize| rows.iter().map(|row| text(&row[at])).collect();
        let is_same = |one: &Vec<Value>, next: &Vec<Value>| one[..2] == next[..2];

        let mut tables = BTreeMap::<String, Table>::new();
        for row in &catalog.columns {
            let table = tables.entry(text(&row[0])).or_default();
            (table.name, table.is_view) = (text(&row[0]), flag(&row[1]));
            let (name, kind) = (text(&row[2]), text(&row[3]));
            let (nullable, default) = (flag(&row[4]), optional(&row[5]));
            table.columns.push(Column { name, kind, nullable, default });
        }
        for rows in catalog.indexes.chunk_by(is_same) {
            let (first, columns) = (&rows[0], all(rows, 4));
            let Some(table) = tables.get_mut(&text(&first[0])) else { continue };
            if flag(&first[3]) {
                table.primary_key = columns;
            } else {
                let (name, unique) = (text(&first[1]), flag(&first[2]));
                table.indexes.push(TableIndex {
                    name,
                    columns,
                    unique,
                    condition: optional(&first[5]),
                });
            }
        }
        for rows in catalog.foreign_keys.chunk_by(is_same) {
            let Some(table) = tables.get_mut(&text(&rows[0][0])) else { continue };
            table.foreign_keys.push(ForeignKey {
                columns: all(rows, 2),
                table: text(&rows[0][3]),
                references: all(rows, 4),
                on_delete: optional(&rows[0][5]).map(|rule| rule.to_lowercase()),
            });
        }
        Self { engine, tables: tables.into_values().collect() }
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        let exact = self.tables.iter().find(|it| it.name == name);
        exact.or_else(|| self.tables.iter().find(|it| it.name.eq_ignore_ascii_case(name)))
    }

    pub fn require(&self, name: &str) -> Result<&Table, ToolError> {
        self.table(name.trim()).ok_or_else(|| {
            let names = self.tables.iter().map(|it| it.name.as_str());
            let hint = base::text::nearest(name, names);
            let hint = hint.map(|it| format!("; did you mean `{it}`?")).unwrap_or_default();
            ToolError::new(ErrorCode::NotFound, format!("the database has no table `{name}`{hint}"))
        })
    }
}

impl Table {
    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|it| it.name.to_lowercase() == name.to_lowercase())
    }

    /// All of it, a line for each part.
    pub fn describe(&self) -> String {
        let mut lines =
            vec![format!("{} {}", if self.is_view { "view" } else { "table" }, self.name)];
        for Column { name, kind, nullable, default } in &self.columns {
            let null = if *nullable { "" } else { " not null" };
            let default = default.as_ref().map(|it| format!(" default {it}")).unwrap_or_default();
            lines.push(format!("  {name} {kind}{null}{default}"));
        }
        if !self.primary_key.is_empty() {
            lines.push(format!("  primary key ({})", self.primary_key.join(", ")));
        }
        for TableIndex { name, columns, unique, condition } in &self.indexes {
            let unique = if *unique { "unique " } else { "" };
            let condition = condition.as_ref().map(|it| format!(" where {it}")).unwrap_or_default();
            lines.push(format!("  {unique}index {name} ({}){condition}", columns.join(", ")));
        }
        for ForeignKey { columns, table, references, on_delete } in &self.foreign_keys {
            let (columns, references) = (columns.join(", "), references.join(", "));
            let rule = on_delete.as_ref().map(|it| format!(" on delete {it}")).unwrap_or_default();
            lines
                .push(format!("  foreign key ({columns}) references {table} ({references}){rule}"));
        }
        lines.join("\n")
    }
}
