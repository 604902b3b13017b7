//! What the project's tests see of the edits of an agent in the editor.

use support::lsp::Client;
use support::lsp::fixes::{WITHOUT_OVERLAY, fix_line, in_rounds, shell};
use support::project::Run;
use support::scripts::*;

#[test]
fn pytest_does_not_pass_on_what_a_command_wrote_to_an_ignored_file() {
    let test = "import made\n\ndef test_made():\n    assert made.VALUE == 2\n";
    let calls = vec![shell("sed -i s/1/2/ made.py"), edit("cart.py", FAULT, "sum(prices)")];
    let model = in_rounds(vec![calls]);
    let project = reviewed_by(
        &model,
        &[("cart.py", FAULTY), ("test_made.py", test), (".gitignore", "made.py\n")],
    );
    project.write("made.py", "VALUE = 1\n");
    let report = project.run(&["fix", "--error", "too low", "--yes", "--output", "json"]).json(0);
    assert_eq!(report["verification"][0], "test_made.test_made did not pass before either.");
}

/// The package is found only through a `.pth` file that names the user's folder.
#[test]
fn pytest_imports_the_edit_through_an_editable_install() {
    let test = "from cart import total\n\ndef test_two():\n    assert total([1, 2]) == 3\n";
    let model = in_rounds(vec![vec![edit("python/cart.py", FAULT, "sum(prices)")]]);
    let mut project =
        reviewed_by(&model, &[("python/cart.py", FAULTY), ("tests/test_cart.py", test)]);
    let pytest = which::which("pytest").unwrap().canonicalize().unwrap();
    let python = std::fs::read_to_string(pytest).unwrap().lines().next().unwrap()[2..].to_owned();
    let base = project.root.with_file_name("python-user");
    project.set_env("PYTHONUSERBASE", base.to_str().unwrap());
    let site =
        Run::of(project.command("sh").args(["-c", &format!("{python} -m site --user-site")]), "")
            .stdout;
    std::fs::create_dir_all(site.trim()).unwrap();
    std::fs::write(
        format!("{}/cart.pth", site.trim()),
        format!("{}/python\n", project.root.display()),
    )
    .unwrap();
    project.run(&["trust"]);
    let summary = || {
        let mut client = Client::start_rich(&project);
        fix_line(&mut client, "python/cart.py", 1);
        client.decide(false)["summary"].as_str().unwrap().to_owned()
    };
    let expected = "Attempt 1.\npytest: 1 test passed, which is the whole suite.";
    assert_eq!(summary(), expected);

    project.user_settings(&format!("[exec]\n{WITHOUT_OVERLAY}"));
    assert_eq!(summary(), expected);
}
