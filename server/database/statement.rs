//! Decides, by parsing, whether a statement may be sent.

use std::ops::{ControlFlow, Range};
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use serde_json::Value;
use sqlparser::ast::{OnInsert, Query, SetExpr, Statement, Visit, Visitor, visit_relations};
use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::keywords::Keyword;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer, Word};

use crate::{Engine, refusal};
use base::tool_error::{ErrorCode, ToolError};

/// The longest SQL that is parsed, in bytes. A syntax tree is as deep as a chain of operators is
/// long, and is dropped recursively.
pub const LONGEST: usize = 20_000;

/// Functions that act outside the transaction, read the server's files, or run SQL of their own.
static BEYOND_THE_DATA: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?ix)^(
            pg_(read_|ls_|file_|stat_file|stat_reset|stat_statements_reset|terminate_|cancel_|log_
                |reload_|rotate_|switch_|promote|create_|drop_|copy_|logical_|backup_|wal_replay_
                |start_backup|stop_backup|replication_origin_[^s]|replication_slot_advance).*
            |lo_(import|export)|dblink.*|(query|cursor)_to_xml.*|ts_stat|ts_rewrite|set_config|setval
            |crosstab\d?|connectby|load_file|load_extension|sys_exec|sys_eval
        )$",
    )
    .expect("it is valid")
});

/// One INSERT, UPDATE or DELETE that has passed the parser's checks.
pub struct WriteStatement<'a> {
    /// The text to send.
    pub sql: &'a str,
    /// Which of the three it is.
    pub verb: Verb,
    /// Whether it names a table together with its database or schema.
    pub has_qualified_table: bool,
    /// Each table that it names, read or written.
    tables: Vec<String>,
    words: Vec<Word>,
}

/// The kind of a write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    /// An INSERT.
    Insert,
    /// An UPDATE.
    Update,
    /// A DELETE.
    Delete,
}

/// Checks that `sql` is one query that only reads, and gives the text to send.
pub fn check_read(engine: Engine, sql: &str) -> Result<&str> {
    let (sql, statement, words) = parse_one(engine, sql)?;
    let query = match &statement {
        Statement::Explain { statement, .. } => statement,
        other => other,
    };
    ensure!(
        matches!(query, Statement::Query(_)),
        refusal("only a SELECT, or EXPLAIN of one, can be run here")
    );
    check_inside(query, 1)?;
    ensure!(
        words.iter().all(|word| word.keyword != Keyword::INTO),
        refusal("SELECT … INTO writes, and only reading is allowed here")
    );
    Ok(sql)
}

impl<'a> WriteStatement<'a> {
    /// Parses one write. It refuses an UPDATE or DELETE with no WHERE, and a write whose rows
    /// cannot be counted.
    pub fn parse(engine: Engine, sql: &'a str) -> Result<Self> {
        let (sql, statement, words) = parse_one(engine, sql)?;
        let after_with = match &statement {
            Statement::Query(query) => match &*query.body {
                SetExpr::Insert(write) | SetExpr::Update(write) | SetExpr::Delete(write) => {
                    Some(write)
                }
                _ => None,
            },
            _ => None,
        };
        check_inside(&statement, 1 + usize::from(after_with.is_some()))?;
        let verb = match after_with.unwrap_or(&statement) {
            Statement::Insert(insert) if insert.or.is_some() || insert.replace_into => {
                bail!(uncountable())
            }
            Statement::Insert(insert)
                if matches!(insert.on, Some(OnInsert::DuplicateKeyUpdate(_))) =>
            {
                bail!(uncountable())
            }
            Statement::Update(update) if update.or.is_some() => bail!(uncountable()),
            Statement::Insert(_) => Verb::Insert,
            Statement::Update(update) if update.selection.is_some() => Verb::Update,
            Statement::Delete(delete) if delete.selection.is_some() => Verb::Delete,
            Statement::Update(_) | Statement::Delete(_) => bail!(refusal("it needs a WHERE")),
            _ => bail!(refusal("only one INSERT, UPDATE or DELETE can be run here")),
        };
        let returns_rows = match after_with.unwrap_or(&statement) {
            Statement::Insert(insert) => insert.returning.is_some(),
            Statement::Update(update) => update.returning.is_some(),
            Statement::Delete(delete) => delete.returning.is_some(),
            _ => false,
        };
        ensure!(
            !(returns_rows && engine == Engine::Mysql),
            refusal("with RETURNING this server does not count the rows; leave it out")
        );
        let mut tables = Vec::new();
        let mut has_qualified_table = false;
        _ = visit_relations(&statement, |name| {
            has_qualified_table |= name.0.len() > 1;
            tables.extend(name.0.last().and_then(|part| Some(part.as_ident()?.value.clone())));
            ControlFlow::<()>::Continue(())
        });
        Ok(Self { sql, verb, has_qualified_table, tables, words })
    }

