//! Turns rule files and their imports into rules.

use std::sync::Arc;

use anyhow::Result;

use super::discovery::{RuleFile, RuleFormat};
use super::front_matter::FrontMatter;
use super::imports::{Imports, is_document};
use super::scope::RuleScope;
use super::{ADVISED_TOKENS, Rule, Rules};
use base::outcome::describe;
use base::path::RepoPath;
use base::secrets::Redacted;
use base::text::Text;
use llm::estimate_tokens;
use repo::{Content, Snapshot};

/// What kept some rules from being used.
#[derive(Clone, PartialEq)]
pub struct RuleFault {
    /// The file to mend.
    pub path: RepoPath,
    /// The cause, which names that file too.
    pub cause: String,
}

impl Rules {
    /// Adds the rules of these files. Imports are followed only where the scope `is_needed`.
    pub(super) async fn add_files(
        &mut self,
        snapshot: &Snapshot,
        files: Vec<RuleFile>,
        is_needed: impl Fn(&RuleScope) -> bool,
    ) -> Result<()> {
        for file in files {
            if matches!(file.content, Content::Protected) {
                self.protected.push(file.target.clone());
            }
            let text = match file.content.clone().into_text(&file.path) {
                Ok(Some(text)) => text,
                Ok(None) => continue,
                Err(error) => {
                    self.add_fault(&file.path, describe(&error));
                    continue;
                }
            };
            let front_matter = match file.format {
                RuleFormat::Review | RuleFormat::Guide => Some(FrontMatter::default()),
                _ => FrontMatter::of(&text),
            };
            let Some(front_matter) = front_matter else {
                let cause = format!("the front matter of {} has no closing `---`", file.path);
                self.add_fault(&file.path, cause);
                continue;
            };
            let (scope, faults) =
                RuleScope::of_file(file.format, file.folder.clone(), &front_matter)?;
            for fault in faults {
                self.add_fault(&file.path, format!("in {}, {fault}", file.path));
            }
            let (first_line, text) = body(&text, &front_matter);
            let rule = Rule {
                path: Some(file.path.clone()),
                imported_by: None,
                scope,
                is_for_reviews: file.format == RuleFormat::Review,
                first_line,
                text,
            };
            self.all.push(rule.clone());
            if !is_needed(&rule.scope) {
                continue;
            }
            let imports = Imports::of(snapshot, &file, &rule.text).await?;
            self.protected.extend(imports.protected);
            for (path, cause) in imports.faults {
                self.add_fault(&path, cause);
            }
            for (path, text) in imports.files {
                let front_matter = FrontMatter::of(&text).filter(|_| is_document(path.as_str()));
                let (first_line, text) = body(&text, &front_matter.unwrap_or_default());
                let imported_by = rule.path.clone();
                self.all.push(Rule {
                    path: Some(path),
                    imported_by,
                    first_line,
                    text,
                    ..rule.clone()
                });
            }
        }
        // When room is short, the last are cut. An import is often a text for people, and a file that
        // is very long is often a library's manual, which must not crowd out the team's own rules.
        self.all.sort_by_cached_key(|rule| {
            let is_long = estimate_tokens(rule.text.as_str()) > ADVISED_TOKENS / 2;
            let is_general = matches!(rule.scope, RuleScope::Folder(_));
            (!rule.is_for_reviews).then_some((is_long, rule.imported_by.is_some(), is_general))
        });
        Ok(())
    }

    fn add_fault(&mut self, path: &RepoPath, cause: String) {
        let fault = RuleFault { path: path.clone(), cause };
        if !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }
}

/// The line at which a file's rules start, and their redacted text with plain line endings.
fn body(text: &Arc<Text>, front_matter: &FrontMatter) -> (usize, Arc<Text>) {
    let text = Redacted::of(text).text;
    let blank = text.lines().skip(front_matter.end).take_while(|line| line.trim().is_empty());
    let first_line = front_matter.end + blank.count();
    let lines: Vec<_> = text.lines().skip(first_line).collect();
    (first_line, Arc::new(Text::new(lines.join("\n"))))
}
