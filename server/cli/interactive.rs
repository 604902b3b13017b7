//! `secondlook fix --interactive`: goes through the open findings, and asks what to do with each.

use anyhow::{Result, ensure};

use super::terminal::{BOLD, Terminal, has_person, note, print, print_error, safe};
use super::{ask, dismiss, fix, render, text_editor};
use base::finding::Finding;
use base::job::{Job, StopReason};
use engine::explain;
use engine::findings::{self, Standing, StoredFinding};
use engine::fix::{DraftFix, FixRequest, FixWalk};
use engine::review::dismissals::{DismissalScope, RecordedFinding};
use engine::session::Session;

/// A person at work on the findings of one walk.
struct Dialogue<'a> {
    session: &'a Session,
    terminal: &'a Terminal,
    walk: FixWalk<'a>,
}

/// How the turn of one finding ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Decision {
    Applied,
    Dismissed,
    Skipped,
    /// It no longer holds, as after an edit by hand or an earlier fix.
    Gone,
    /// Its file was edited, so it has to be looked at anew.
    Edited,
    Quit,
}

/// Goes through the findings that `request` names, or all that are open, and prints a tally.
pub async fn run(
    session: &Session,
    terminal: &Terminal,
    job: &Job,
    request: &FixRequest,
) -> Result<()> {
    ensure!(has_person(), "--interactive needs a terminal; elsewhere, give ids or --all");
    let dialogue =
        Dialogue { session, terminal, walk: FixWalk::start(session, job, request).await? };
    let total = dialogue.walk.ids.len();
    if total == 0 {
        print("No open findings; `secondlook review` looks for some.\n");
        return Ok(());
    }
    let mut decisions = Vec::new();
    let mut result = Ok(());
    while let Some(id) = dialogue.walk.ids.get(decisions.len()) {
        print(&format!("\n{BOLD}Finding {} of {total}{BOLD:#}\n\n", decisions.len() + 1));
        match Box::pin(dialogue.turn(id)).await {
            Ok(Decision::Quit) => break,
            Ok(Decision::Edited) => {}
            Ok(decision) => decisions.push(decision),
            Err(error) => {
                result = Err(error);
                break;
            }
        }
    }
    terminal.finish();
    print(&tally(&decisions, total));
    result
}

fn tally(decisions: &[Decision], total: usize) -> String {
    let number = |kind| decisions.iter().filter(|decision| **decision == kind).count();
    let counts = [
        (number(Decision::Applied), "fixed"),
        (number(Decision::Dismissed), "dismissed"),
        (number(Decision::Gone), "gone or out of date"),
        (number(Decision::Skipped) + total - decisions.len(), "still open"),
    ];
    let counts = counts.into_iter().filter(|(number, _)| *number > 0);
    let counts: Vec<_> = counts.map(|(number, what)| format!("{number} {what}")).collect();
    let undo = match number(Decision::Applied) {
        0 => "",
        _ => " `secondlook undo` takes back one fix at a time.",
    };
    format!("\n{}.{undo}\n", counts.join(", "))
}

