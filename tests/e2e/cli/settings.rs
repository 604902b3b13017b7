//! Layers of settings, trust, and `doctor`.

use serde_json::json;
use sha2::{Digest, Sha256};
use support::model::{Answer, KEY, ModelServer};
use support::project::Project;
use support::scripts::{FAULTY, assert_has, assert_lacks, faulty_cart, places, skipped, spotter};

const TEAM: &str = ".secondlook/config.toml";

fn endpoint(server: &ModelServer) -> String {
    format!(
        "[model]\nprovider = 'openai-compatible'\nname = 'scripted'\nbase_url = '{}'\n",
        server.url()
    )
}

/// The user's file names `own`, with a key command; the team's file is as given.
fn project_of(own: &ModelServer, team: &str) -> Project {
    let project = Project::with(&[(TEAM, team)]);
    project.user_settings(&format!("{}api_key_command = 'echo {KEY}'\n", endpoint(own)));
    project.write("cart.py", FAULTY);
    project
}

#[test]
fn a_stronger_layer_wins() {
    let server = spotter();
    let mut project = project_of(&server, "");
    let model = |project: &Project, flags: &[&str]| {
        project.review(&[&["README.md"], flags].concat()).json(0)["model"].take()
    };
    assert_eq!(model(&project, &[]), "scripted");
    project.write(TEAM, "model.name = 'team'\n");
    assert_eq!(model(&project, &["--trust-repo"]), "team");
    project.set_env("SECONDLOOK_MODEL", "environment");
    assert_eq!(model(&project, &[]), "environment");
    assert_eq!(model(&project, &["--model=flag"]), "flag");
}

#[test]
fn the_repository_chooses_no_model_and_raises_no_limit_without_trust() {
    let server = spotter();
    let team = "model.name = 'dear'\nmodel.input_price = 0\nverifier.name = 'dear'\nfix.verify_seconds = 9999\n";
    let project = project_of(&server, team);
    for flags in [&[][..], &["--fail-on=critical"]] {
        let run = project.review(&[&["--no-cache"], flags].concat());
        let report = run.json(i32::from(!flags.is_empty()));
        assert_eq!(
            (&report["model"], &report["findings"][0]["verified"]),
            (&json!("scripted"), &json!(true))
        );
        let keys = "`fix.verify_seconds`, `model.input_price`, `model.name`, `verifier.name`";
        assert_has(&run.stderr, &["not trusted", keys]);
    }
}

/// Writes a trust record as it was written while a model's name needed no trust.
fn trust_without_names(project: &Project, settings: &serde_json::Value) {
    let digest = |text: &str| hex::encode(Sha256::digest(format!("{text}\0")));
    let root = project.root.to_str().unwrap();
    let digests = json!({"repository": digest(&settings.to_string())});
    let record =
        json!({"version": 1, "content": {"root": root, "digests": digests, "programs": []}});
    let path = format!("../home/.local/share/secondlook/trust/{}.json", digest(root));
    project.write(&path, record.to_string());
}

#[test]
fn a_trust_record_that_covers_no_names_keeps_what_it_granted() {
    let server = spotter();
    let project = project_of(&server, "model.name = 'team'\nmodel.max_output_tokens = 700\n");
    trust_without_names(&project, &json!({"model.max_output_tokens": 700}));
    let run = project.review(&[]);
    assert_eq!(run.json(0)["model"], "scripted");
    assert_eq!(server.requests()[0].body["max_tokens"], 700);
    assert_has(&run.stderr, &["ignoring `model.name` in"]);

    // A repository that was trusted to choose the server goes on naming the model there.
    let settings = format!("model.base_url = '{}'\n", server.url());
    project.write(TEAM, format!("{settings}model.name = 'team'\n"));
    trust_without_names(&project, &json!({"model.base_url": server.url()}));
    assert_eq!(project.review(&["README.md"]).json(0)["model"], "team");

    // New trust is exact, so a name that is added later is not covered.
    project.write(TEAM, &settings);
    project.run(&["trust", "--revoke"]);
    project.run(&["trust"]);
    project.write(TEAM, format!("{settings}model.name = 'team'\n"));
    assert_eq!(project.review(&["README.md"]).json(0)["model"], "scripted");
}

#[test]
fn a_change_that_mends_the_bases_settings_can_pass_a_gate_but_not_weaken_it() {
    let project = Project::with(&[(TEAM, "[review\n")]);
    let gate = || project.review(&["--no-model", "--fail-on=warning"]);
    project.write("cart.py", "print(1)\n");
    assert_has(&gate().error(), &[TEAM]);
    project.write(TEAM, "checks.off = ['debugger']\n");
    let run = gate();
    run.json(0);
    assert_has(&run.stderr, &[TEAM, "cannot be used"]);
    project.write("cart.py", "breakpoint()\n");
    assert_eq!(places(&gate().json(1)), ["cart.py:1"]);
}

