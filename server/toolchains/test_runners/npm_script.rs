//! What a package's `test` script does: which runners it starts, with which options.

use std::collections::BTreeMap;

use serde_json::Value;

/// Programs that only start the rest of their command.
const WRAPPERS: [&str; 8] = ["npx", "cross-env", "env", "c8", "nyc", "pnpm", "yarn", "exec"];
const MANAGERS: [&str; 3] = ["npm", "pnpm", "yarn"];
const RUNNERS: [&str; 3] = ["vitest", "jest", "mocha"];
/// Options that we leave out, since they choose a report, measure coverage or stop early.
const DROPPED_FLAGS: [&str; 14] = [
    "--run",
    "--ci",
    "--coverage",
    "--verbose",
    "--passWithNoTests",
    "--watch",
    "--watchAll",
    "--bail",
    "-b",
    "--colors",
    "--json",
    "--test",
    "--experimental-test-coverage",
    "--findRelatedTests",
];
/// The same, of those that take a value.
const DROPPED_OPTIONS: [&str; 8] = [
    "--reporter",
    "--reporters",
    "-R",
    "--reporter-option",
    "--reporter-options",
    "--outputFile",
    "--test-reporter",
    "--test-reporter-destination",
];
/// Options that take no value, so that a word after one names tests.
const FLAGS: [&str; 9] = [
    "--recursive",
    "--exit",
    "--check-leaks",
    "--parallel",
    "--runInBand",
    "--forceExit",
    "--silent",
    "--no-warnings",
    "--enable-source-maps",
];
/// Words that show that a step makes files, which the tests may need.
const BUILDS: [&str; 9] =
    ["build", "compile", "generate", "tsc", "babel", "rollup", "tsup", "esbuild", "webpack"];
const DEEPEST_CALL: usize = 5;

/// A package's `test` script, with the scripts that it calls.
#[derive(Default)]
pub struct NpmScript {
    /// The first start of each known test runner.
    pub calls: Vec<RunnerCall>,
    /// Whether it builds something or changes the shell's state before any runner starts.
    pub builds_first: bool,
    /// The lines of its steps other than `calls`, such as a type check.
    pub other_steps: Vec<String>,
}

/// One command of a script.
struct Step {
    line: String,
    /// Never empty.
    words: Vec<String>,
}

/// How a script starts a test runner.
#[derive(Clone, Default)]
pub struct RunnerCall {
    /// The runner's name.
    pub runner: &'static str,
    /// The variables that it sets.
    pub env: BTreeMap<String, String>,
    /// The options, with their values.
    pub options: Vec<String>,
    /// The files, folders or patterns that name the tests.
    pub patterns: Vec<String>,
}

impl NpmScript {
    /// Reads the script from a `package.json`. `None` if there is none, or it only prints or exits.
    pub fn of(manifest: &str) -> Option<Self> {
        let manifest: Value = serde_json::from_str(manifest).ok()?;
        let scripts = &manifest["scripts"];
        scripts["test"].as_str()?;
        let mut steps = Vec::new();
        add_steps(scripts, "test", DEEPEST_CALL, &mut steps);
        steps.retain(|step| !["echo", "exit", "true", ":"].contains(&step.words[0].as_str()));
        let mut script = Self::default();
        for Step { line, words } in &steps {
            match RunnerCall::of(words) {
                Some(call) if script.call_of(call.runner).is_none() => script.calls.push(call),
                // It only starts `node --test`, which is found by the tests' imports.
                _ if words[0] == "borp" => {}
                _ => {
                    script.builds_first |= script.calls.is_empty() && builds(words);
                    script.other_steps.push(line.clone());
                }
            }
        }
        (!steps.is_empty()).then_some(script)
    }

    /// How it starts this runner, if it does.
    pub fn call_of(&self, runner: &str) -> Option<&RunnerCall> {
        self.calls.iter().find(|call| call.runner == runner)
    }
}

/// Adds the commands of one script, with those of the scripts that it calls in their place.
fn add_steps(scripts: &Value, name: &str, depth: usize, steps: &mut Vec<Step>) {
    for name in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
        for step in scripts[&name].as_str().map(Step::all_in).unwrap_or_default() {
            let words: Vec<_> = step.words.iter().map(String::as_str).collect();
            let called = match words[..] {
                [manager, "run" | "run-script", name] | [manager, name]
                    if MANAGERS.contains(&manager) =>
                {
                    Some(name)
                }
                ["node", "--run", name] => Some(name),
                _ => None,
            };
            // A build stays as it is called, since its name may be all that tells of it.
            match called.filter(|name| depth > 0 && scripts[name].is_string()) {
                Some(name) if !builds(&step.words) => add_steps(scripts, name, depth - 1, steps),
                _ => steps.push(step),
            }
        }
    }
}

impl Step {
    /// The commands that `&&` joins in a script, or all of it as one if it cannot be split there.
    fn all_in(script: &str) -> Vec<Self> {
        let step = |line: &str| {
            let words = shlex::split(line).filter(|words| !words.is_empty())?;
            Some(Self { line: line.trim().to_owned(), words })
        };
        let steps: Option<Vec<_>> = script.split("&&").map(step).collect();
        steps.filter(|_| !script.contains("||")).unwrap_or_else(|| Vec::from_iter(step(script)))
    }
}

/// The known runner whose installed program this path is.
fn runner_in(path: &str) -> Option<&'static str> {
    let name = path.rsplit('/').next()?.split('.').next()?.trim_start_matches('_');
    RUNNERS.into_iter().find(|runner| *runner == name && path.contains("node_modules/"))
}

