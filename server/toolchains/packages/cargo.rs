//! What Cargo is given. It starts outside the repository, whose settings have many ways to name a
//! program, and is told only what those say of registries and of the toolchain's version.

use std::path::PathBuf;

use anyhow::Result;
use toml::{Table, Value};

use super::discovery::upwards;
use super::{Project, file_in, settings};
use base::secrets;
use exec::{CommandRunner, PackageManagerEnv};
use repo::Snapshot;

/// The Cargo home folder in which other commands look for crates.
pub fn home(runner: &CommandRunner) -> PathBuf {
    let environment = &runner.environment;
    environment
        .variable("CARGO_HOME")
        .map_or_else(|| environment.home.join(".cargo"), PathBuf::from)
}

/// Adds to `manager_env` the writable caches, registries, logins and toolchain that Cargo gets.
pub async fn configure_env(
    snapshot: &Snapshot,
    runner: &CommandRunner,
    project: &Project,
    manager_env: &mut PackageManagerEnv,
) -> Result<()> {
    let home = home(runner);
    for store in ["registry", "git"] {
        // Cargo says so itself if it needs one that cannot be made.
        drop(std::fs::create_dir_all(home.join(store)));
    }
    let shared = ["registry", "git", ".package-cache", ".package-cache-mutate"];
    manager_env.writable =
        shared.iter().map(|name| home.join(name)).filter(|path| !path.is_symlink()).collect();
    manager_env.starts_at_home = true;
    manager_env.variables.insert("CARGO_HOME".into(), home.display().to_string());

    let mut registries = Table::new();
    let mut sources = Table::new();
    for folder in upwards(&project.folder).iter().rev() {
        let read = async |name: &str| {
            let content = snapshot.read(&file_in(folder, name)).await?;
            anyhow::Ok(content.text().map(|text| text.as_str().to_owned()).unwrap_or_default())
        };
        for name in [".cargo/config.toml", ".cargo/config"] {
            let config = read(name).await?.parse().unwrap_or_default();
            registries.extend(filtered_tables(&config, "registries", &["index"]));
            sources.extend(filtered_tables(&config, "source", &["registry", "replace-with"]));
        }
        for name in ["rust-toolchain.toml", "rust-toolchain"] {
            let named = channel(&read(name).await?);
            manager_env
                .variables
                .extend(named.map(|toolchain| ("RUSTUP_TOOLCHAIN".to_owned(), toolchain)));
        }
    }
    // A source that is a folder has been left out, so nothing may be replaced with it.
    let known: Vec<_> = sources.keys().chain(registries.keys()).cloned().collect();
    sources.retain(|_, source| {
        let replacement = source.get("replace-with").and_then(Value::as_str);
        replacement.is_none_or(|name| known.iter().any(|other| other == name))
    });
    // A token is filed under a registry's name, so it goes only where the user gave the address.
    let logins = settings::read_own(&home.join("credentials.toml"));
    for (name, login) in filtered_tables(
        &logins.unwrap_or_default().parse().unwrap_or_default(),
        "registries",
        &["token"],
    ) {
        login.get("token").and_then(Value::as_str).into_iter().for_each(secrets::remember);
        registries.entry(name).or_insert(login);
    }
    let tables = [("registries", registries), ("source", sources)];
    let config = Table::from_iter(tables.map(|(name, table)| (name.to_owned(), table.into())));
    manager_env.files.insert(".cargo/config.toml".into(), config.to_string());
    Ok(())
}

/// The tables under `name` that have any of `keys`, with only those.
fn filtered_tables(config: &Table, name: &str, keys: &[&str]) -> Table {
    let tables = config.get(name).and_then(Value::as_table).into_iter().flatten();
    let kept = tables.filter_map(|(name, table)| {
        let mut table = table.as_table()?.clone();
        table.retain(|key, _| keys.contains(&key));
        (!table.is_empty()).then(|| (name.clone(), table.into()))
    });
    kept.collect()
}

/// The toolchain that a `rust-toolchain` file names. A path is never accepted.
fn channel(file: &str) -> Option<String> {
    let name = match file.parse::<Table>() {
        Ok(table) => table.get("toolchain")?.get("channel")?.as_str()?.to_owned(),
        Err(_) => file.trim().to_owned(),
    };
    let is_plain = name
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || "._-".contains(character));
    (is_plain && name.starts_with(char::is_alphanumeric)).then_some(name)
}