#[test]
fn an_unknown_key_warns_and_a_bad_value_names_its_place() {
    let project = Project::with(&[]);
    project.write(TEAM, "[review]\nfocsu = 'x'\n");
    let run = project.review(&[]);
    run.json(0);
    assert_has(&run.stderr, &["warning", "`review.focsu`", TEAM]);
    for (setting, cause) in [
        ("limits.agent_steps = 'many'", "limits.agent_steps"),
        ("limits.parallel_agents = 0", "more than zero"),
        ("limits.review_usd = -1", "limits.review_usd"),
        ("limits.review_usd = nan", "limits.review_usd"),
        ("limits.review_usd = inf", "limits.review_usd"),
        ("model.provider = 'nobody'", "openai-compatible"),
        ("model = 'gpt'", "is a table"),
        ("[paths.protected]\nvault = true", "paths.protected"),
        ("review.exclude = ['[']", "not a valid glob"),
        ("paths.protected = ['!vault']", "`!vault`"),
        (r"paths.protected = ['vault\keys']", "write `/`"),
        ("review.focus = 'a'\nreview.Focus = 'b'", "twice"),
        ("\n[review", "line 2"),
    ] {
        project.write(TEAM, setting);
        assert_has(&project.review(&[]).error(), &[TEAM, cause]);
    }
    project.write(TEAM, "");
    project.user_settings("limits.agent_steps = 1.5\n");
    assert_has(&project.review(&[]).error(), &[".config/secondlook/config.toml", "agent_steps"]);
}

#[test]
fn a_file_from_windows_or_in_capitals_means_the_same() {
    let server = spotter();
    let project = project_of(&server, "\u{feff}[Review]\r\nEXCLUDE = [' Old.py ', '']\r\n");
    let own = endpoint(&server).replace("openai-compatible", "OpenAI-Compatible");
    let own = format!("\u{feff}{own}api_key_command = 'echo {KEY}'\n");
    project.user_settings(&own.replace('\n', "\r\n"));
    project.write("old.py", FAULTY);
    let run = project.review(&[]);
    assert_eq!(places(&run.json(0)), ["cart.py:2"]);
    assert_eq!(skipped(&run.json(0)), ["old.py: excluded"]);
    assert_lacks(&run.stderr, &["warning"]);
}

#[test]
fn trust_and_a_script_of_several_lines_survive_a_checkout_with_crlf() {
    let hook = "[[tools.hooks]]\nevent = 'session_start'\nrun = '''\ntouch ran\ntrue\n'''\n";
    let project = Project::with(&[(TEAM, hook)]);
    project.run(&["trust"]);
    std::fs::remove_file(project.root.join(TEAM)).unwrap();
    project.git(&["-c", "core.autocrlf=true", "checkout", "--", TEAM]);
    assert_has(&project.read(TEAM), &["touch ran\r\n"]);
    assert_lacks(&project.run(&["mcp"]).stderr, &["not trusted"]);
    assert!(project.root.join("ran").exists());
}

#[test]
fn a_glob_with_accents_protects_its_files_or_is_refused() {
    let project = Project::with(&[(TEAM, "")]);
    let (composed, decomposed) = ("cl\u{e9}s/a.py", "re\u{301}serve/a.py");
    project.write(composed, FAULTY);
    project.write(decomposed, FAULTY);
    project.user_settings("paths.protected = ['cle\u{301}s/', 'R\u{c9}SERVE']\n");
    let expected = [composed, decomposed].map(|path| format!("{path}: protected"));
    assert_eq!(skipped(&project.review(&[]).json(0)), expected);

    project.write(TEAM, b"paths.protected = ['cl\xe9s/']\n");
    assert_has(&project.review(&[]).error(), &[TEAM, "`paths.protected`", "not UTF-8"]);
    project.write(TEAM, b"# R\xe9glages\n");
    project.review(&[]).json(0);
}

