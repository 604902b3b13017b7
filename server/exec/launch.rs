//! Prepares one command's folder, variables, sandbox and limits, and starts it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use tokio::task::spawn_blocking;

use crate::helper::WATCH;
use crate::helper::messages::{GuardedFiles, Launch, ProcessPlan};
use crate::restrictions::Restrictions;
use crate::runner::CommandRunner;
use crate::running_command::{CommandResources, RunningCommand};
use crate::sandbox::{CodeLocation, SandboxInputs, SandboxLevel, SpecialPaths, helper_command};
use crate::task::Task;
use crate::write_back::WriteBack;
use crate::{draft_view, python_imports, resources};
use base::process::PrivateFolder;

/// What differs between the commands of one runner, besides their tasks.
pub struct LaunchOptions {
    /// Whether it may use the machine's network.
    pub has_network: bool,
    /// Whether it gets a terminal in place of pipes.
    pub has_terminal: bool,
    /// How many unread bytes of each stream are kept.
    pub kept_bytes: usize,
}

/// Starts the task. This is the only way in which the repository's code is run.
pub async fn start(
    runner: &CommandRunner,
    task: &Task,
    location: CodeLocation<'_>,
    options: LaunchOptions,
) -> Result<RunningCommand> {
    let LaunchOptions { has_network, has_terminal, kept_bytes } = options;
    let CommandRunner { sandbox, workspace, environment, .. } = runner;
    let root = &*workspace.repository.root;
    let special_paths = Arc::new(sandbox.special_paths(workspace).await?);
    let write_back = match location {
        CodeLocation::Disk => prepare_write_back(runner, &special_paths).await?,
        _ => None,
    };
    let whole_copy = write_back.as_ref().filter(|write_back| write_back.is_whole());
    let held = write_back.as_ref().filter(|_| whole_copy.is_none()).map(WriteBack::folder);
    let code = whole_copy.map_or(runner.root_in(location), WriteBack::folder).to_owned();

    let mut folder = task.folder.under(&code);
    let mut env = environment.variables.clone();
    let mut words = task.words.clone();
    let mut writable = vec![code.clone()];
    writable
        .extend(environment.writable().into_iter().chain(location.output()).map(Path::to_owned));
    // From a cold cache, Go builds its standard library first.
    env.extend(
        location.output().map(|output| ("GOCACHE".into(), output.join("go").display().to_string())),
    );
    let tmp = PrivateFolder::new()?;
    if let Some(copy) = whole_copy {
        writable.extend(copy.linked.clone());
        env.extend(ignoring(&copy.linked, root, &environment.cache)?);
        words = words.iter().map(|word| relocated(word, root, &code)).collect();
    } else if let CodeLocation::Copy { output, .. } = location {
        env.extend(draft_view::variables_for_copy(output));
        if task.is_typed {
            words = words.iter().map(|word| relocated(word, root, &code)).collect();
        // Composer's programs load the project from where they are.
        } else if !sandbox.level.is_enforced() || words[0].contains("/vendor/bin/") {
            words[0] = relocated(&words[0], root, &code);
        }
    }
    env.extend(task.env.clone());
    if code != root {
        python_imports::redirect(&mut env, &environment.cache, root, &code, &folder)?;
    }
    put_first_on_path(&mut env, task.program_folders.iter().map(|folder| folder.under(&code)));
    let mut folders = vec![];
    if let Some(package_env) = &task.package_env {
        let prepared = package_env.lay_out(root, &words, &mut folder, &mut env).await?;
        words = prepared.words;
        writable.extend(prepared.writable);
        folders.push(prepared.home);
    }

    let inputs = SandboxInputs {
        root,
        location,
        special_paths: &special_paths,
        tmp: tmp.path(),
        held,
        has_network,
    };
    let (confinement, mounts) = sandbox.confine(&writable, &inputs);
    let mut measured = writable;
    // `dangerous` gives commands the user's home folder, which is too much to measure.
    measured.retain(|folder| Some(folder) != std::env::home_dir().as_ref());
    measured.extend(mounts.is_some().then(|| "/tmp".into()));
    let limits = resources::limits_for(&workspace.limits, measured);
    let guard = held.map(|_| GuardedFiles {
        root: root.to_owned(),
        worktrees: workspace.repository.common_dir.join("worktrees"),
        patterns: sandbox.rules.guarded_patterns.clone(),
        known: special_paths.known.clone(),
    });
    let watcher = helper_command(WATCH, mounts.is_some())?;
    let plan = ProcessPlan { folder, env, has_terminal, confinement, resources: limits };
    let hidden = special_paths.hidden.iter().cloned().collect();
    folders.push(tmp);
    let resources = CommandResources {
        renamed_root: whole_copy.map(|_| root.to_owned()),
        code,
        restrictions: Restrictions::new(&sandbox.level, has_network, root, hidden),
        write_back,
        unsettled: Arc::clone(&runner.unsettled),
        folders,
        kept_bytes,
    };
    RunningCommand::start(watcher, task, Launch { words, plan, mounts, guard }, resources)
}

