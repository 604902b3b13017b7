//! JSON, TOML and YAML files that stopped parsing.

use support::project::Project;

use super::{NONE, alarms, summarise};

#[test]
fn the_line_that_no_longer_parses_is_found_however_the_file_is_saved() {
    for (path, sound, broken) in [
        ("a.json", "{\n  \"a\": 1\n}\n", "{\n  \"a\": 1 2\n}\n"),
        ("A.JSON", "{\n  \"a\": 1\n}\n", "{\n  \"a\": 1 // why\n}\n"),
        ("tsconfig.json", "{\n  \"a\": 1\n}\n", "{\n  \"a\": ,\n}\n"),
        ("a.toml", "a = 1\nb = 2\n", "a = 1\na = 2\n"),
        ("a.yml", "a: 1\nb: ${{ c }}\n", "a: 1\nb: ${{ c }}: d\n"),
    ] {
        for saved in [str::to_owned, |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"))]
        {
            assert_eq!(alarms(path, "", &saved(sound)), NONE, "{path}");
            let found = alarms(path, &saved(sound), &saved(broken));
            assert!(
                matches!(&found[..], [only] if only.starts_with("syntax 2:")),
                "{path}: {found:?}"
            );
        }
    }
}

#[test]
fn dialects_templates_and_files_that_never_parsed_are_left_alone() {
    for (path, before, after) in [
        ("tsconfig.json", "{}", "{ // why\n\"a\": 1, }"),
        ("a.json", "{ /* why */ }", "{ /* why */ \"a\": 1, }"),
        ("a.json", "{}\n{}\n", "{}\n{}\n{}\n"),
        ("a.yml", "a: 1\n", "a:\n  b: [\n    1,\n  ]\n  c: \"d\n  e\"\n"),
        ("a.yml", "a: 1\n", "a: @project.version@\n"),
        ("chart.yaml", "a: 1\n", "a: 1\n{{- if .b }}\nb: 2\n{{- end }}\n"),
        ("a.yml", "a: 1\n", "a: !Ref b\n---\nc: &x 1\nd: *x\n"),
    ] {
        assert_eq!(alarms(path, before, after), NONE, "{path}: {after}");
    }
}

#[test]
fn data_that_only_some_readers_refuse_is_valid() {
    let project = Project::with(&[("old.json", "{}\n")]);
    let deep = "[".repeat(2_000) + &"]".repeat(2_000);
    for (path, text) in [
        ("old.json", "{\"a\": 1e999, \"b\": \"\\ud800\"}"),
        ("new.json", "{\"a\": 1e999, \"b\": \"\\ud800\"}"),
        ("deep.json", &deep),
        ("lines.json", "{\"a\": 1}\n{\"a\": 2}\n"),
        ("anchor.yml", "a: &b.c 1\nd: *b.c\n"),
        ("symbols.yml", "order: [:day, :month]\n"),
        ("unended.yml", "a: |\n  b"),
        ("pair.yml", "a: \"\\ud83d\\ude00\"\n"),
    ] {
        project.write(path, text);
    }
    // In GBK, the second byte of this character is a backslash.
    project.write("gbk.json", b"{\"a\": \"\x95\\\"}\n");
    assert_eq!(summarise(&project.review(&[]).json(0)), NONE);
}
