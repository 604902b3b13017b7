//! Tables, columns, indexes and foreign keys. It never holds a row.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::Engine;
use base::tool_error::{ErrorCode, ToolError};

/// The structure of a database.
pub struct Schema {
    /// The engine that it was read from.
    pub engine: Engine,
    /// Its tables and views, sorted by name.
    pub tables: Vec<Table>,
}

/// The structure of one table or view.
#[derive(Default, Serialize)]
pub struct Table {
    /// Its name, with its PostgreSQL schema if that is not on the search path.
    pub name: String,
    /// Whether it is a view.
    pub is_view: bool,
    /// Its columns, in order.
    pub columns: Vec<Column>,
    /// The columns of its primary key, if it has one.
    pub primary_key: Vec<String>,
    /// Its indexes, without the primary key.
    pub indexes: Vec<TableIndex>,
    /// Its references to other tables.
    pub foreign_keys: Vec<ForeignKey>,
}

/// One column of a table.
#[derive(Serialize)]
pub struct Column {
    /// The column's name.
    pub name: String,
    /// Its type, as the engine writes it.
    #[serde(rename = "type")]
    pub kind: String,
    /// Whether it may be NULL.
    pub nullable: bool,
    /// Its default, as the engine writes it.
    pub default: Option<String>,
}

/// One index of a table.
#[derive(Serialize)]
pub struct TableIndex {
    /// The index's name.
    pub name: String,
    /// The columns or expressions that it covers, in order.
    pub columns: Vec<String>,
    /// Whether it forbids duplicates.
    pub unique: bool,
    /// The condition of a partial index.
    pub condition: Option<String>,
}

/// A reference from one table's columns to another's.
#[derive(Serialize)]
pub struct ForeignKey {
    /// The columns that hold the reference.
    pub columns: Vec<String>,
    /// The table that they refer to.
    pub table: String,
    /// The columns there, in the same order.
    pub references: Vec<String>,
    /// What deleting a row there does, such as `cascade`.
    pub on_delete: Option<String>,
}

/// The rows that each engine's catalog queries give, each starting with its table's name.
#[derive(Default)]
pub struct Catalog {
    /// A row for each column: table, is a view, column, type, is nullable, default.
    pub columns: Vec<Vec<Value>>,
    /// A row for each column of an index: table, index, is unique, is primary, column, condition.
    pub indexes: Vec<Vec<Value>>,
    /// A row for each column of a key: table, key, column, other table, its column, rule on delete.
    pub foreign_keys: Vec<Vec<Value>>,
}

impl Schema {
    /// Builds the schema from a catalog, in which the rows of one index or key are adjacent.
    pub(crate) fn of(engine: Engine, catalog: &Catalog) -> Self {
        let optional = |value: &Value| value.as_str().map(str::to_owned);
        let text = |value: &Value| optional(value).unwrap_or_default();
        let flag = |value: &Value| *value == true || *value == 1;
        let all = |rows: &[Vec<Value>], at: usize| rows.iter().map(|row| text(&row[at])).collect();
        let is_same = |one: &Vec<Value>, next: &Vec<Value>| one[..2] == next[..2];

        let mut tables = BTreeMap::<String, Table>::new();
        for row in &catalog.columns {
            let table = tables.entry(text(&row[0])).or_default();
            table.name = text(&row[0]);
            table.is_view = flag(&row[1]);
            table.columns.push(Column {
                name: text(&row[2]),
                kind: text(&row[3]),
                nullable: flag(&row[4]),
                default: optional(&row[5]),
            });
        }
        for rows in catalog.indexes.chunk_by(is_same) {
            let first = &rows[0];
            let columns = all(rows, 4);
            let Some(table) = tables.get_mut(&text(&first[0])) else { continue };
            if flag(&first[3]) {
                table.primary_key = columns;
            } else {
                table.indexes.push(TableIndex {
                    name: text(&first[1]),
                    columns,
                    unique: flag(&first[2]),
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

    /// Finds a table by its exact name, or else ignoring ASCII case.
    pub fn table(&self, name: &str) -> Option<&Table> {
        let exact = self.tables.iter().find(|table| table.name == name);
        exact.or_else(|| self.tables.iter().find(|table| table.name.eq_ignore_ascii_case(name)))
    }

    /// Finds a table, or fails and suggests a similar name.
    pub fn require(&self, name: &str) -> Result<&Table, ToolError> {
        self.table(name.trim()).ok_or_else(|| {
            let names = self.tables.iter().map(|table| table.name.as_str());
            let hint = base::text::nearest(name, names);
            let hint =
                hint.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default();
            ToolError::new(ErrorCode::NotFound, format!("the database has no table `{name}`{hint}"))
        })
    }
}

impl Table {
    /// Whether it has a column of this name, ignoring case.
    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column.name.to_lowercase() == name.to_lowercase())
    }

    /// The table as text, with a line for each column, key and index.
    pub fn describe(&self) -> String {
        let mut lines =
            vec![format!("{} {}", if self.is_view { "view" } else { "table" }, self.name)];
        for Column { name, kind, nullable, default } in &self.columns {
            let null = if *nullable { "" } else { " not null" };
            let default =
                default.as_ref().map(|value| format!(" default {value}")).unwrap_or_default();
            lines.push(format!("  {name} {kind}{null}{default}"));
        }
        if !self.primary_key.is_empty() {
            lines.push(format!("  primary key ({})", self.primary_key.join(", ")));
        }
        for TableIndex { name, columns, unique, condition } in &self.indexes {
            let unique = if *unique { "unique " } else { "" };
            let condition = condition
                .as_ref()
                .map(|condition| format!(" where {condition}"))
                .unwrap_or_default();
            lines.push(format!("  {unique}index {name} ({}){condition}", columns.join(", ")));
        }
        for ForeignKey { columns, table, references, on_delete } in &self.foreign_keys {
            let columns = columns.join(", ");
            let references = references.join(", ");
            let rule =
                on_delete.as_ref().map(|rule| format!(" on delete {rule}")).unwrap_or_default();
            lines
                .push(format!("  foreign key ({columns}) references {table} ({references}){rule}"));
        }
        lines.join("\n")
    }
}
