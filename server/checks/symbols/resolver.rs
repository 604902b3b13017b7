//! The repository's files as they are after the change or were before it, read and parsed only
//! when a name leads to them. Its methods block.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use rayon::prelude::*;
use tokio::runtime::Handle;

use super::file::{OutlinedFile, Outlines, Symbol};
use super::members::Bases;
use super::parse_filter::ParseFilter;
use base::path::RepoPath;
use base::text::Text;
use repo::{FileChange, Snapshot};
use syntax::{Dialect, Language};

/// Namesakes of a class's file that are worth parsing to find the class.
const MOST_NAMESAKES: usize = 20;

pub struct ParseCache {
    pub snapshot: Snapshot,
    pub runtime: Handle,
    pub outlines: Outlines,
    /// In order.
    pub paths: Vec<RepoPath>,
}

pub struct Resolver<'a> {
    pub shelf: &'a ParseCache,
    /// What differs from the snapshot. `None` is a file that does not exist.
    overlay: HashMap<RepoPath, Option<Arc<Text>>>,
    by_stem: OnceCell<HashMap<String, Vec<RepoPath>>>,
    focus: ParseFilter,
    files: RefCell<HashMap<RepoPath, Option<Arc<OutlinedFile>>>>,
    /// The files that hold a name under study. With no index, they stand for the whole repository.
    searched: Vec<Arc<OutlinedFile>>,
    pub(super) documents: RefCell<HashMap<RepoPath, Option<Rc<serde_json::Value>>>>,
    pub(super) packages: OnceCell<HashMap<String, RepoPath>>,
    pub(super) imports: RefCell<HashMap<(RepoPath, String), Option<RepoPath>>>,
    pub(super) bases: RefCell<HashMap<(usize, usize), Bases>>,
    /// The definitions being followed, so that a circle ends.
    pub(super) trail: RefCell<Vec<(usize, usize)>>,
    pub(super) steps_left: Cell<usize>,
}

impl<'a> Resolver<'a> {
    pub fn after(shelf: &'a ParseCache) -> Self {
        Self {
            shelf,
            overlay: HashMap::new(),
            by_stem: OnceCell::new(),
            focus: ParseFilter::default(),
            files: RefCell::default(),
            searched: Vec::new(),
            documents: RefCell::default(),
            packages: OnceCell::new(),
            imports: RefCell::default(),
            bases: RefCell::default(),
            trail: RefCell::default(),
            steps_left: Cell::new(0),
        }
    }

    /// `empty` are the empty files that came or went, which can make or unmake a package.
    pub fn before(shelf: &'a ParseCache, changed: &[FileChange], empty: &[RepoPath]) -> Self {
        let mut overlay: HashMap<_, _> = changed.iter().map(|it| (it.path.clone(), None)).collect();
        overlay.extend(changed.iter().map(|file| (old_path(file).clone(), file.old.clone())));
        for path in empty {
            let is_gone = shelf.paths.binary_search(path).is_err();
            overlay.insert(path.clone(), is_gone.then(|| Arc::new(Text::new(""))));
        }
        Self { overlay, ..Self::after(shelf) }
    }

    pub fn has(&self, path: &RepoPath) -> bool {
        match self.overlay.get(path) {
            Some(text) => text.is_some(),
            None => self.shelf.paths.binary_search(path).is_ok(),
        }
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        let first = self.shelf.paths.partition_point(|path| path.as_str() < prefix.as_str());
        let listed =
            self.shelf.paths[first..].iter().take_while(|it| it.as_str().starts_with(&prefix));
        listed.chain(self.overlay.keys()).any(|it| it.as_str().starts_with(&prefix) && self.has(it))
    }

    /// The files whose names, up to the first dot, are this one in any case or spelling.
    pub fn with_stem(&self, name: &str) -> &[RepoPath] {
        let by_stem = self.by_stem.get_or_init(|| {
            let listed = self.shelf.paths.iter().filter(|path| !self.overlay.contains_key(path));
            let mut by_stem = HashMap::<_, Vec<_>>::new();
            for path in listed.chain(self.overlay.keys().filter(|path| self.has(path))) {
                by_stem.entry(stem(path.file_name())).or_default().push(path.clone());
            }
            for paths in by_stem.values_mut() {
                paths.sort();
            }
            by_stem
        });
        by_stem.get(&stem(name)).map_or(&[], Vec::as_slice)
    }

