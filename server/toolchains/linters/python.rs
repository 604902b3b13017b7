//! Which Python projects a change can break, and which files mypy is given in them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::targets::AnalyzerTarget;
use crate::detect::markers::{self, Manifests, Markers, folders_above, joined};
use base::path::RepoPath;

/// The files that mypy reads its configuration from, in its order.
pub const MYPY: Markers = &[
    ("mypy.ini", ""),
    (".mypy.ini", ""),
    ("pyproject.toml", "[tool.mypy"),
    ("setup.cfg", "[mypy"),
];
/// The files that pyright reads its configuration from, in its order.
pub const PYRIGHT: Markers = &[("pyrightconfig.json", ""), ("pyproject.toml", "[tool.pyright")];

/// An import statement, with the names in brackets that continue it.
static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^\s*(?:from\s+([\w.]+)\s+)?import\s+(\([^)]*|[^#\r\n]*)").expect("it is valid")
});

/// The options of mypy that choose its files.
#[derive(Default)]
struct FileOptions {
    /// Whether `files`, `modules` or `packages` is set.
    names_files: bool,
    exclude: Vec<Regex>,
}

/// The target and its dependants, each with what mypy is to be given.
pub fn mypy_projects(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let projects = with_importers(manifests, MYPY, target);
    projects.into_iter().flat_map(|project| mypy_files(manifests, project)).collect()
}

/// The target and its dependants.
pub fn pyright_projects(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    with_importers(manifests, PYRIGHT, target)
}

/// The target, and the other projects that import a changed package, directly or not. They are told
/// where it is, since an editable install leads to the user's folder and not to the copy.
fn with_importers(
    manifests: &Manifests,
    markers: Markers,
    target: AnalyzerTarget,
) -> Vec<AnalyzerTarget> {
    let mut configs = BTreeMap::new();
    let mut others = BTreeMap::<RepoPath, Vec<&RepoPath>>::new();
    for file in manifests.keys().filter(|file| is_python(file)) {
        let config =
            configs.entry(file.parent().unwrap_or_default()).or_insert_with_key(|folder| {
                markers::nearest(markers, folder, |path| manifests.get(path).cloned())
            });
        if let Some(config) = config.as_ref().filter(|config| **config != target.config) {
            others.entry(config.clone()).or_default().push(file);
        }
    }
    let packages_of = |files: &[RepoPath]| -> Vec<RepoPath> {
        files.iter().map(|file| top_level(manifests, file)).filter(|top| !is_python(top)).collect()
    };
    let mut packages = BTreeSet::from_iter(packages_of(&target.files));
    let mut targets = vec![target];
    loop {
        let found = others.iter().find_map(|(config, files)| {
            // Every project may have a package such as `tests` of its own.
            let own: BTreeSet<_> = files.iter().map(|file| top_level(manifests, file)).collect();
            let mut names: BTreeSet<_> = packages.iter().map(module_name).collect();
            names.retain(|name| !own.iter().any(|top| module_name(top) == *name));
            let is_importer = |file: &&&RepoPath| {
                let code = manifests[**file].as_str();
                names.iter().any(|name| code.contains(name))
                    && imported_by(code)
                        .iter()
                        .any(|module| names.contains(module.split('.').next().unwrap_or_default()))
            };
            let importers: Vec<_> =
                files.iter().filter(is_importer).map(|file| (*file).clone()).collect();
            (!importers.is_empty()).then(|| (config.clone(), importers))
        });
        let Some((config, files)) = found else { return targets };
        others.remove(&config);
        let imports = packages.iter().filter_map(RepoPath::parent).collect();
        packages.extend(packages_of(&files));
        targets.push(AnalyzerTarget {
            files,
            imports,
            is_dependant: true,
            ..AnalyzerTarget::of(config)
        });
    }
}

