//! The columns that a statement names and the schema lacks. All of a statement is taken as one
//! scope, so a doubt always goes to the statement.

use std::collections::HashSet;
use std::ops::{ControlFlow, Range};

use sqlparser::ast::{
    Assignment, AssignmentTarget, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, Ident,
    ObjectName, OnConflict, OnConflictAction, OnInsert, Query, Select, SelectItem, SetExpr,
    Statement, TableAlias, TableFactor, TableObject, Visit, Visitor,
};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Location;

use crate::statement::{LONGEST, dialect};
use crate::{Engine, Schema, Table};
use base::text::nearest;

/// The parser takes these for columns, and the servers know them.
const BUILT_IN: &str = "rowid oid _rowid_ _rowid ctid xmin xmax cmin cmax tableoid default \
    current_user current_role current_schema session_user user utc_date utc_time utc_timestamp";

/// Functions whose arguments may be units, types or a generator's parameters.
const TAKING_WORDS: &str = "timestampdiff timestampadd convert get_format normalize \
    sqlc.arg sqlc.narg sqlc.slice sqlc.embed";

pub struct UnknownColumn<'a> {
    pub name: String,
    /// Of the name, without its quotes.
    pub range: Range<usize>,
    /// Those in which it would have to be.
    pub tables: Vec<&'a Table>,
    /// Whether the statement says which table it means.
    pub is_qualified: bool,
}

#[derive(Default)]
struct Names {
    /// What each table is called in the statement, and the table's own name.
    sources: Vec<(String, Option<String>)>,
    /// Aliases, functions and all else that a bare name may stand for.
    others: HashSet<String>,
    common_tables: HashSet<String>,
    /// Whether some source has columns that cannot be known.
    has_opaque_source: bool,
    /// Each with the name before its dot.
    uses: Vec<(Option<String>, Ident)>,
}

/// `None` for what does not parse.
pub fn unknown_columns<'a>(schema: &'a Schema, sql: &str) -> Option<Vec<UnknownColumn<'a>>> {
    let parsed = (sql.len() <= LONGEST).then(|| Parser::parse_sql(dialect(schema.engine), sql));
    let statements = parsed?.ok()?;
    let of_statement = |statement: &Statement| {
        let mut names = Names::default();
        if matches!(
            statement,
            Statement::Query(_)
                | Statement::Insert(_)
                | Statement::Update(_)
                | Statement::Delete(_)
        ) {
            _ = statement.visit(&mut names);
        }
        let uses = names.uses.iter();
        uses.filter_map(|(owner, it)| names.judge(schema, sql, owner.as_deref(), it))
            .collect::<Vec<_>>()
    };
    Some(statements.iter().flat_map(of_statement).collect())
}

impl UnknownColumn<'_> {
    /// The column that it is a slip for.
    pub fn meant(&self) -> Option<&str> {
        let present = self.tables.iter().flat_map(|table| &table.columns);
        nearest(&self.name, present.map(|it| it.name.as_str()))
    }
}

impl Names {
    fn judge<'a>(
        &self,
        schema: &'a Schema,
        sql: &str,
        owner: Option<&str>,
        column: &Ident,
    ) -> Option<UnknownColumn<'a>> {
        let name = column.value.to_lowercase();
        let is_something_else = self.has_opaque_source
            || self.others.contains(&name)
            || self.sources.iter().any(|(alias, _)| *alias == name)
            // SQLite takes it for a string.
            || (schema.engine == Engine::Sqlite && column.quote_style == Some('"'));
        if (owner.is_none() && is_something_else)
            || !name.starts_with(|it: char| it.is_alphabetic() || it == '_')
            || BUILT_IN.split_whitespace().any(|it| it == name)
        {
            return None;
        }
        let mut tables: Vec<&Table> = Vec::new();
        for (_, table) in self.sources.iter().filter(|(it, _)| owner.is_none_or(|own| own == it)) {
            match table.as_ref().filter(|it| !self.common_tables.contains(&it.to_lowercase())) {
                Some(name) => tables.push(schema.table(name).filter(|it| !is_entity(name, it))?),
                // A subquery's columns are those of its tables and its aliases.
                None if owner.is_none() => {}
                None => return None,
            }
        }
        tables.sort_by_key(|it| &it.name);
        tables.dedup_by_key(|it| &it.name);
        if tables.is_empty() || tables.iter().any(|table| table.has_column(&name)) {
            return None;
        }
        let start = offset(sql, column.span.start)? + usize::from(column.quote_style.is_some());
        let range = start..start + column.value.len();
        (sql.get(range.clone()) == Some(&column.value)).then(|| UnknownColumn {
            name: column.value.clone(),
            range,
            tables,
            is_qualified: owner.is_some(),
        })
    }

    /// Gives what the statement calls it.
    fn add_table(&mut self, name: &ObjectName, alias: Option<&Ident>) -> String {
        let parts: Vec<_> = idents(name).map(|it| it.value.clone()).collect();
        let is_default = |it: &&String| parts.len() > 1 && matches!(it.as_str(), "public" | "main");
        let own: Vec<_> = parts.iter().skip_while(is_default).cloned().collect();
        let called =
            alias.map(lower).or(parts.last().map(|it| it.to_lowercase())).unwrap_or_default();
        self.sources.push((called.clone(), Some(own.join("."))));
        called
    }

    fn add_alias(&mut self, alias: &TableAlias) {
        self.others.extend(alias.columns.iter().map(|it| lower(&it.name)));
    }

    fn add_use(&mut self, parts: &[&Ident], default_owner: Option<&str>) {
        match *parts {
            [column] => self.uses.push((default_owner.map(str::to_owned), column.clone())),
            [owner, column] => self.uses.push((Some(lower(owner)), column.clone())),
            _ => {}
        }
    }

    fn add_assignments(&mut self, assignments: &[Assignment], default_owner: Option<&str>) {
        for assignment in assignments {
            if let AssignmentTarget::ColumnName(name) = &assignment.target {
                self.add_use(&idents(name).collect::<Vec<_>>(), default_owner);
            }
        }
    }
}

