//! The outlines of one commit's files, each parsed once.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};

use crate::scratch::{ChangedFile, Commit, Scratch};
use crate::source::{Language, Outline};

pub struct Sources<'a> {
    scratch: &'a Scratch,
    pub commit: &'a Commit,
    outlines: RefCell<HashMap<String, Rc<Outline>>>,
}

impl<'a> Sources<'a> {
    pub fn new(scratch: &'a Scratch, commit: &'a Commit) -> Self {
        Self { scratch, commit, outlines: RefCell::default() }
    }

    pub fn before(&self, file: &ChangedFile) -> Result<Rc<Outline>> {
        self.outline(&self.commit.parent, &file.path)
    }

    /// A deleted file reads as an empty one.
    pub fn after(&self, file: &ChangedFile) -> Result<Rc<Outline>> {
        match file.new_blob {
            Some(_) => self.outline(&self.commit.id, &file.path),
            None => Outline::of(&file.path, "").map(Rc::new).context("not source"),
        }
    }

    /// The paths, after the commit, of the files in the language's family that have this word.
    pub fn search(&self, language: Language, name: &str) -> Result<Vec<String>> {
        let mut grep = self.scratch.command("git");
        grep.args(["grep", "-lzIwF", "--threads=1", "-e", name, &self.commit.id, "--"]);
        let output = grep.args(language.pathspecs()).output()?;
        ensure!(matches!(output.status.code(), Some(0 | 1)), "git grep failed");
        let hits = String::from_utf8_lossy(&output.stdout);
        Ok(hits.split('\0').filter_map(|hit| Some(hit.split_once(':')?.1.to_owned())).collect())
    }

    pub fn outline(&self, commit: &str, path: &str) -> Result<Rc<Outline>> {
        let object = format!("{commit}:{path}");
        if let Some(known) = self.outlines.borrow().get(&object) {
            return Ok(Rc::clone(known));
        }
        let text = self.scratch.git(&["cat-file", "blob", &object])?;
        let outline = Rc::new(Outline::of(path, &text).context("not source")?);
        self.outlines.borrow_mut().insert(object, Rc::clone(&outline));
        Ok(outline)
    }
}