    /// Whether the parser saw this table in the statement, ignoring case.
    pub fn names(&self, table: &Value) -> bool {
        self.tables.iter().any(|own| is_same(own, table))
    }

    /// Whether each table that the parser saw is among these.
    pub fn names_only<'v>(&self, tables: &(impl Iterator<Item = &'v Value> + Clone)) -> bool {
        self.tables.iter().all(|own| tables.clone().any(|table| is_same(own, table)))
    }

    /// Whether this word is anywhere in the statement, outside strings and ignoring case.
    pub fn mentions(&self, word: &Value) -> bool {
        self.words.iter().any(|own| is_same(&own.value, word))
    }
}

impl Verb {
    /// The SQL keyword.
    pub fn name(self) -> &'static str {
        match self {
            Self::Insert => "INSERT",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
        }
    }
}

/// Where each statement of a script is. A semicolon in a string or a comment ends none.
pub fn statement_ranges(script: &str) -> Vec<Range<usize>> {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s)'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|\$\$.*?\$\$|;"#).expect("it is valid")
    });
    let ends =
        PIECE.find_iter(script).filter(|piece| piece.as_str() == ";").map(|piece| piece.end());
    let bounds: Vec<_> = [0].into_iter().chain(ends).chain([script.len()]).collect();
    bounds.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

/// The parser's dialect for an engine.
pub fn dialect(engine: Engine) -> &'static dyn Dialect {
    match engine {
        Engine::Sqlite => &SQLiteDialect {},
        Engine::Postgres => &PostgreSqlDialect {},
        Engine::Mysql => &MySqlDialect {},
    }
}

fn parse_one(engine: Engine, sql: &str) -> Result<(&str, Statement, Vec<Word>)> {
    let bad = |message: String| ToolError::new(ErrorCode::InvalidArgument, message);
    let sql = sql.trim_start_matches('\u{feff}').trim();
    ensure!(sql.len() <= LONGEST, bad(format!("the statement is longer than {LONGEST} bytes")));
    ensure!(!sql.contains('\0'), bad("the statement holds a NUL".into()));
    ensure!(
        engine != Engine::Mysql || !(sql.contains("/*!") || sql.contains("/*M!")),
        refusal("the server would run what is in a /*! comment")
    );
    let unparsed =
        |error: String| bad(format!("this is not {} that can be checked: {error}", engine.name()));
    let tokens = Tokenizer::new(dialect(engine), sql).tokenize();
    let tokens = tokens.map_err(|error| unparsed(error.to_string()))?;
    let words = tokens.iter().filter_map(|token| match token {
        Token::Word(word) => Some(word.clone()),
        _ => None,
    });
    let words: Vec<_> = words.collect();
    // PostgreSQL can spell any name with escapes, as in U&"\0070g_ls_dir".
    let reaches_out =
        |word: &&Word| BEYOND_THE_DATA.is_match(&word.value) || word.value.contains('\\');
    if let Some(word) = words.iter().find(reaches_out) {
        bail!(refusal(format!("`{}` can reach beyond the tables", word.value)));
    }
    let parsed = Parser::parse_sql(dialect(engine), sql);
    let mut statements = parsed.map_err(|error| unparsed(error.to_string()))?;
    let statement = statements.pop().ok_or_else(|| bad("there is no statement".into()))?;
    ensure!(statements.is_empty(), refusal("only one statement can be run at a time"));
    Ok((sql, statement, words))
}

/// Refuses nested writes and row locks. `statements` is how many it may hold, itself among them.
fn check_inside(statement: &Statement, statements: usize) -> Result<()> {
    /// A visitor that counts down the statements that are still allowed.
    struct Search {
        statements: usize,
    }

    impl Visitor for Search {
        type Break = &'static str;

        fn pre_visit_statement(&mut self, _: &Statement) -> ControlFlow<Self::Break> {
            let Some(left) = self.statements.checked_sub(1) else {
                return ControlFlow::Break("it holds a write inside a WITH or a subquery");
            };
            self.statements = left;
            ControlFlow::Continue(())
        }

        fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Self::Break> {
            match query.locks[..] {
                [] => ControlFlow::Continue(()),
                _ => ControlFlow::Break("it would lock rows"),
            }
        }
    }

    statement
        .visit(&mut Search { statements })
        .break_value()
        .map_or(Ok(()), |reason| Err(refusal(reason)))
}

fn uncountable() -> anyhow::Error {
    refusal("the rows that this replaces cannot be counted; use a plain INSERT or UPDATE")
}

fn is_same(name: &str, other: &Value) -> bool {
    other.as_str().is_some_and(|other| other.to_lowercase() == name.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn returning_is_refused_where_it_hides_the_count() {
        let parse = |engine| {
            WriteStatement::parse(engine, "DELETE FROM t WHERE id = 1 RETURNING id").map(drop)
        };
        assert!(parse(Engine::Mysql).unwrap_err().to_string().contains("RETURNING"));
        assert!(parse(Engine::Postgres).is_ok());
    }
}