impl Dialogue<'_> {
    /// Shows a finding and its tested patch, and asks until it is decided.
    async fn turn(&self, id: &str) -> Result<Decision> {
        let StoredFinding { finding, standing } = findings::find(self.session, id).await?;
        if let Some(sentence) = standing.sentence() {
            print(&format!("{}\n{}\n", render::brief(&finding), safe(&sentence)));
            let is_dismissed = matches!(standing, Standing::Dismissed(_));
            return Ok(if is_dismissed { Decision::Dismissed } else { Decision::Gone });
        }
        // The patch takes the place of the suggestion, which has not been tested.
        print(&render::whole(&Finding { fix: Vec::new(), ..finding.clone() }));
        let mut draft = self.draft(&finding).await?;
        loop {
            let apply = if draft.is_some() { "[a]pply, " } else { "" };
            let prompt =
                format!("{BOLD}{apply}[s]kip, [d]ismiss, [?] ask, [e]dit, [q]uit:{BOLD:#} ");
            let Some(answer) = self.read(&prompt).await? else { return Ok(Decision::Quit) };
            let decided = match (answer.to_lowercase().as_str(), &mut draft) {
                ("a" | "apply" | "y" | "yes", Some(draft)) => self.apply(draft).await,
                ("s" | "skip" | "n" | "no", _) => Ok(Some(Decision::Skipped)),
                ("d" | "dismiss", _) => self.dismiss(&finding).await,
                ("?" | "ask", _) => self.ask(&finding).await,
                ("e" | "edit", _) => self.edit(&finding).await,
                ("q" | "quit", _) => Ok(Some(Decision::Quit)),
                _ => Ok(None),
            };
            match decided {
                Ok(Some(decision)) => return Ok(decision),
                Ok(None) => {}
                Err(error) if self.walk.job.is_cancelled() => return Err(error),
                Err(error) => print_error(&error),
            }
        }
    }

    /// Makes, tests and prints the patch. `None` if there is none to apply.
    async fn draft(&self, finding: &Finding) -> Result<Option<DraftFix>> {
        self.terminal.resume();
        let draft = self.walk.draft(finding).await;
        self.terminal.finish();
        ensure!(!self.walk.job.is_cancelled(), StopReason::Cancelled);
        let report = &draft.report;
        let label = format!("{} ({}): ", finding.title, finding.site.location());
        print(&format!("\n{}", fix::coloured(&report.changes.redacted().patch()?)));
        for line in report.notes.iter().chain(&report.evidence) {
            let line = line.strip_prefix(&label).unwrap_or(line);
            let line = line.replace("Applied the suggested fix.", "This is the suggested fix.");
            print(&(render::prose(&line) + "\n"));
        }
        report.failure.iter().for_each(print_error);
        Ok((report.failure.is_none() && !report.changes.is_empty()).then_some(draft))
    }

    async fn apply(&self, draft: &mut DraftFix) -> Result<Option<Decision>> {
        if let Err(error) = self.walk.apply(draft).await {
            print_error(&error);
            return Ok(Some(Decision::Edited));
        }
        print(&format!("Changed {}.\n", safe(&draft.report.changes.names())));
        Ok(Some(Decision::Applied))
    }

    async fn dismiss(&self, finding: &Finding) -> Result<Option<Decision>> {
        let Some(reason) = self.read("Why? ").await? else { return Ok(None) };
        let dismissal = vec![RecordedFinding::new(finding)];
        print(&safe(&dismiss::store(self.session, dismissal, &reason, DismissalScope::Team)?));
        Ok(Some(Decision::Dismissed))
    }

    async fn ask(&self, finding: &Finding) -> Result<Option<Decision>> {
        let question = self.read("Your question: ").await?.filter(|words| !words.is_empty());
        let Some(question) = question else { return Ok(None) };
        self.terminal.resume();
        let exchange = explain::ask(self.session, &self.walk.job, finding, &question).await;
        self.terminal.finish();
        let exchange = exchange?;
        print(&format!("\n{}\n\n", render::prose(&exchange.answer)));
        let Some(reason) = exchange.refutation else { return Ok(None) };
        let offer = ask::offer_dismissal(self.session, self.terminal, finding, &reason);
        Ok(self.walk.job.cancellable(offer).await?.then_some(Decision::Dismissed))
    }

    async fn edit(&self, finding: &Finding) -> Result<Option<Decision>> {
        let file = finding.site.path.under(self.session.root());
        let before = std::fs::read(&file).ok();
        text_editor::open(&file, finding.site.positions().0).await?;
        if std::fs::read(&file).ok() == before {
            note("The file is as it was.");
            return Ok(None);
        }
        Ok(Some(Decision::Edited))
    }

    /// The line that the user types. `None` at the end of their input.
    async fn read(&self, prompt: &str) -> Result<Option<String>> {
        self.walk.job.cancellable(async { Ok(self.terminal.read_line(prompt).await) }).await
    }
}
