//! The columns that a change migrates in. Every framework spells that differently, so a migration
//! counts if it names the column, unless it is plainly about other tables.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::queries::{is_script, literals};
use crate::is_test;
use base::path::RepoPath;
use base::stems::{stem, stems_in};
use database::{Schema, Table};
use repo::FileChange;

/// A migration's word, and the columns that it stands for.
const SHORTHANDS: [(&str, &[&str]); 5] = [
    ("timestampsTz", &["created_at", "updated_at"]),
    ("softDeletesTz", &["deleted_at"]),
    ("timestamps", &["created_at", "updated_at"]),
    ("addTimestamps", &["created_at", "updated_at", "created", "modified"]),
    ("softDeletes", &["deleted_at"]),
];

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(alter|create)\s+(\w+\s+){0,3}(table|view)\s").expect("it is valid")
});
static REMOVAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?ix) \b drop \s+ column \s+ (if \s+ exists \s+)? \S+
        | \b (drop|remove) _? (column|field) s? (\s* \( [^)]* \) | .*)",
    )
    .expect("it is valid")
});

/// The migrations that a change adds or edits.
pub struct Migrations(Vec<MigrationStep>);

/// One migration, or one statement of SQL.
struct MigrationStep {
    words: HashSet<String>,
    /// The schema's tables that it names.
    tables: Vec<String>,
}

impl Migrations {
    /// Finds the migrations in changed files, including SQL elsewhere that defines a table.
    pub fn among(files: &[FileChange], schema: &Schema) -> Self {
        let mut steps = Vec::new();
        for file in files {
            let Some(text) = &file.new else { continue };
            let added = file.added_text();
            if is_migration(&file.path) && !is_script(&file.path) {
                steps.push(MigrationStep::new(&added, text.as_str(), schema));
            } else if DEFINITION.is_match(text.as_str()) && !is_test(&file.path) {
                for literal in literals(&file.path, text) {
                    let is_changed = text.lines_of(&literal.range).any(|line| file.is_added(line));
                    if is_changed && DEFINITION.is_match(&literal.text) {
                        steps.push(MigrationStep::new(&literal.text, &literal.text, schema));
                    }
                }
            }
        }
        Self(steps)
    }

    /// Whether one of them may add this column to the table.
    pub fn adds(&self, table: &Table, column: &str) -> bool {
        let column = column.to_lowercase();
        // A foreign key is often declared by its relation's name.
        let names =
            ["", "_id", "_type"].map(|suffix| column.strip_suffix(suffix).unwrap_or(&column));
        let implying = SHORTHANDS.iter().filter(|(_, columns)| columns.contains(&column.as_str()));
        let words: Vec<_> = implying.map(|(word, _)| *word).chain(names).map(stem).collect();
        self.0.iter().any(|step| {
            words.iter().any(|word| step.words.contains(word))
                && (step.tables.is_empty() || step.tables.contains(&table.name))
        })
    }
}

impl MigrationStep {
    /// Only what is `added` adds a column, but all of the `whole` tells which table is meant.
    fn new(added: &str, whole: &str, schema: &Schema) -> Self {
        let named = stems_in(whole);
        // Django's `shop_order` is `order` in a migration.
        let is_named = |table: &&Table| {
            let tails = table.name.match_indices(['_', '.']).map(|(at, _)| &table.name[at..]);
            tails.chain([table.name.as_str()]).any(|name| named.contains(&stem(name)))
        };
        let tables =
            schema.tables.iter().filter(is_named).map(|table| table.name.clone()).collect();
        Self { words: stems_in(&REMOVAL.replace_all(added, " ")), tables }
    }
}

/// Whether a file is a migration or a schema definition, going by its path.
pub fn is_migration(path: &RepoPath) -> bool {
    let is_home = |folder: &str| {
        ["migration", "migrations", "migrate", "alembic", "changelog"]
            .contains(&&*folder.to_lowercase())
    };
    path.folders().any(is_home) || ["schema.rb", "schema.prisma"].contains(&path.file_name())
}

/// Whether the source makes a table of this name, as tests do. Such a file is not about the
/// database's table.
pub fn creates(source: &str, table: &Table) -> bool {
    let pattern = format!(
        r#"(?i)\bcreate\s+(\w+\s+)?table\s+(if\s+not\s+exists\s+)?[\\"`]*{}\b"#,
        regex::escape(&table.name)
    );
    Regex::new(&pattern).is_ok_and(|regex| regex.is_match(source))
}
