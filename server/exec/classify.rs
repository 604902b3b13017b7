//! The permissions that a command's text shows it to need. This gives an early, clear refusal;
//! what holds a command to it is the sandbox.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use base::path::canonical;
use base::policy::Permission;
use base::secrets;
use syntax::shell::Script;

const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "ksh", "fish"];
/// These run the command that follows their own options.
const WRAPPERS: &[&str] = &[
    "env", "command", "builtin", "exec", "nohup", "time", "timeout", "nice", "xargs", "stdbuf",
    "setsid", "busybox",
];
const NETWORK_PROGRAMS: &[&str] =
    &["curl", "wget", "nc", "ncat", "netcat", "socat", "ssh", "scp", "sftp", "ftp", "telnet"];
const NETWORK_MARKS: &[&str] = &["http://", "https://", "ftp://", "ssh://", "git://", "wss://"];
const NETWORK_MODULES: &[&str] = &["urllib", "http.client", "requests", "httpx", "socket"];
/// To these, an address is only text.
const TEXT_PROGRAMS: &[&str] = &["echo", "printf", "grep", "rg", "sed"];
const LOADER_VARIABLES: &[&str] = &[
    "BASH_ENV",
    "ENV",
    "PYTHONPATH",
    "PYTHONHOME",
    "PYTHONSTARTUP",
    "NODE_OPTIONS",
    "RUBYOPT",
    "RUBYLIB",
    "PERL5OPT",
    "PERL5LIB",
];
const DEVICES: &[&str] =
    &["null", "zero", "random", "urandom", "stdin", "stdout", "stderr", "tty", "fd"];
const DEEPEST: usize = 8;

/// Collects the permissions that the parts of a shell line need.
pub struct Classifier<'a> {
    /// The folders that a command may name.
    own: [&'a Path; 2],
    /// The working folder, which follows `cd`.
    folder: PathBuf,
    /// The permissions found so far.
    pub needed: BTreeSet<Permission>,
}

