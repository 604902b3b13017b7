//! `secondlook install nvim`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use support::project::{Project, Run};
use support::scripts::assert_has;

use super::CHECKOUT;

const PACKAGE: &str = "site/pack/secondlook/start/secondlook";

fn installed(project: &Project) -> PathBuf {
    let run = project.run(&["install", "nvim"]);
    assert_eq!(run.code, 0, "{run:?}");
    project.home.join(".local/share/nvim").join(PACKAGE)
}

/// Makes it look as if an older version had installed this file.
fn pretend_installed(folder: &Path, path: &str, content: &str) {
    fs::write(folder.join(path), content).unwrap();
    let file = folder.join(".installed.json");
    let mut receipt: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
    receipt["content"][path] = json!(hex::encode(Sha256::digest(content)));
    fs::write(file, receipt.to_string()).unwrap();
}

#[test]
fn neovim_loads_the_installed_copy_with_no_configuration() {
    for (data, name) in [("", ""), ("my data", "work/nvim")] {
        let mut project = Project::with(&[]);
        project.write("cart.py", "<<<<<<< ours\n");
        project.put_binary_on_path();
        if !data.is_empty() {
            project.set_env("XDG_DATA_HOME", project.home.join(data).to_str().unwrap());
        }
        project.set_env("NVIM_APPNAME", name);
        installed(&project);

        let wait = "lua vim.wait(120000, function() return #vim.diagnostic.get(0) > 0 end)";
        let tell = "lua io.write(vim.diagnostic.get(0)[1].code, ' ')";
        let help = "lua vim.cmd.help(':Secondlook'); io.write(vim.fn.expand('%:p'))";
        let mut nvim = project.command("nvim");
        nvim.args(["--headless", "-n", "cart.py", "-c", wait, "-c", tell, "-c", help, "-c", "qa!"]);
        let run = Run::of(&mut nvim, "");
        let help_file = format!("{name}/{PACKAGE}/doc/secondlook.txt");
        assert_has(&format!("{run:?}"), &["check/conflict", data, &help_file]);
    }
}

#[test]
fn the_help_tags_are_those_that_neovim_makes() {
    let project = Project::without_git();
    let doc = Path::new(CHECKOUT).join("editors/nvim/doc");
    fs::copy(doc.join("secondlook.txt"), project.root.join("secondlook.txt")).unwrap();
    Run::of(project.command("nvim").args(["--clean", "-es", "-c", "helptags .", "-c", "q"]), "");
    let committed = fs::read_to_string(doc.join("tags")).unwrap();
    assert_eq!(committed, project.read("tags"), "run :helptags editors/nvim/doc");
}

#[test]
fn an_update_replaces_and_removes_only_what_was_installed() {
    let project = Project::without_git();
    let folder = installed(&project);
    let current = fs::read(folder.join("lsp/secondlook.lua")).unwrap();
    pretend_installed(&folder, "lsp/secondlook.lua", "return {}");
    pretend_installed(&folder, "plugin/old.lua", "-- old");
    pretend_installed(&folder, "plugin/edited.lua", "-- old");
    fs::write(folder.join("plugin/edited.lua"), "-- mine").unwrap();
    fs::write(folder.join("plugin/mine.lua"), "-- mine").unwrap();

    installed(&project);
    assert_eq!(fs::read(folder.join("lsp/secondlook.lua")).unwrap(), current);
    let left = ["old", "edited", "mine"].map(|it| folder.join(format!("plugin/{it}.lua")).exists());
    assert_eq!(left, [false, true, true]);
}

#[test]
fn an_edited_file_stops_the_whole_update() {
    let project = Project::without_git();
    let folder = installed(&project);
    pretend_installed(&folder, "doc/tags", "old");
    fs::write(folder.join("plugin/secondlook.lua"), "-- mine").unwrap();

    let run = project.run(&["install", "nvim"]);
    assert_eq!(run.code, 2);
    assert_has(&run.stderr, &["plugin/secondlook.lua is not as secondlook installed it"]);
    let read = |path| fs::read_to_string(folder.join(path)).unwrap();
    assert_eq!([read("doc/tags"), read("plugin/secondlook.lua")], ["old", "-- mine"]);
}

#[test]
#[cfg(unix)]
fn a_link_to_a_checkout_is_not_written_through() {
    let project = Project::without_git();
    let folder = project.home.join(".local/share/nvim").join(PACKAGE);
    fs::create_dir_all(folder.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(&project.root, folder).unwrap();

    assert_has(&project.run(&["install", "nvim"]).stderr, &["start/secondlook is a link"]);
    assert_eq!(fs::read_dir(&project.root).unwrap().count(), 0);
}

#[test]
fn an_application_name_cannot_lead_out_of_the_data_folder() {
    let mut project = Project::without_git();
    project.set_env("NVIM_APPNAME", "../elsewhere");
    assert_has(&project.run(&["install", "nvim"]).stderr, &["NVIM_APPNAME must be"]);
    assert!(!project.home.join(".local").exists());
}