/// A folder whose name holds the separator cannot be on PATH, and then nothing is added.
fn put_first_on_path(env: &mut BTreeMap<String, String>, folders: impl Iterator<Item = PathBuf>) {
    let inherited = env.get("PATH").into_iter().flat_map(std::env::split_paths);
    if let Ok(path) = std::env::join_paths(folders.chain(inherited))
        && !path.is_empty()
    {
        env.insert("PATH".to_owned(), path.to_string_lossy().into_owned());
    }
}

async fn prepare_write_back(
    runner: &CommandRunner,
    special_paths: &Arc<SpecialPaths>,
) -> Result<Option<WriteBack>> {
    let repository = runner.workspace.repository.clone();
    let rules = runner.sandbox.rules.clone();
    let special_paths = Arc::clone(special_paths);
    let prepared = match runner.sandbox.level {
        SandboxLevel::Unconfined { .. } => return Ok(None),
        SandboxLevel::Namespaces { .. } => {
            spawn_blocking(move || WriteBack::of_guarded(&repository, &rules, &special_paths))
        }
        SandboxLevel::Landlock { .. } => {
            let ignored = repository.ignored_paths().await?.into_iter().collect();
            spawn_blocking(move || {
                WriteBack::of_everything(&repository, &rules, &special_paths, &ignored)
            })
        }
    };
    prepared.await?.map(Some)
}

/// The variables that have git ignore the links in a copy, which a pattern such as `build/` misses.
fn ignoring(linked: &[PathBuf], root: &Path, cache: &Path) -> Result<BTreeMap<String, String>> {
    let paths = linked.iter().filter_map(|folder| folder.strip_prefix(root).ok());
    let patterns: Vec<_> = paths.map(|path| format!("/{}\n", path.display())).collect();
    // A new name, since a command could have left a link under a known one.
    let (mut file, path) = tempfile::NamedTempFile::new_in(cache)?.keep()?;
    std::io::Write::write_all(&mut file, patterns.concat().as_bytes())?;
    let variables = [
        ("GIT_CONFIG_COUNT", "1"),
        ("GIT_CONFIG_KEY_0", "core.excludesFile"),
        ("GIT_CONFIG_VALUE_0", &path.to_string_lossy()),
    ];
    Ok(variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into())
}

/// The text with each mention of the folder `from` replaced by `to`.
pub fn relocated(text: &str, from: &Path, to: &Path) -> String {
    let from = from.to_string_lossy();
    let is_part_of_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let mut parts = text.split(&*from);
    let mut result = parts.next().unwrap_or_default().to_owned();
    for rest in parts {
        let is_other_path = result.ends_with(is_part_of_name) || rest.starts_with(is_part_of_name);
        result += &if is_other_path { from.clone() } else { to.to_string_lossy() };
        result += rest;
    }
    result
}
