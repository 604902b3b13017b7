//! The applications under `samples`, as repositories.

use std::path::Path;

use support::project::{Project, Run};

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/tools");

/// A committed shop with customers, orders, lines and tags. It has no database until [`migrate`].
pub fn django() -> Project {
    django_in("")
}

pub fn django_in(folder: &str) -> Project {
    let mut project = sample("django", folder);
    put_on_path(&mut project, "django");
    project.set_env("PYTHONDONTWRITEBYTECODE", "1");
    project
}

/// Creates the Django shop's `db.sqlite3`, which git ignores.
pub fn migrate(project: &Project) {
    output_of(project, "python3", &["manage.py", "migrate"], "");
}

/// A committed shop with customers and orders, whose SQLite database is still empty.
pub fn laravel() -> Project {
    let mut project = sample("laravel", "");
    put_on_path(&mut project, "laravel");
    project.use_php();
    project.write(".env", "APP_ENV=local\n");
    project.write("database/shop.sqlite", "");
    // What Composer would write, for a framework that is on PHP's include path.
    let loader = "<?php\nrequire 'Illuminate/autoload.php';\n\
        spl_autoload_register(function (string $class): void {\n    \
        $file = dirname(__DIR__) . '/' . lcfirst(strtr($class, '\\\\', '/')) . '.php';\n    \
        is_file($file) && require $file;\n});\n";
    project.write("vendor/autoload.php", loader);
    project
}

fn sample(name: &str, folder: &str) -> Project {
    let source =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs/frameworks/samples").join(name);
    let project = Project::with(&[]);
    for entry in ignore::WalkBuilder::new(&source).standard_filters(false).build() {
        let file = entry.unwrap().into_path();
        if file.is_file() {
            let path = Path::new(folder).join(file.strip_prefix(&source).unwrap());
            project.write(path.to_str().unwrap(), std::fs::read(&file).unwrap());
        }
    }
    project.commit("Add the application");
    project
}

#[track_caller]
pub fn output_of(project: &Project, program: &str, arguments: &[&str], input: &str) -> String {
    let run = Run::of(project.command(program).args(arguments), input);
    assert_eq!(run.code, 0, "{run:?}");
    run.stdout
}

fn put_on_path(project: &mut Project, tool: &str) {
    project.set_env("PATH", &format!("{TOOLS}/{tool}/bin:{}", std::env::var("PATH").unwrap()));
}
