//! `review.exclude`, and settings files that are not read.

use support::scripts::*;

const SETTINGS: &str = ".secondlook/config.toml";
const FILES: [&str; 4] = ["gen/a.py", "gen/keep/b.py", "gen/keep/c_old.py", "src/d.py"];

#[test]
fn the_last_pattern_that_matches_decides_what_is_excluded() {
    for (own, teams, expected) in [
        ("[]", "['gen/', '!gen/keep/', '*_old.py']", &["gen/keep/b.py:2", "src/d.py:2"][..]),
        ("[]", "['!gen/keep/', 'gen/']", &["src/d.py:2"]),
        ("['*', '!A.PY']", "[]", &["gen/a.py:2"]),
        // The team's list replaces the user's.
        ("['src/', '!gen/a.py']", "['gen/']", &["src/d.py:2"]),
    ] {
        let server = spotter();
        let project = reviewed_by(&server, &[(SETTINGS, &format!("review.exclude = {teams}"))]);
        project.user_settings(&format!("review.exclude = {own}"));
        for path in FILES {
            project.write(path, FAULTY);
        }
        let report = project.review(&[]).json(0);
        assert_eq!(places(&report), expected, "{own} {teams}");
        assert_eq!(skipped(&report).len(), FILES.len() - expected.len());
    }
}

#[test]
fn a_change_cannot_drop_the_negation_that_shows_it_to_a_gate() {
    let server = spotter();
    let project = reviewed_by(&server, &[(SETTINGS, "review.exclude = ['gen/', '!gen/a.py']")]);
    project.write(SETTINGS, "review.exclude = ['gen/']");
    project.write("gen/a.py", FAULTY);
    assert_eq!(places(&project.review(&[]).json(0)), [""; 0]);
    assert_eq!(places(&project.review(&["--fail-on=critical"]).json(1)), ["gen/a.py:2"]);
}

#[test]
fn a_nested_settings_file_draws_a_warning_where_it_was_meant_to_apply() {
    let server = spotter();
    let nested = "api/.secondlook/config.toml";
    let project = reviewed_by(&server, &[(SETTINGS, ""), (nested, "review.exclude = ['*.py']")]);
    project.write("apiary/cart.py", FAULTY);
    assert_lacks(&project.review(&[]).stderr, &["is not read"]);
    project.write("api/v2/cart.py", FAULTY);
    project.git(&["add", "."]);
    for flags in [&[][..], &["--staged"]] {
        let run = project.review(flags);
        assert_eq!(places(&run.json(0)), ["api/v2/cart.py:2", "apiary/cart.py:2"]);
        assert_eq!(run.stderr.matches(&format!("{nested} is not read")).count(), 1);
    }
    let doctor = project.run(&["doctor", "--no-model"]).stdout;
    assert_has(&doctor, &[&format!("note    settings    {nested} is not read")]);
    assert_eq!(doctor.matches("is not read").count(), 1);
}