fn builds(words: &[String]) -> bool {
    let mut parts = words.iter().take(3).flat_map(|word| word.split([':', '/', '.', '-']));
    let makes_files =
        parts.any(|part| BUILDS.contains(&part)) && !words.iter().any(|word| word == "--noEmit");
    makes_files || ["cd", "export", "source", "."].contains(&words[0].as_str())
}

impl RunnerCall {
    /// `None` unless the command is a known runner, and needs no shell.
    fn of(words: &[String]) -> Option<Self> {
        if words
            .iter()
            .any(|word| word.contains(['$', '`', ';', '>']) || word.starts_with(['|', '&']))
        {
            return None;
        }
        let mut call = Self::default();
        let mut words = words.iter().map(String::as_str).peekable();
        let mut is_wrapped = false;
        let mut program = loop {
            let word = words.next()?;
            let name = word.rsplit('/').next().unwrap_or(word).trim_start_matches('_');
            match word.split_once('=') {
                // Only coverage tools have options that change nothing about the tests.
                _ if is_wrapped && word.starts_with("--") => {}
                Some((name, value)) => _ = call.env.insert(name.to_owned(), value.to_owned()),
                None if WRAPPERS.contains(&name) => is_wrapped = ["c8", "nyc"].contains(&name),
                None => break name,
            }
        };
        // As in `node --experimental-vm-modules node_modules/jest/bin/jest.js`.
        let mut ahead = words.clone().enumerate().skip_while(|(_, word)| word.starts_with("--"));
        if let Some((flags, file)) = ahead.next().filter(|_| program == "node")
            && let Some(runner) = runner_in(file)
        {
            let options = words.by_ref().take(flags).collect::<Vec<_>>().join(" ");
            call.env.extend((flags > 0).then(|| ("NODE_OPTIONS".to_owned(), options)));
            words.next();
            program = runner;
        }
        let is_node = program == "node" && words.clone().any(|word| word == "--test");
        call.runner =
            RUNNERS.into_iter().find(|name| *name == program).or(is_node.then_some("node"))?;
        words.next_if(|word| program == "vitest" && ["run", "watch"].contains(word));
        let mut awaits_value = false;
        while let Some(word) = words.next() {
            let name = word.split('=').next().unwrap_or(word);
            if DROPPED_OPTIONS.contains(&name) {
                words.next_if(|_| name == word);
            } else if DROPPED_FLAGS.contains(&name) || name.starts_with("--coverage") {
                words.next_if(|value| value.parse::<u32>().is_ok());
            } else if word.starts_with('-') || awaits_value {
                call.options.push(word.to_owned());
                awaits_value = word.starts_with('-') && name == word && !FLAGS.contains(&name);
                continue;
            } else {
                call.patterns.push(word.to_owned());
            }
            awaits_value = false;
        }
        // Node would take options after `--test` and a file for more files.
        if is_node && call.options.last().is_some_and(|word| word.contains('*')) {
            call.patterns.extend(call.options.pop());
        }
        Some(call)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(scripts: &str) -> String {
        let Some(script) = NpmScript::of(&format!(r#"{{"scripts": {{{scripts}}}}}"#)) else {
            return "none".to_owned();
        };
        let calls = script.calls.iter().map(|RunnerCall { runner, env, options, patterns }| {
            format!("{runner} {env:?} {options:?} {patterns:?}")
        });
        let marks = [(script.builds_first, "builds"), (!script.other_steps.is_empty(), "more")];
        let marks = marks.into_iter().filter(|(is_so, _)| *is_so).map(|(_, mark)| mark.to_owned());
        calls.chain(marks).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_script_is_read_down_to_its_runners() {
        for (scripts, expected) in [
            (r#""test": "echo \"Error: no test specified\" && exit 1""#, "none"),
            (r#""test": "pnpm vitest run --coverage""#, "vitest {} [] []"),
            (r#""test": "ava""#, "more"),
            (r#""test": "mocha a && mocha b""#, r#"mocha {} [] ["a"], more"#),
            (r#""test": "jest", "posttest": "tsc""#, "jest {} [] [], more"),
            (r#""test": "cd app && jest""#, "jest {} [] [], builds, more"),
            (
                r#""test": "node --trace-warnings node_modules/jest/bin/jest.js src""#,
                r#"jest {"NODE_OPTIONS": "--trace-warnings"} [] ["src"]"#,
            ),
            (r#""test": "npm test""#, "more"),
            (r#""test": "pnpm -r test""#, "more"),
            (r#""test": "jest | tee log""#, "more"),
            (
                r#""test": "cross-env TZ=UTC nyc --all mocha -r ts-node/register -R dot --exit 'spec/**'""#,
                r#"mocha {"TZ": "UTC"} ["-r", "ts-node/register", "--exit"] ["spec/**"]"#,
            ),
            (
                r#""test": "npm run lint && npm run unit", "lint": "tsc --noEmit", "unit": "node --import tsx --test t/*.ts""#,
                r#"node {} ["--import", "tsx"] ["t/*.ts"], more"#,
            ),
            (
                r#""pretest": "tsc", "test": "node --test dist""#,
                r#"node {} [] ["dist"], builds, more"#,
            ),
            (
                r#""test": "yarn build && jest", "build": "node make.js""#,
                "jest {} [] [], builds, more",
            ),
            (
                r#""test": "jest -c a.json && mocha""#,
                r#"jest {} ["-c", "a.json"] [], mocha {} [] []"#,
            ),
        ] {
            assert_eq!(read(scripts), expected, "{scripts}");
        }
    }
}
