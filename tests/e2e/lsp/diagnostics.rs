use serde_json::json;
use support::lsp::{Client, capabilities, range};
use support::model::{Answer, ModelServer};
use support::project::Project;
use support::scripts::CONFLICT;

use super::{FAULTY, Latch, SOUND, faulty_project, finding, reviewed, submit};

#[test]
fn checks_run_on_unsaved_text_and_only_on_added_lines() {
    let project = Project::with(&[("notes.txt", CONFLICT), ("stats.py", SOUND)]);
    let mut client = Client::start(&project);
    client.open("notes.txt", CONFLICT);
    client.open("stats.py", SOUND);
    client.diagnostics_on("notes.txt", &[]);

    client.type_in("stats.py", &range(1, 22, 1, 23), "");
    let shown = &client.diagnostics_on("stats.py", &[1])[0];
    assert_eq!((&shown["source"], &shown["severity"]), (&json!("secondlook"), &json!(1)));
    assert_eq!(shown["code"], "check/syntax");
    client.type_in("stats.py", &range(1, 22, 1, 22), ")");
    client.diagnostics_on("stats.py", &[]);
}

#[test]
fn a_new_buffer_is_checked_and_an_ignored_one_is_not() {
    let project = Project::with(&[(".gitignore", "build/\n")]);
    let mut client = Client::start(&project);
    client.open("build/out.txt", CONFLICT);
    client.open("never-saved.txt", CONFLICT);
    client.diagnostics_on("never-saved.txt", &[0]);
    client.diagnostics_on("build/out.txt", &[]);
    client.close("never-saved.txt");
    client.diagnostics_on("never-saved.txt", &[]);
}

#[test]
fn a_review_sees_the_buffer_and_answers_with_its_json() {
    let model = ModelServer::chat(|_| submit(&[finding()]));
    let project = faulty_project(&model);
    project.write("stats.py", SOUND);
    let mut client = Client::start(&project);
    client.open("stats.py", FAULTY);

    let report = client.command(
        "review",
        &json!({"wait": true, "focus": "division", "intent": "Use the sample variance"}),
    )["result"]
        .take();
    assert_eq!(
        (&report["verdict"], &report["findings"][0]["line"]),
        (&json!("needs_changes"), &json!(3))
    );
    let prompt = &model.requests()[0].prompt;
    assert!(
        prompt.contains("+    return total / (len(values) - 1)") && prompt.contains("division")
    );
    assert!(model.judgements()[0].prompt.contains("Use the sample variance"));
    let shown = &client.diagnostics[&client.uri("stats.py")][0];
    assert_eq!(shown["range"], range(2, 19, 2, 36));
    assert_eq!(shown["message"], "Divides by one too few\nmean([2]) fails.");
    assert_eq!(shown["data"]["id"], report["findings"][0]["id"]);
    assert_eq!(client.progress("begin")["value"]["cancellable"], true);
    client.progress("end");
    client.diagnostics_on("stats.py", &[2]);
}

#[test]
fn columns_are_in_the_agreed_encoding_both_ways() {
    for (offered, agreed, column) in
        [(json!(["utf-32", "utf-8"]), "utf-8", 10), (json!(null), "utf-16", 8)]
    {
        let mut flagged = finding();
        (flagged["quote"], flagged["line"]) = (json!("bad"), json!(1));
        let model = ModelServer::chat(move |_| submit(&[flagged.clone()]));
        let project = faulty_project(&model);
        let mut abilities = capabilities();
        abilities["general"] = json!({"positionEncodings": offered});
        let mut client = Client::start_with(&project, json!({"capabilities": abilities}));
        assert_eq!(client.capabilities["positionEncoding"], agreed);

        client.open("stats.py", "s=\"😀\"; d()\n");
        let change = json!({"range": range(0, column, 0, column), "text": "ba"});
        let document = json!({"uri": client.uri("stats.py"), "version": 2});
        client.notify(
            "textDocument/didChange",
            &json!({"textDocument": document, "contentChanges": [change]}),
        );
        client.review();
        assert_eq!(
            client.diagnostics_on("stats.py", &[0])[0]["range"],
            range(0, column, 0, column + 3)
        );
    }
}

