//! The real package managers, against a registry that the tests serve.

#![cfg(target_os = "linux")]

mod audit;
mod guards;
mod registry;
mod scripts;
mod upgrade;

use serde_json::{Value, json};
use support::mcp::Mcp;
use support::project::{Project, Run};

use self::registry::Registry;

const TOOL: &str = "run_package_manager";
/// What an install script leaves in the project.
const MARK: &str = "mark";

/// A committed project of this manager that requires each package at 1.0.0, for a user whose own
/// settings name the registry.
fn project(registry: &Registry, manager: &str, packages: &[&str]) -> Project {
    let each = |form: &str, joint: &str| {
        packages.iter().map(|it| form.replace("NAME", it)).collect::<Vec<_>>().join(joint)
    };
    let (file, manifest) = match manager {
        "npm" | "pnpm" => {
            let all = each(r#""NAME": "^1.0.0""#, ", ");
            (
                "package.json",
                format!("{{\"name\": \"app\", \"jest\": {{}}, \"dependencies\": {{{all}}}}}\n"),
            )
        }
        "composer" => (
            "composer.json",
            format!("{{\"require\": {{{}}}}}\n", each(r#""acme/NAME": "^1.0.0""#, ", ")),
        ),
        "cargo" => {
            let all = each("NAME = \"1.0.0\"\n", "");
            (
                "Cargo.toml",
                format!("[package]\nname = \"app\"\nedition = \"2021\"\n\n[dependencies]\n{all}"),
            )
        }
        "uv" => {
            let all = each("\"NAME>=1.0.0,<2\"", ", ");
            let head = "[project]\nname = \"app\"\nversion = \"1\"\nrequires-python = \">=3.8\"";
            ("pyproject.toml", format!("{head}\ndependencies = [{all}]\n\n[tool.uv]\n"))
        }
        _ => ("requirements.txt", each("NAME==1.0.0\n", "")),
    };
    let mut project = Project::with(&[(file, &manifest), (".gitignore", "target\n__pycache__\n")]);
    match manager {
        "pnpm" => project.write("pnpm-workspace.yaml", "onlyBuiltDependencies: [marker]\n"),
        "cargo" => project.write("src/lib.rs", ""),
        _ => {}
    }
    project.commit("Set up");
    project.use_rust();
    project.use_php();
    registry.configure(&project);
    project
}

fn name(manager: &str, package: &str) -> String {
    format!("{}{package}", if manager == "composer" { "acme/" } else { "" })
}

/// A client whose package managers have the network.
fn trusted(project: &Project) -> Mcp {
    Mcp::asking(project, &["--permission-mode=trusted"])
}

fn install(project: &Project) -> Mcp {
    let mut mcp = trusted(project);
    mcp.ok(TOOL, json!({"action": "install"}));
    mcp
}

fn upgrade(project: &Project, arguments: &[&str]) -> Run {
    project.run(&[&["upgrade", "--output=json"], arguments].concat())
}

fn fields(object: &Value, names: &[&str]) -> Value {
    names.iter().map(|name| object[name].clone()).collect()
}

/// One test for each manager, named for the manager and then for `$check`.
macro_rules! for_managers {
    ($check:ident: $($test:ident)*) => {
        $(#[test]
        fn $test() {
            $check(stringify!($test).split('_').next().unwrap());
        })*
    };
}
use for_managers;
