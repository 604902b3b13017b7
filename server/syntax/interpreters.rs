//! The language that a script's `#!` line names.

/// Programs that run a script, by the extension of their language.
const INTERPRETERS: &[(&str, &str)] = &[
    ("py", "python pythonw pypy micropython jython"),
    ("js", "node nodejs zx babel-node"),
    ("tsx", "bun"),
    ("ts", "deno tsx ts-node ts-node-esm ts-node-script vite-node"),
    ("rb", "ruby jruby truffleruby"),
    ("php", "php php-cgi"),
];
/// Programs that take the script for Python, unless they are told to run something else.
const PYTHON_LAUNCHERS: &[&str] = &["uv", "pipx", "hatch", "pdm"];
/// A script that one of these starts is not in the language of a program named after it.
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "fish", "nix-shell", "perl"];

/// The usual extension of the language in which a text's `#!` line has it run.
pub fn extension_for(text: &str) -> Option<&'static str> {
    let line =
        text.trim_start_matches('\u{feff}').strip_prefix("#!")?.split(['\n', '\r']).next()?;
    let mut fallback = None;
    for word in line.split_whitespace().filter(|word| !word.contains('=')) {
        let name = word.trim_start_matches("-S").rsplit(['/', '\\']).next()?.to_ascii_lowercase();
        // A version may follow, as in `python3.13t`.
        let name = name.trim_matches(['"', '\'']).split(|c: char| c.is_ascii_digit()).next()?;
        let name = name.trim_end_matches(".exe").trim_end_matches(['-', '@']);
        let runs = |(_, programs): &&(&str, &str)| programs.split(' ').any(|known| known == name);
        if SHELLS.contains(&name) {
            return None;
        } else if let Some((extension, _)) = INTERPRETERS.iter().find(runs) {
            return Some(extension);
        } else if PYTHON_LAUNCHERS.contains(&name) {
            fallback = Some("py");
        }
    }
    fallback
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_program_is_found_past_env_its_options_and_a_version() {
        for (line, expected) in [
            ("#!/usr/bin/env python3", Some("py")),
            ("\u{feff}#! /opt/bin/python3.12 -u\r\nnode", Some("py")),
            ("#!/usr/bin/env -S PYTHONPATH=lib/node python3.13t -u", Some("py")),
            ("#!/usr/bin/env -S uv run --script", Some("py")),
            ("#!/usr/bin/env -Snode --no-warnings", Some("js")),
            ("#!/usr/bin/env -S deno run --allow-read", Some("ts")),
            ("#!/usr/bin/env bun", Some("tsx")),
            ("#!/usr/bin/env -S npx tsx", Some("ts")),
            ("#!/usr/bin/env -S bundle exec ruby", Some("rb")),
            ("#!C:\\php\\PHP.exe", Some("php")),
            ("#!/bin/sh -c python", None),
            ("#!/usr/bin/env nodemon-like", None),
            ("# python", None),
        ] {
            assert_eq!(extension_for(line), expected, "{line}");
        }
    }
}