    /// A file that cannot be read is one that nothing is known about.
    pub fn texts(&self, paths: &[RepoPath]) -> Vec<Option<Arc<Text>>> {
        let ParseCache { snapshot, runtime, .. } = self.shelf;
        let contents = runtime.block_on(snapshot.read_all(paths)).unwrap_or_default();
        let texts = paths.iter().enumerate().map(|(index, path)| match self.overlay.get(path) {
            Some(text) => text.clone(),
            None => contents.get(index)?.text().cloned(),
        });
        texts.collect()
    }

    pub fn text(&self, path: &RepoPath) -> Option<Arc<Text>> {
        self.has(path).then(|| self.texts(std::slice::from_ref(path)).pop()?)?
    }

    pub fn file(&self, path: &RepoPath) -> Option<Arc<OutlinedFile>> {
        self.files(std::slice::from_ref(path)).pop()
    }

    /// Those of `paths` that exist and are in a known language.
    pub fn files(&self, paths: &[RepoPath]) -> Vec<Arc<OutlinedFile>> {
        let is_new = |path: &&RepoPath| {
            !self.files.borrow().contains_key(path)
                && self.has(path)
                && Language::of(path).is_some()
        };
        let unread: Vec<_> = paths.iter().filter(is_new).cloned().collect();
        if !unread.is_empty() {
            let (outlines, focus) = (&self.shelf.outlines, &self.focus);
            let texts = self.texts(&unread);
            let parsed = unread
                .par_iter()
                .zip(texts)
                .with_max_len(1)
                .map(|(path, text)| outlines.of(path, &text?, focus));
            let parsed: Vec<_> = parsed.collect();
            self.files.borrow_mut().extend(unread.into_iter().zip(parsed));
        }
        let files = self.files.borrow();
        paths.iter().filter_map(|path| files.get(path)?.clone()).collect()
    }

    pub fn focus_on(&mut self, focus: ParseFilter) {
        self.focus = focus;
        self.files.get_mut().clear();
    }

    pub fn set_searched(&mut self, paths: &[RepoPath]) {
        self.searched = self.files(paths);
        self.bases.get_mut().clear();
    }

    pub fn searched(&self) -> &[Arc<OutlinedFile>] {
        &self.searched
    }

    /// The definitions of a name in the searched files and in `also`.
    pub fn definitions(
        &self,
        dialect: &Dialect,
        name: &str,
        also: &[Arc<OutlinedFile>],
    ) -> Vec<Symbol> {
        let is_searched =
            |file: &Arc<OutlinedFile>| self.searched.iter().any(|it| Arc::ptr_eq(it, file));
        let files = self.searched.iter().chain(also.iter().filter(|file| !is_searched(file)));
        let mut symbols: Vec<_> =
            files.filter(|it| it.dialect() == dialect).flat_map(|it| it.named(name)).collect();
        symbols.sort_by(|a, b| (&a.file.path, a.key()).cmp(&(&b.file.path, b.key())));
        symbols.dedup_by_key(|symbol| symbol.key());
        symbols
    }

    /// The files that convention would put a class of this name in.
    pub fn namesakes(&self, dialect: &Dialect, class: &str) -> Vec<Arc<OutlinedFile>> {
        let paths = self.with_stem(class).iter().filter(|_| class.starts_with(char::is_uppercase));
        let paths = paths.filter(|path| Language::of(path).is_some_and(|it| it.dialect == dialect));
        self.files(&paths.take(MOST_NAMESAKES).cloned().collect::<Vec<_>>())
    }
}

pub fn old_path(file: &FileChange) -> &RepoPath {
    file.renamed_from.as_ref().unwrap_or(&file.path)
}

fn stem(name: &str) -> String {
    let letters = name.chars().take_while(|&c| c != '.').filter(|c| !matches!(c, '_' | '-'));
    letters.map(|c| c.to_ascii_lowercase()).collect()
}
