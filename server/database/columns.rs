//! Finds the columns that a statement names and the schema lacks. All of a statement is taken as
//! one scope, so a name that might be valid is not reported.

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

/// A column that a statement names and none of its tables has.
pub struct UnknownColumn<'a> {
    /// The name, as it is written.
    pub name: String,
    /// The bytes of the name in the SQL, without its quotes.
    pub range: Range<usize>,
    /// The tables in which it would have to be.
    pub tables: Vec<&'a Table>,
    /// Whether the statement says which table it means.
    pub is_qualified: bool,
}

/// The names that one statement defines and uses, collected by visiting it.
#[derive(Default)]
struct Names {
    /// What each table is called in the statement, and the table's own name.
    sources: Vec<(String, Option<String>)>,
    /// Aliases, functions and all else that a bare name may stand for.
    others: HashSet<String>,
    common_tables: HashSet<String>,
    /// Whether some source has columns that cannot be known.
    has_opaque_source: bool,
    /// Each use of a column, with the name before its dot.
    uses: Vec<(Option<String>, Ident)>,
}

/// Finds the unknown columns of each statement in `sql`. `None` if it is too long or does not
/// parse.
pub fn unknown_columns<'a>(schema: &'a Schema, sql: &str) -> Option<Vec<UnknownColumn<'a>>> {
    if sql.len() > LONGEST {
        return None;
    }
    let statements = Parser::parse_sql(dialect(schema.engine), sql).ok()?;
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
        uses.filter_map(|(owner, column)| names.check_column(schema, sql, owner.as_deref(), column))
            .collect::<Vec<_>>()
    };
    Some(statements.iter().flat_map(of_statement).collect())
}

impl UnknownColumn<'_> {
    /// The existing column that it is probably a misspelling of.
    pub fn meant(&self) -> Option<&str> {
        let present = self.tables.iter().flat_map(|table| &table.columns);
        nearest(&self.name, present.map(|column| column.name.as_str()))
    }
}

impl Names {
    fn check_column<'a>(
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
            || !name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            || BUILT_IN.split_whitespace().any(|built_in| built_in == name)
        {
            return None;
        }
        let mut tables: Vec<&Table> = Vec::new();
        for (_, table) in
            self.sources.iter().filter(|(alias, _)| owner.is_none_or(|own| own == alias))
        {
            match table.as_ref().filter(|name| !self.common_tables.contains(&name.to_lowercase())) {
                Some(name) => {
                    tables.push(schema.table(name).filter(|table| !is_entity(name, table))?);
                }
                // A subquery's columns are those of its tables and its aliases.
                None if owner.is_none() => {}
                None => return None,
            }
        }
        tables.sort_by_key(|table| &table.name);
        tables.dedup_by_key(|table| &table.name);
        if tables.is_empty() || tables.iter().any(|table| table.has_column(&name)) {
            return None;
        }
        let start = offset(sql, column.span.start)? + usize::from(column.quote_style.is_some());
        let range = start..start + column.value.len();
        if sql.get(range.clone()) != Some(&column.value) {
            return None;
        }
        Some(UnknownColumn {
            name: column.value.clone(),
            range,
            tables,
            is_qualified: owner.is_some(),
        })
    }

    /// Records a table, and gives what the statement calls it.
    fn add_table(&mut self, name: &ObjectName, alias: Option<&Ident>) -> String {
        let parts: Vec<_> = idents(name).map(|part| part.value.clone()).collect();
        let is_default =
            |part: &&String| parts.len() > 1 && matches!(part.as_str(), "public" | "main");
        let own: Vec<_> = parts.iter().skip_while(is_default).cloned().collect();
        let called =
            alias.map(lower).or(parts.last().map(|part| part.to_lowercase())).unwrap_or_default();
        self.sources.push((called.clone(), Some(own.join("."))));
        called
    }

    fn add_alias(&mut self, alias: &TableAlias) {
        self.others.extend(alias.columns.iter().map(|column| lower(&column.name)));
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
                let owner =
                    self.add_table(name, insert.table_alias.as_ref().map(|alias| &alias.alias));
                for column in &insert.columns {
                    self.add_use(&idents(column).collect::<Vec<_>>(), Some(&owner));
                }
                self.add_assignments(&insert.assignments, Some(&owner));
                match &insert.on {
                    Some(OnInsert::DuplicateKeyUpdate(all)) => {
                        self.add_assignments(all, Some(&owner));
                    }
                    Some(OnInsert::OnConflict(OnConflict {
                        action: OnConflictAction::DoUpdate(update),
                        ..
                    })) => {
                        self.add_assignments(&update.assignments, Some(&owner));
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
                if alias.as_ref().is_none_or(|alias| alias.columns.is_empty()) =>
            {
                self.add_table(name, alias.as_ref().map(|alias| &alias.name));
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
                    let takes_words =
                        TAKING_WORDS.split_whitespace().any(|function| function == name);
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
        [place.line, place.column].map(|number| usize::try_from(number).ok()?.checked_sub(1));
    let start: usize = sql.split_inclusive('\n').take(line?).map(str::len).sum();
    Some(start + sql[start..].char_indices().nth(column?)?.0)
}