#[test]
fn a_finding_follows_its_code_and_goes_with_it() {
    let (mut client, _project, model) = reviewed(Vec::new(), &Latch::opened());
    client.type_in("stats.py", &range(0, 0, 0, 0), "import math\n\n");
    client.diagnostics_on("stats.py", &[4]);
    client.type_in("stats.py", &range(4, 11, 4, 16), "math.fsum(values)");
    client.until(|it| {
        it.diagnostics[&it.uri("stats.py")]
            .iter()
            .find(|it| it["range"] == range(4, 31, 4, 48))
            .cloned()
    });
    client.type_in("stats.py", &range(4, 46, 4, 47), "0");
    client.diagnostics_on("stats.py", &[]);
    client.type_in("stats.py", &range(4, 46, 4, 47), "1");
    client.diagnostics_on("stats.py", &[4]);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_finding_survives_closing_and_goes_when_its_file_is_deleted() {
    let (mut client, project, model) = reviewed(Vec::new(), &Latch::opened());
    client.close("stats.py");
    client.diagnostics.clear();
    client.open("stats.py", FAULTY);
    client.diagnostics_on("stats.py", &[2]);
    std::fs::remove_file(project.root.join("stats.py")).unwrap();
    client.diagnostics_on("stats.py", &[]);
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn a_closed_file_follows_the_disk() {
    let model = ModelServer::chat(|_| submit(&[finding()]));
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    client.review();
    client.diagnostics_on("stats.py", &[2]);
    project.write("stats.py", format!("\u{feff}# Statistics\n{FAULTY}").replace('\n', "\r\n"));
    assert_eq!(client.diagnostics_on("stats.py", &[3])[0]["range"], range(3, 19, 3, 36));
}

#[test]
fn findings_outlive_a_commit_but_not_their_branch() {
    for format in ["files", "reftable"] {
        let model = ModelServer::chat(|_| submit(&[finding()]));
        let mut project = Project::without_git();
        model.configure(&mut project);
        project.git(&["init", "-q", "-b", "main", &format!("--ref-format={format}")]);
        project.write("stats.py", SOUND);
        project.commit("Start");
        project.git(&["switch", "-qc", "work"]);
        project.write("stats.py", FAULTY);
        project.write("notes.txt", CONFLICT);
        let mut client = Client::start(&project);
        client.open("notes.txt", CONFLICT);
        client.review();

        project.commit("Break the mean");
        client.diagnostics.clear();
        client.open("stats.py", FAULTY);
        client.diagnostics_on("stats.py", &[2]);
        assert_eq!(client.review()["findings"].as_array().unwrap().len(), 2);

        // The same text, but now it is the base.
        project.git(&["switch", "-qC", "main"]);
        client.diagnostics_on("stats.py", &[]);
        client.diagnostics_on("notes.txt", &[]);
    }
}

#[test]
fn a_review_that_outlasts_its_branch_shows_nothing() {
    let latch = Latch::default();
    let held = latch.clone();
    let model = ModelServer::chat(move |_| {
        held.pass();
        submit(&[finding()])
    });
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    client.open("stats.py", FAULTY);
    client.command("review", &json!({}));
    latch.wait_until_reached();
    project.git(&["switch", "-qc", "other"]);
    latch.open();
    client.message("cancelled");
    client.diagnostics_on("stats.py", &[]);
}

#[test]
fn a_failed_review_keeps_the_findings_and_a_clean_one_clears_them() {
    let model = ModelServer::chat(|seen| match seen.number {
        0 => submit(&[finding()]),
        1 => Answer::error(401, "bad key"),
        _ => submit(&[]),
    });
    let project = faulty_project(&model);
    let mut client = Client::start(&project);
    client.review();
    let anew = json!({"wait": true, "no_cache": true});
    assert_eq!(client.command("review", &anew)["result"]["outcome"], "error");
    assert_eq!(client.message("bad key")["type"], 1);
    client.diagnostics_on("stats.py", &[2]);
    assert_eq!(client.command("review", &anew)["result"]["verdict"], "lgtm");
    client.diagnostics_on("stats.py", &[]);
}

#[test]
fn clear_removes_what_reviews_found() {
    let (mut client, _project, _model) = reviewed(Vec::new(), &Latch::opened());
    client.command("clear", &json!(null));
    client.diagnostics_on("stats.py", &[]);
}

#[test]
fn one_document_has_many_spellings_and_the_clients_is_echoed() {
    let project = Project::with(&[]);
    let mut client = Client::start(&project);
    client.open("app/[id]/a%20b%3A.txt", "");
    let other_spelling = json!({"uri": client.uri("app/%5Bid%5D/a%20b:.txt"), "version": 2});
    let change = json!({"range": range(0, 0, 0, 0), "text": CONFLICT});
    client.notify(
        "textDocument/didChange",
        &json!({"textDocument": other_spelling, "contentChanges": [change]}),
    );
    client.diagnostics_on("app/[id]/a%20b%3A.txt", &[0]);
    assert_eq!(client.diagnostics.len(), 1);
}

#[test]
fn a_workspace_behind_a_link_keeps_its_name() {
    let model = ModelServer::chat(|_| submit(&[finding()]));
    let project = faulty_project(&model);
    std::os::unix::fs::symlink(&project.root, project.home.join("link")).unwrap();
    let link = format!("file://{}/link", project.home.display());
    let mut client = Client::start_with(&project, json!({"rootUri": link}));
    client.review();
    client.diagnostics_on(&format!("{link}/stats.py"), &[2]);
}

#[test]
fn every_workspace_folder_is_reviewed_until_it_is_removed() {
    let model = ModelServer::chat(|_| submit(&[finding()]));
    let projects = [faulty_project(&model), faulty_project(&model), Project::without_git()];
    let folders = projects
        .each_ref()
        .map(|it| json!({"uri": format!("file://{}", it.root.display()), "name": ""}));
    let stats =
        folders.each_ref().map(|folder| format!("{}/stats.py", folder["uri"].as_str().unwrap()));
    let mut client = Client::start_with(&projects[0], json!({"workspaceFolders": folders}));
    assert_eq!(client.review()["findings"].as_array().unwrap().len(), 2);
    client.diagnostics_on(&stats[1], &[2]);

    let event = json!({"event": {"added": [], "removed": [folders[1]]}});
    client.notify("workspace/didChangeWorkspaceFolders", &event);
    client.diagnostics_on(&stats[1], &[]);
    client.diagnostics_on(&stats[0], &[2]);
}

#[test]
fn a_review_can_name_its_scope_and_path() {
    let model = ModelServer::chat(|_| submit(&[]));
    let project = faulty_project(&model);
    project.write("report.py", "print(1)\n");
    let mut client = Client::start(&project);
    let mut review = |mut arguments: serde_json::Value| {
        arguments["wait"] = json!(true);
        client.command("review", &arguments)
    };
    assert_eq!(review(json!({"scope": "staged"}))["result"]["outcome"], "nothing_to_review");
    assert_eq!(review(json!({"path": "report.py"}))["result"]["outcome"], "completed");
    assert!(!model.requests()[0].prompt.contains("stats.py"));
    let unknown = review(json!({"scope": "against", "ref": "nowhere"}));
    assert!(unknown["result"]["error"].as_str().unwrap().contains("unknown revision `nowhere`"));
    assert_eq!(review(json!({"scope": "everything"}))["error"]["code"], -32602);
}

#[test]
fn a_check_that_is_milder_than_the_least_severity_is_not_shown_while_typing() {
    let project = Project::with(&[("stats.py", SOUND)]);
    project.user_settings("review.min_severity = 'critical'\n");
    let mut client = Client::start(&project);
    client.open(
        "stats.py",
        &format!("breakpoint()\ntoken = '{}'\n", support::scripts::github_token()),
    );
    client.diagnostics_on("stats.py", &[1]);
}
