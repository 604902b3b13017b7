//! The commands that ask questions, in a real terminal.

#![cfg(unix)]

use support::model::{Answer, ModelServer};
use support::project::{Project, binary};
use support::screen::Screen;
use support::scripts::*;

fn start<'a>(project: &'a Project, arguments: &str) -> Screen<'a> {
    let line = format!("'{}' {arguments}; echo \"exit $?\"; read -r line", binary());
    Screen::start(project, &["sh", "-c", &line])
}

/// Waits until the last line of the screen is a prompt with these words, below `heading`.
fn answer(screen: &Screen<'_>, heading: &str, prompt: &str, keys: &str) -> String {
    let text = screen.wait_until(&format!("{prompt} below {heading}"), |text| {
        text.contains(heading)
            && text.trim_end().lines().last().is_some_and(|it| it.ends_with(prompt))
    });
    screen.type_in(keys);
    text
}

#[test]
fn each_finding_is_applied_skipped_dismissed_asked_about_or_edited() {
    const MENU: &str = "[q]uit:";
    let server = ModelServer::chat(|seen| {
        if is_finder(seen) {
            spot(seen)
        } else {
            Answer::text("It is a header.\nREFUTED: The first item is no price.")
        }
    });
    let names = ["a.py", "b.py", "c.py", "d.py", "e e.py", "f.py"];
    let mut project = reviewed_by(&server, &names.map(|name| (name, SOUND)));
    for name in names {
        project.write(name, FAULTY);
    }
    project.install(
        "mend",
        &format!("#!/bin/sh\n[ \"$1 $2\" = '-w +2' ] && printf '{SOUND}' >\"$3\"\n"),
    );
    project.set_env("EDITOR", &format!("'{}/bin/mend' -w", project.home.display()));
    project.review(&[]).json(0);
    assert_has(&project.run(&["fix", "--interactive"]).stderr, &["needs a terminal"]);

    let screen = start(&project, "fix --interactive");
    let first = answer(&screen, "Finding 1 of 6", MENU, "");
    assert_has(&first, &["a.py:2:12", "-    return sum(prices[1:])\n+    return sum(prices)"]);
    assert_eq!(project.read("a.py"), FAULTY);
    screen.type_in("a\n");
    answer(&screen, "Finding 2 of 6", MENU, "s\n");
    answer(&screen, "Finding 3 of 6", MENU, "d\n");
    answer(&screen, "Finding 3 of 6", "Why?", "It is on purpose\n");
    answer(&screen, "Finding 4 of 6", MENU, "?\n");
    answer(&screen, "Finding 4 of 6", "Your question:", "Is it real?\n");
    answer(&screen, "It is a header.", "[y/N]", "y\n");
    answer(&screen, "Finding 5 of 6", MENU, "e\n");
    answer(&screen, "Finding 6 of 6", MENU, "\u{4}");
    screen.wait_for(&["1 fixed, 2 dismissed, 1 gone or out of date, 2 still open.", "exit 0"]);

    assert_eq!(
        names.map(|name| project.read(name) == SOUND),
        [true, false, false, false, true, false]
    );
    let dismissed = project.run(&["dismiss", "--list"]).stdout;
    assert_has(&dismissed, &["It is on purpose", "The first item is no price."]);
    assert_eq!(project.run(&["list"]).stdout.lines().count(), 2);
    let change = project.run(&["undo", "--list"]).stdout;
    assert_eq!(
        (project.run(&["undo", &change[..5]]).code, project.read("a.py")),
        (0, FAULTY.into())
    );
}

#[test]
fn analyzers_can_be_allowed_once_or_always_here() {
    let project = Project::with(&[("cart.py", SOUND)]);
    project.write("cart.py", FAULTY);
    project.write("ruff.toml", "");
    let has_run = || !project.review(&[]).json(0)["text"].to_string().contains("Did not run ruff");
    for (keys, is_remembered) in [("y\n", false), ("a\n", true)] {
        let screen = start(&project, "review");
        answer(&screen, "always here", "[y/N/a]", keys);
        assert_lacks(&screen.wait_for(&["exit 0"]), &["Did not run ruff"]);
        drop(screen);
        assert_eq!(has_run(), is_remembered);
    }
}