impl<'a> Classifier<'a> {
    /// A classifier for a command that starts in `folder` and may name paths in the `own` folders.
    pub fn new(own: [&'a Path; 2], folder: PathBuf) -> Self {
        Self { own, folder, needed: BTreeSet::new() }
    }

    /// Adds what a parsed script needs. `depth` counts the commands that it is nested in.
    pub fn script(&mut self, script: &Script, depth: usize) {
        self.need(Permission::ShellExpansion, script.expands);
        for (name, value) in &script.assignments {
            self.variable(name, value);
        }
        for words in &script.commands {
            self.command(words, depth);
        }
        for file in &script.files {
            if file.starts_with("/dev/tcp/") || file.starts_with("/dev/udp/") {
                self.needed.insert(Permission::Network);
            } else {
                self.need(Permission::FilesystemEscape, self.escapes(file));
            }
        }
    }

    /// Adds what setting this environment variable needs.
    pub fn variable(&mut self, name: &str, value: &str) {
        let is_sensitive = secrets::is_credential_variable(name)
            || !secrets::find(value).is_empty()
            || LOADER_VARIABLES.contains(&name)
            || ["LD_", "DYLD_", "BASH_FUNC_"].iter().any(|start| name.starts_with(start));
        self.need(Permission::SensitiveEnv, is_sensitive);
    }

    fn need(&mut self, permission: Permission, is_needed: bool) {
        self.needed.extend(is_needed.then_some(permission));
    }

    fn command(&mut self, words: &[String], depth: usize) {
        let Some((path, arguments)) = words.split_first() else { return };
        if depth > DEEPEST {
            return self.need(Permission::DestructiveCommand, true);
        }
        let program = path.rsplit('/').next().unwrap_or(path);
        self.need(Permission::PrivilegedExecutable, self.is_privileged(path));
        if WRAPPERS.contains(&program) {
            return self.wrapped(program, arguments, depth);
        }
        let mentions = |marks: &[&str]| {
            arguments.iter().any(|word| marks.iter().any(|mark| word.contains(mark)))
        };
        let is_inline = is_inline(program, arguments);
        let uses_network = NETWORK_PROGRAMS.contains(&program)
            || (mentions(NETWORK_MARKS) && !TEXT_PROGRAMS.contains(&program))
            || (is_inline && program.starts_with("python") && mentions(NETWORK_MODULES));
        self.need(Permission::Network, uses_network);
        self.need(Permission::InlineScript, is_inline);
        self.need(Permission::DestructiveCommand, is_destructive(program, arguments));
        self.need(Permission::FilesystemEscape, arguments.iter().any(|word| self.escapes(word)));
        let mut operands = arguments.iter().filter(|word| !word.starts_with('-'));
        match program {
            "cd" => self.folder = self.resolve(operands.next().map_or(".", String::as_str)),
            "eval" => self.script(&Script::parse(&arguments.join(" ")), depth + 1),
            "find" => {
                let is_action = |word: &String| word.starts_with("-exec") || word == "-ok";
                arguments
                    .split(is_action)
                    .skip(1)
                    .for_each(|action| self.command(action, depth + 1));
            }
            _ if is_inline && SHELLS.contains(&program) => {
                operands.for_each(|line| self.script(&Script::parse(line), depth + 1));
            }
            _ => {}
        }
    }

    fn wrapped(&mut self, wrapper: &str, arguments: &[String], depth: usize) {
        if wrapper == "command" && has_option(arguments, "vV", &[]) {
            return;
        }
        for (index, word) in arguments.iter().enumerate() {
            let takes_value = index > 0 && ["-u", "-s", "-I"].contains(&&*arguments[index - 1]);
            if let Some((name, value)) = word.split_once('=') {
                self.variable(name, value);
            } else if !takes_value
                && !word.starts_with(|letter: char| letter == '-' || letter.is_numeric())
            {
                return self.command(&arguments[index..], depth + 1);
            }
        }
    }

    fn escapes(&self, word: &str) -> bool {
        let word =
            word.split_once('=').filter(|_| word.starts_with('-')).map_or(word, |option| option.1);
        let device = word.strip_prefix("/dev/").and_then(|rest| rest.split('/').next());
        if device.is_some_and(|name| DEVICES.contains(&name)) {
            return false;
        }
        // `/api/users` is more likely a pattern or a route than a file.
        let top: PathBuf = Path::new(word).components().take(2).collect();
        if top.is_absolute() && !top.exists() {
            return false;
        }
        let path = self.resolve(word);
        word == "~" || word.starts_with("~/") || !self.own.iter().any(|own| path.starts_with(own))
    }

    fn resolve(&self, word: &str) -> PathBuf {
        let mut path = self.folder.clone();
        for part in Path::new(word).components() {
            if part == Component::ParentDir {
                path.pop();
            } else {
                path.push(part);
                if path.is_symlink() {
                    path = canonical(&path);
                }
            }
        }
        path
    }

    #[cfg(unix)]
    fn is_privileged(&self, program: &str) -> bool {
        use std::os::unix::fs::PermissionsExt;
        let file = which::which_in(program, std::env::var_os("PATH"), &self.folder).ok();
        file.and_then(|file| file.metadata().ok())
            .is_some_and(|metadata| metadata.permissions().mode() & 0o6000 != 0)
    }

    #[cfg(not(unix))]
    #[expect(clippy::unused_self, reason = "Unix sets the interface")]
    fn is_privileged(&self, _program: &str) -> bool {
        false
    }
}

fn is_destructive(program: &str, arguments: &[String]) -> bool {
    let has = |word: &str| arguments.iter().any(|argument| argument == word);
    match program {
        "sudo" | "su" | "doas" | "mount" | "umount" => true,
        "rm" => {
            has_option(arguments, "rR", &["--recursive"])
                && has_option(arguments, "f", &["--force"])
        }
        "chmod" | "chown" | "chgrp" => has_option(arguments, "R", &["--recursive"]),
        "find" => has("-delete"),
        "git" => {
            (has("reset") && has("--hard"))
                || (has("clean") && has_option(arguments, "fxX", &["--force"]))
        }
        _ => program.starts_with("mkfs"),
    }
}

/// Whether an interpreter takes its program from an argument or from its input.
fn is_inline(program: &str, arguments: &[String]) -> bool {
    let letters =
        match program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.') {
            "eval" => return true,
            "python" | "pypy" => "c",
            "node" | "nodejs" => "ep",
            "ruby" => "e",
            "perl" => "eE",
            "php" => "r",
            name if SHELLS.contains(&name) => "cs",
            _ => return false,
        };
    // What follows the script's name is the script's own business.
    let count = arguments.iter().take_while(|word| word.starts_with('-')).count();
    let options = &arguments[..count];
    let needs_no_script = || has_option(options, "vVh", &["--version", "--help", "--test"]);
    has_option(options, letters, &["-", "--eval", "--print"])
        || (count == arguments.len() && !needs_no_script())
}

fn has_option(arguments: &[String], letters: &str, words: &[&str]) -> bool {
    arguments.iter().any(|word| {
        let cluster = word.strip_prefix('-').filter(|rest| !rest.starts_with('-'));
        words.contains(&word.split('=').next().unwrap_or(word))
            || cluster.is_some_and(|cluster| cluster.contains(|letter| letters.contains(letter)))
    })
}