impl Visitor for Names {
    type Break = ();

    fn pre_visit_statement(&mut self, statement: &Statement) -> ControlFlow<()> {
        match statement {
            Statement::Insert(insert) => {
                let TableObject::TableName(name) = &insert.table else {
                    return ControlFlow::Continue(());
                };
                let owner = self.add_table(name, insert.table_alias.as_ref().map(|it| &it.alias));
                for column in &insert.columns {
                    self.add_use(&idents(column).collect::<Vec<_>>(), Some(&owner));
                }
                self.add_assignments(&insert.assignments, Some(&owner));
                match &insert.on {
                    Some(OnInsert::DuplicateKeyUpdate(all)) => {
                        self.add_assignments(all, Some(&owner));
                    }
                    Some(OnInsert::OnConflict(OnConflict {
                        action: OnConflictAction::DoUpdate(it),
                        ..
                    })) => {
                        self.add_assignments(&it.assignments, Some(&owner));
                    }
                    _ => {}
                }
                self.has_opaque_source |= insert.insert_alias.is_some();
            }
            Statement::Update(update) => self.add_assignments(&update.assignments, None),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        for table in query.with.iter().flat_map(|with| &with.cte_tables) {
            self.common_tables.insert(lower(&table.alias.name));
            self.add_alias(&table.alias);
            self.has_opaque_source |=
                !matches!(*table.query.body, SetExpr::Select(_) | SetExpr::SetOperation { .. });
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        for item in &select.projection {
            match item {
                SelectItem::ExprWithAlias { alias, .. } => self.others.insert(lower(alias)),
                // PostgreSQL names the column after the function.
                SelectItem::UnnamedExpr(Expr::Function(call)) => {
                    self.others.insert(call.name.to_string().to_lowercase())
                }
                _ => false,
            };
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        match factor {
            TableFactor::Table { name, alias, args: None, .. }
                if alias.as_ref().is_none_or(|it| it.columns.is_empty()) =>
            {
                self.add_table(name, alias.as_ref().map(|it| &it.name));
            }
            TableFactor::Derived { subquery, alias, .. } => {
                self.has_opaque_source |= matches!(*subquery.body, SetExpr::Values(_));
                if let Some(alias) = alias {
                    self.sources.push((lower(&alias.name), None));
                    self.add_alias(alias);
                }
            }
            TableFactor::NestedJoin { alias: None, .. } => {}
            _ => self.has_opaque_source = true,
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<()> {
        match expression {
            Expr::Identifier(column) => self.add_use(&[column], None),
            Expr::CompoundIdentifier(parts) => {
                self.add_use(&parts.iter().collect::<Vec<_>>(), None);
            }
            // Names in brackets after a dot are fields of a value.
            Expr::CompoundFieldAccess { .. } => self.has_opaque_source = true,
            Expr::Function(call) => {
                if let FunctionArguments::List(list) = &call.args {
                    let name = call.name.to_string().to_lowercase();
                    let takes_words = TAKING_WORDS.split_whitespace().any(|it| it == name);
                    let words = list.args.iter().filter(|_| takes_words).filter_map(bare_word);
                    self.others.extend(words.map(lower));
                    self.others.extend(list.args.iter().filter_map(parameter).map(lower));
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

/// JPQL and its kin look like SQL, but name a class and its properties.
fn is_entity(written: &str, table: &Table) -> bool {
    written != table.name
        && written.starts_with(char::is_uppercase)
        && written.contains(char::is_lowercase)
}

fn bare_word(argument: &FunctionArg) -> Option<&Ident> {
    match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Identifier(word))) => Some(word),
        _ => None,
    }
}

/// As in `make_interval(days => 1)`.
fn parameter(argument: &FunctionArg) -> Option<&Ident> {
    match argument {
        FunctionArg::ExprNamed { name: Expr::Identifier(name), .. } => Some(name),
        _ => None,
    }
}

fn idents(name: &ObjectName) -> impl Iterator<Item = &Ident> {
    name.0.iter().filter_map(|part| part.as_ident())
}

fn lower(name: &Ident) -> String {
    name.value.to_lowercase()
}

fn offset(sql: &str, place: Location) -> Option<usize> {
    let [line, column] =
        [place.line, place.column].map(|it| usize::try_from(it).ok()?.checked_sub(1));
    let start: usize = sql.split_inclusive('\n').take(line?).map(str::len).sum();
    Some(start + sql[start..].char_indices().nth(column?)?.0)
}
