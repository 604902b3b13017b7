//! Real Helix in a terminal, with the configuration from the manual.

use support::model::{Answer, ModelServer};
use support::project::Project;
use support::screen::Screen;
use support::scripts::{FAULT, FAULTY, SOUND, edit, faulty_cart, is_finder, spot};

const MANUAL: &str = include_str!("../../docs/editors.md");
const REVIEW: &str = "Review the changes on this branch";

fn set_up(project: &mut Project) {
    let section = MANUAL.split("\n## Helix\n").nth(1).unwrap();
    let languages = section.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let folder = project.home.join(".config/helix");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("languages.toml"), languages).unwrap();
    project.put_binary_on_path();
}

/// Opens a file in which the checks find a `breakpoint()`, whose mark shows that the server is up.
fn open<'a>(project: &'a Project, file: &str) -> Screen<'a> {
    let screen = Screen::start(project, &["hx", file]);
    screen.wait_for(&["● 1"]);
    screen
}

/// Picks a code action from a menu that starts with `first`.
fn pick(screen: &Screen<'_>, first: &str, title: &str) {
    screen.type_in(" a");
    let menu = screen.wait_for(&[first, title]);
    let row = |words| menu.lines().position(|line| line.contains(words)).unwrap();
    screen.type_in(&format!("{}\n", "\t".repeat(row(title) - row(first))));
}

#[test]
fn from_review_to_a_fix() {
    let model = ModelServer::chat(|seen| match seen.turn {
        _ if is_finder(seen) => spot(seen),
        0 => Answer::calls(vec![edit("cart.py", FAULT, "sum(prices)")]),
        _ => Answer::text("Counted the first price."),
    });
    let mut project = faulty_cart(&model);
    project.write("cart.py", format!("{FAULTY}breakpoint()\n"));
    set_up(&mut project);
    let screen = open(&project, "cart.py");

    pick(&screen, REVIEW, REVIEW);
    screen.wait_for(&["●   2", "Needs changes"]);
    assert!(model.requests()[0].prompt.contains("security"), "the settings were not passed on");
    screen.type_in("]d");
    screen.wait_for(&["Every total is too low."]);
    pick(&screen, "Apply suggested fix", "Fix this");
    screen.wait_for(&["cart.py [+]", "changed cart.py"]);
    screen.wait_until_gone("●   2");
    screen.type_in(":write\n");
    screen.wait_for(&["written"]);
    assert_eq!(project.read("cart.py"), format!("{SOUND}breakpoint()\n"));
}

#[test]
fn tests_of_an_untrusted_project_are_refused_with_advice() {
    let mut project = Project::with(&[("pytest.ini", "")]);
    project.write("test_cart.py", "open('ran', 'w')\ndef test_total():\n    breakpoint()\n");
    set_up(&mut project);
    let screen = open(&project, "test_cart.py");

    pick(&screen, REVIEW, "Run this file's tests");
    screen.wait_for(&["`secondlook trust`"]);
    assert!(!project.root.join("ran").exists());
}
