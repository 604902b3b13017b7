//! Which Python projects a change can break, and which files mypy is given in them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::targets::AnalyzerTarget;
use crate::detect::markers::{self, Manifests, Markers, folders_above, joined};
use base::path::{Globs, RepoPath, join};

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
    /// The patterns of `files`, with commas between them.
    files: Option<String>,
    exclude: Vec<Regex>,
}

/// The target and its dependants, each with what mypy is to be given.
pub fn mypy_projects(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let projects = with_importers(manifests, MYPY, target);
    projects.iter().flat_map(|project| mypy_files(manifests, project)).collect()
}

/// The target and its dependants.
pub fn pyright_projects(manifests: &Manifests, target: AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let text = manifests.get(&target.config).map_or("", |text| text.as_str());
    let settings: Option<Value> = if target.config.extension() == "toml" {
        let whole = text.parse::<toml::Table>().ok();
        whole.and_then(|whole| serde_json::to_value(whole.get("tool")?.get("pyright")?).ok())
    } else {
        jsonc_parser::parse_to_serde_value(text, &jsonc_parser::ParseOptions::default()).ok()
    };
    let list = |key: &str| -> Vec<&str> {
        let items = settings.as_ref().and_then(|settings| settings[key].as_array());
        items.into_iter().flatten().filter_map(Value::as_str).collect()
    };
    let mut unread = matching(&target, &[list("exclude"), list("ignore")].concat(), true);
    if !list("include").is_empty() {
        unread.extend(matching(&target, &list("include"), false));
    }
    with_importers(manifests, PYRIGHT, AnalyzerTarget { unread, ..target })
}

/// The target's changed files that its configuration's `patterns` take in, or those that they do not.
fn matching(target: &AnalyzerTarget, patterns: &[&str], is_taken_in: bool) -> BTreeSet<RepoPath> {
    let paths = patterns.iter().filter_map(|pattern| join(target.folder.as_str(), pattern.trim()));
    let globs =
        Globs::new(paths.map(|path| format!("/{path}{}", if path.is_empty() { "**" } else { "" })));
    let globs = globs.unwrap_or_default();
    target
        .files
        .iter()
        .filter(|file| globs.matches(file.as_str()) == is_taken_in)
        .cloned()
        .collect()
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
    for file in manifests.keys().filter(|file| is_python(file) && !target.is_alone) {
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
fn mypy_files(manifests: &Manifests, target: &AnalyzerTarget) -> Vec<AnalyzerTarget> {
    let text = manifests.get(&target.config).map_or("", |text| text.as_str());
    let options = FileOptions::of(&target.config, text);
    let is_wanted = |file: &&RepoPath| {
        let inner = file.below(&target.folder);
        is_python(file)
            && inner
                .is_some_and(|inner| !options.exclude.iter().any(|pattern| pattern.is_match(inner)))
    };
    let mut unread: BTreeSet<_> =
        target.files.iter().filter(|file| !is_wanted(file)).cloned().collect();
    if let Some(files) = &options.files {
        let patterns = files.split(',').filter(|pattern| !pattern.trim().is_empty());
        unread.extend(matching(target, &patterns.collect::<Vec<_>>(), false));
    }
    let whole = AnalyzerTarget { is_whole: true, unread, ..target.clone() };
    if options.names_files {
        return vec![whole];
    }

    let changed: BTreeSet<_> =
        target.files.iter().filter(is_wanted).map(|file| top_level(manifests, file)).collect();
    let mut imports = BTreeMap::<RepoPath, BTreeSet<String>>::new();
    // Where every file counts as changed, only the kind of command is of interest.
    for (file, text) in manifests.iter().filter(|(file, _)| is_wanted(file) && !target.is_alone) {
        imports.entry(top_level(manifests, file)).or_default().extend(imported_by(text.as_str()));
    }
    let mut groups = groups_without_namesakes(to_be_given(&changed, &imports), &changed);
    if target.is_alone {
        groups.truncate(1);
    }
    let groups = groups.into_iter().enumerate();
    groups.map(|(part, arguments)| AnalyzerTarget { part, arguments, ..whole.clone() }).collect()
}

/// The `changed` packages and scripts, and then those that import them, directly or not.
fn to_be_given(
    changed: &BTreeSet<RepoPath>,
    imports: &BTreeMap<RepoPath, BTreeSet<String>>,
) -> Vec<RepoPath> {
    let mut importers = BTreeMap::<&str, Vec<&RepoPath>>::new();
    for (path, modules) in imports {
        for name in modules.iter().flat_map(|module| module.split('.')) {
            importers.entry(name).or_default().push(path);
        }
    }
    let mut chosen = Vec::from_iter(changed);
    let mut seen = BTreeSet::from_iter(changed);
    let mut next = 0;
    while let Some(path) = chosen.get(next) {
        let found = importers.remove(module_name(path)).into_iter().flatten();
        chosen.extend(found.filter(|path| seen.insert(*path)));
        next += 1;
    }

    // mypy follows an import into a folder with no `__init__.py`, and must not also meet that file
    // under its bare name.
    let modules = chosen.iter().filter_map(|path| imports.get(*path)).flatten();
    let steps: BTreeSet<_> =
        modules.flat_map(|module| module.split('.').zip(module.split('.').skip(1))).collect();
    let is_followed = |path: &&RepoPath| {
        path.folders().next().is_some_and(|parent| steps.contains(&(parent, module_name(path))))
    };
    let (followed, mut given): (Vec<_>, Vec<_>) = chosen.iter().copied().partition(is_followed);
    if given.is_empty() {
        given.extend(followed.first());
    }
    given.into_iter().cloned().collect()
}

/// Splits the paths so that no group has two modules of one name. Each group also gets the
/// `changed` ones that it has room for, so that its imports lead there.
fn groups_without_namesakes(
    paths: Vec<RepoPath>,
    changed: &BTreeSet<RepoPath>,
) -> Vec<Vec<RepoPath>> {
    let mut namesakes = BTreeMap::<String, Vec<RepoPath>>::new();
    for path in paths {
        namesakes.entry(module_name(&path).to_owned()).or_default().push(path);
    }
    let group = |index: usize| {
        let members = namesakes.values().filter_map(|paths| {
            paths.get(index).or(paths.first().filter(|first| changed.contains(first)))
        });
        members.cloned().collect()
    };
    (0..namesakes.values().map(Vec::len).max().unwrap_or_default()).map(group).collect()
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
        let files = table.get("files").map(|files| {
            let items = files.as_array().map_or(std::slice::from_ref(files), Vec::as_slice);
            items.iter().filter_map(toml::Value::as_str).collect::<Vec<_>>().join(",")
        });
        Self {
            files,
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
                *value += &format!("\n{line}");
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