/// Gives mypy the packages and scripts that changed, and those that import them, unless its
/// configuration names its files. The whole folder would often hold two modules of one name, such
/// as `conftest`, at which mypy stops.
fn mypy_files(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let target = AnalyzerTarget { is_whole: true, ..target };
    let options = FileOptions::of(
        &target.config,
        manifests.get(&target.config).map_or("", |text| text.as_str()),
    );
    if options.names_files {
        return vec![target];
    }
    let is_wanted = |file: &&RepoPath| {
        let inner = file.below(&target.folder);
        is_python(file)
            && inner
                .is_some_and(|inner| !options.exclude.iter().any(|pattern| pattern.is_match(inner)))
    };
    let mut imports = BTreeMap::<RepoPath, BTreeSet<String>>::new();
    for (file, text) in manifests.iter().filter(|(file, _)| is_wanted(file)) {
        imports.entry(top_level(manifests, file)).or_default().extend(imported_by(text.as_str()));
    }

    let mut chosen: Vec<_> =
        target.files.iter().filter(is_wanted).map(|file| top_level(manifests, file)).collect();
    chosen.sort();
    chosen.dedup();
    let mut next = 0;
    while let Some(name) = chosen.get(next).map(|path| module_name(path).to_owned()) {
        let importers = imports.iter().filter(|(path, modules)| {
            !chosen.contains(path)
                && modules.iter().any(|module| module.split('.').any(|part| part == name))
        });
        chosen.extend(importers.map(|(path, _)| path.clone()).collect::<Vec<_>>());
        next += 1;
    }

    // mypy follows an import into a folder with no `__init__.py`, and must not also meet that file
    // under its bare name.
    let imported: BTreeSet<_> =
        chosen.iter().filter_map(|path| imports.get(path)).flatten().collect();
    let is_followed = |path: &RepoPath| {
        let Some(parent) = path.folders().next() else { return false };
        let dotted = format!(".{parent}.{}.", module_name(path));
        imported.iter().any(|module| format!(".{module}.").contains(&dotted))
    };
    let (followed, mut given): (Vec<_>, Vec<_>) = chosen.iter().cloned().partition(is_followed);
    if given.is_empty() {
        given.extend(followed.into_iter().next());
    }
    let mut names = BTreeSet::new();
    let (given, left_out): (Vec<_>, Vec<_>) =
        given.into_iter().partition(|path| names.insert(module_name(path).to_owned()));
    // Changed files that share a name each get a run.
    let is_changed = |path: &RepoPath| target.files.iter().any(|file| file.below(path).is_some());
    let groups =
        [given].into_iter().chain(left_out.into_iter().filter(is_changed).map(|path| vec![path]));
    let groups = groups.filter(|group| !group.is_empty());
    groups.map(|arguments| AnalyzerTarget { arguments, ..target.clone() }).collect()
}

impl FileOptions {
    fn of(config: &RepoPath, text: &str) -> Self {
        let table = if config.extension() == "toml" {
            let whole = text.parse::<toml::Table>().ok();
            whole.and_then(|whole| whole.get("tool")?.get("mypy")?.as_table().cloned())
        } else {
            Some(ini_section(text))
        };
        let table = table.unwrap_or_default();
        let patterns = match table.get("exclude") {
            Some(toml::Value::Array(list)) => list.iter().collect(),
            one => Vec::from_iter(one),
        };
        Self {
            names_files: ["files", "modules", "packages"]
                .iter()
                .any(|key| table.contains_key(*key)),
            exclude: patterns
                .into_iter()
                .filter_map(|pattern| Regex::new(pattern.as_str()?.trim()).ok())
                .collect(),
        }
    }
}

/// The keys of the `[mypy]` section, whose values may go on in indented lines.
fn ini_section(text: &str) -> toml::Table {
    let lines = text.lines().skip_while(|line| !line.starts_with("[mypy]")).skip(1);
    let mut entries: Vec<(String, String)> = Vec::new();
    for line in
        lines.take_while(|line| !line.starts_with('[')).filter(|line| !line.starts_with(['#', ';']))
    {
        match (entries.last_mut(), line.split_once(['=', ':'])) {
            (Some((_, value)), _) if line.starts_with([' ', '\t']) => {
                *value += &format!("\n{line}")
            }
            (_, Some((key, value))) => entries.push((key.trim().to_lowercase(), value.to_owned())),
            _ => {}
        }
    }
    entries.into_iter().map(|(key, value)| (key, value.into())).collect()
}

/// The outermost package that holds a file, or the file itself.
fn top_level(manifests: &Manifests, file: &RepoPath) -> RepoPath {
    let is_package = |folder: &RepoPath| {
        let is_name = !folder.as_str().is_empty() && !folder.file_name().contains(['-', '.', ' ']);
        let mut markers =
            ["__init__.py", "__init__.pyi"].into_iter().filter_map(|name| joined(folder, name));
        is_name && markers.any(|marker| manifests.contains_key(&marker))
    };
    folders_above(file).take_while(is_package).last().unwrap_or_else(|| file.clone())
}

fn is_python(file: &RepoPath) -> bool {
    ["py", "pyi"].contains(&file.extension().as_str())
}

fn module_name(path: &RepoPath) -> &str {
    path.file_name().split('.').next().unwrap_or_default()
}

/// The dotted names that a file imports. `from a import b` gives `a.b`.
fn imported_by(code: &str) -> Vec<String> {
    let mut modules = Vec::new();
    for statement in IMPORT.captures_iter(code) {
        let from = statement.get(1).map_or(String::new(), |from| format!("{}.", from.as_str()));
        let names = statement[2]
            .trim_start_matches('(')
            .split(',')
            .filter_map(|name| name.split_whitespace().next());
        modules.extend(names.map(|name| format!("{from}{name}")));
    }
    modules
}