#[test]
fn a_repositorys_endpoint_is_contacted_only_while_it_is_trusted() {
    let (own, theirs) = (spotter(), spotter());
    let project = project_of(&own, &endpoint(&theirs));
    let goes_to_theirs = |flags: &[&str]| {
        let before = theirs.requests().len();
        project.review(&[flags, &["--no-cache"]].concat()).json(0);
        theirs.requests().len() > before
    };
    assert_has(&project.review(&[]).stderr, &["`model.base_url`", "secondlook trust"]);
    assert!(theirs.requests().is_empty());
    assert!(goes_to_theirs(&["--trust-repo"]));
    assert!(!goes_to_theirs(&[]));

    assert_has(&project.run(&["trust"]).stdout, &[&theirs.url(), "now trusted"]);
    assert!(goes_to_theirs(&[]));
    project.write(TEAM, endpoint(&theirs) + "# A comment\n[review]\nfocus = 'bugs'\n");
    assert!(goes_to_theirs(&[]));
    project.write(TEAM, endpoint(&theirs) + "context_tokens = 50000\n");
    assert!(!goes_to_theirs(&[]));

    project.write(TEAM, endpoint(&theirs));
    project.git(&["clone", "-q", ".", "../copy"]);
    project.write("../copy/cart.py", FAULTY);
    assert!(!goes_to_theirs(&["-C", "../copy"]));
    assert_has(&project.run(&["trust", "--revoke"]).stdout, &["no longer trusted"]);
    assert!(!goes_to_theirs(&[]));
}

#[test]
fn a_repositorys_key_command_runs_only_with_trust() {
    let server = spotter();
    let project =
        project_of(&server, &format!("MODEL.Api_Key_Command = 'touch marker; echo {KEY}'\n"));
    let has_run = || [&project.root, &project.home].iter().any(|it| it.join("marker").exists());
    for command in [
        &["review"][..],
        &["review", "--fail-on=critical"],
        &["doctor"],
        &["fix", "--all", "--dry-run"],
    ] {
        assert!(project.run(command).code < 2);
    }
    assert_has(&project.run(&["trust"]).stdout, &["touch marker"]);
    assert!(!has_run());
    project.review(&[]).json(0);
    assert!(has_run());
}

#[test]
fn an_untrusted_repository_can_lower_a_limit_but_not_raise_it() {
    let server = ModelServer::chat(|_| Answer::call("list_files", json!({})));
    let project = faulty_cart(&server);
    project.user_settings("limits.agent_steps = 3\n");
    for (asked, flags, steps) in [(2, &[][..], 2), (5, &[], 3), (5, &["--trust-repo"], 5)] {
        project.write(TEAM, format!("limits.agent_steps = {asked}\n"));
        assert_eq!(project.review(flags).json(4)["usage"]["requests"], steps);
    }
}

#[test]
fn a_repository_adds_to_the_users_protected_paths() {
    let project = Project::with(&[(TEAM, "paths.protected = ['theirs']\n")]);
    project.user_settings("paths.protected = ['mine']\n");
    project.write("mine", "x\n");
    project.write("theirs", "x\n");
    assert_eq!(skipped(&project.review(&[]).json(0)), ["mine: protected", "theirs: protected"]);
}

#[test]
fn doctor_shows_each_setting_with_its_source_and_tries_the_model() {
    let server = ModelServer::chat(|_| Answer::call("ping", json!({})));
    let project = project_of(&server, "review.focus = 'bugs'\nlimits.review_usd = 99\n");
    let run = project.run(&["doctor"]);
    assert_eq!(run.code, 0);
    assert_has(
        &run.stdout,
        &[
            "git version",
            "model.name = \"scripted\", from your settings file",
            "review.focus = \"bugs\", from .secondlook/config.toml",
            "ignoring `limits.review_usd`",
            "the model answers and calls tools",
            "secondlook review",
        ],
    );
    assert_lacks(&run.stdout, &[KEY]);
    project.run(&["doctor", "--no-model", "--output=json"]).json(0);
    assert_eq!(server.requests().len(), 1);
    assert_has(
        &project.run(&["doctor", "--model=other", "--output=json"]).error(),
        &["connection", "other"],
    );
}

#[test]
fn doctor_says_what_is_missing() {
    let run = Project::with(&[]).run(&["doctor"]);
    assert_eq!(run.code, 0);
    assert_has(&run.stdout, &["only the built-in checks", "ANTHROPIC_API_KEY"]);
    let run = Project::without_git().run(&["doctor"]);
    assert_eq!(run.code, 2);
    assert_has(&run.stdout, &["not in a git repository", "only the built-in checks"]);
}

#[test]
fn doctor_shows_no_credential_from_a_url() {
    let server = spotter();
    let project = Project::with(&[]);
    let with_password = endpoint(&server).replace("http://", "http://bob:pa55word9@");
    project.user_settings(&with_password.replace("/v1", "/v1?code=0pen5esame"));
    let run = project.run(&["doctor", "--no-model"]);
    assert_has(&run.stdout, &["model.base_url", "127.0.0.1"]);
    assert_lacks(&run.stdout, &["pa55word9", "0pen5esame"]);
}
