//! Where dismissals are kept: the team's in the repository, and private ones in its git folder.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::{Dismissals, RecordedFinding, file};
use crate::findings;
use crate::review::ReviewReport;
use crate::session::Session;
use base::config::{ATTRIBUTES_FILE, DISMISSED_FILE};
use base::finding::Finding;
use base::ids;
use base::outcome::describe;
use base::path::RepoPath;
use base::store;
use base::text::Text;
use repo::{ChangeSet, Content, Snapshot};

/// The file of private dismissals, relative to secondlook's folder in the git directory.
pub(crate) const PRIVATE_FILE: &str = "state/dismissed.toml";
/// The file of agents' dismissals, beside that one.
const AGENT_FILE: &str = "state/dismissed-by-agents.toml";
const LOCK_FILE: &str = "state/dismissed.lock";
const SCOPES: [DismissalScope; 3] =
    [DismissalScope::Team, DismissalScope::Private, DismissalScope::Agent];
const MERGE_RULE: &str = "dismissed.toml merge=union";

/// Whom a dismissal applies to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DismissalScope {
    /// Everyone: it is kept in a file of the repository, to be committed.
    Team,
    /// Only this clone: it is kept in the git directory.
    Private,
    /// Only this clone, and not under a gate: an agent made it, and no person.
    Agent,
}

impl DismissalScope {
    /// The name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Team => "team",
            Self::Private => "private",
            Self::Agent => "agent",
        }
    }

    /// Its file in our folder of the git directory. `None` for the team's, which is in the repository.
    fn own_file(self) -> Option<&'static str> {
        match self {
            Self::Team => None,
            Self::Private => Some(PRIVATE_FILE),
            Self::Agent => Some(AGENT_FILE),
        }
    }
}

/// A sentence for each dismissal that only an agent has made, of those whose id `is_wanted`.
pub fn notes_on_agents(session: &Session, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let mut own = in_scope(session, DismissalScope::Agent).unwrap_or_default();
    own.retain(|dismissal| is_wanted(&dismissal.id));
    if !own.is_empty() {
        let all = list(session).unwrap_or_default();
        let by_people = || all.iter().filter(|(scope, _)| *scope != DismissalScope::Agent);
        own.retain(|dismissal| by_people().all(|(_, other)| other.id != dismissal.id));
    }
    let notes = own.into_iter().map(|RecordedFinding { id, path, title, reason, .. }| {
        format!("An agent dismissed \"{title}\" ({path}): \"{reason}\". `secondlook dismiss --undo {id}` brings it back.")
    });
    notes.collect()
}

/// Stores a dismissal with its reason, so that the finding is no longer shown.
pub fn dismiss(
    session: &Session,
    dismissal: RecordedFinding,
    reason: &str,
    scope: DismissalScope,
) -> Result<()> {
    let _lock = store::lock(&session.common_file(LOCK_FILE))?;
    let before = read(session, scope)?;
    let after = file::add(before.as_deref(), &dismissal.with_reason(reason));
    let after = after.with_context(|| advice(session, scope))?;
    write(session, scope, before, after)
}

/// The stored dismissal with this id, so that it can be given a reason, or be shared, when no
/// review reports its finding any more.
pub fn earlier(session: &Session, id: &str) -> Option<RecordedFinding> {
    let mut all = SCOPES.into_iter().filter_map(|scope| in_scope(session, scope).ok()).flatten();
    all.find(|dismissal| dismissal.id == id)
}

/// The finding whose id starts with `typed`, ready to be dismissed: one that a review has reported,
/// or one that is dismissed already.
pub async fn resolve(session: &Session, typed: &str) -> Result<RecordedFinding> {
    let reviews = session.findings.reviews().await?;
    let reported = reviews.iter().flat_map(|review| &review.stored.findings).map(|it| &it.id);
    let dismissed = list(session).unwrap_or_default();
    let known = reported.chain(dismissed.iter().map(|(_, dismissal)| &dismissal.id));
    let id = ids::complete(typed, known.map(String::as_str))?;
    let id = id.with_context(|| findings::unknown_id(typed))?;
    let reported = findings::reported(session, id).await.map(|found| RecordedFinding::new(&found));
    reported.or_else(|error| earlier(session, id).ok_or(error))
}

/// Every stored dismissal, the team's first.
pub fn list(session: &Session) -> Result<Vec<(DismissalScope, RecordedFinding)>> {
    let mut all = Vec::new();
    for scope in SCOPES {
        all.extend(in_scope(session, scope)?.into_iter().map(|dismissal| (scope, dismissal)));
    }
    Ok(all)
}

fn in_scope(session: &Session, scope: DismissalScope) -> Result<Vec<RecordedFinding>> {
    let parsed = read(session, scope)?.map_or(Ok(Vec::new()), |text| file::parse(&text));
    parsed.with_context(|| advice(session, scope))
}

/// Removes the dismissals with this id. Returns the titles of the findings that will be shown
/// again.
pub fn undo(session: &Session, id: &str) -> Result<Vec<String>> {
    let _lock = store::lock(&session.common_file(LOCK_FILE))?;
    let mut titles = Vec::new();
    for scope in SCOPES {
        let Some(before) = read(session, scope)? else { continue };
        let (after, removed) = file::remove(&before, id).with_context(|| advice(session, scope))?;
        if !removed.is_empty() {
            write(session, scope, Some(before), after)?;
            titles.extend(removed.into_iter().map(|dismissal| dismissal.title));
        }
    }
    ensure!(
        !titles.is_empty(),
        "no finding `{id}` is dismissed; `secondlook dismiss --list` has the ids"
    );
    titles.dedup();
    Ok(titles)
}

/// The dismissals that apply to findings in `code`, and warnings. A file that cannot be read
/// hides nothing. With `team`, as under a gate, the team's come from there and agents' do not count.
pub(crate) async fn load(
    session: &Session,
    team: Option<&Snapshot>,
    code: &Snapshot,
) -> Result<(Dismissals, Vec<String>)> {
    load_with(session, Vec::new(), team, code).await
}

/// Like [`load`], but adds the stored ones to those in `all`.
pub(crate) async fn load_with(
    session: &Session,
    mut all: Vec<RecordedFinding>,
    team: Option<&Snapshot>,
    code: &Snapshot,
) -> Result<(Dismissals, Vec<String>)> {
    let path = RepoPath::new(DISMISSED_FILE)?;
    let teams = match team {
        Some(snapshot) => snapshot.read(&path).await?.into_text(&path),
        None => read(session, DismissalScope::Team),
    };
    let mut warnings = Vec::new();
    let private = read(session, DismissalScope::Private);
    let agents = if team.is_some() { Ok(None) } else { read(session, DismissalScope::Agent) };
    for (scope, text) in SCOPES.into_iter().zip([teams, private, agents]) {
        let parsed = match text {
            // Thousands take a while, during which the job must stay open to cancellation.
            Ok(Some(text)) => tokio::task::spawn_blocking(move || file::parse(&text)).await?,
            other => other.map(|_| Vec::new()),
        };
        match parsed {
            Ok(found) => all.extend(found),
            Err(error) => warnings.push(format!(
                "dismissed findings are shown again; {}",
                describe(&error.context(advice(session, scope)))
            )),
        }
    }
    Ok((Dismissals::for_code(all, code).await?, warnings))
}

/// The findings that nobody has dismissed since their review.
pub(crate) async fn undismissed(
    session: &Session,
    code: &Snapshot,
    mut findings: Vec<Finding>,
) -> Result<Vec<Finding>> {
    let (dismissals, _) = load(session, None, code).await?;
    findings.retain(|finding| dismissals.of(finding).is_none());
    Ok(findings)
}

/// A note for when `report` shows findings that are dismissed on disk. A gate does not count
/// those dismissals, and would otherwise seem to have forgotten them.
pub(crate) async fn note_on_uncounted(
    session: &Session,
    code: &Snapshot,
    report: &ReviewReport,
) -> Result<Option<String>> {
    let open = undismissed(session, code, report.findings.clone()).await?;
    let note = "A gate counts only the dismissals that were committed before the change, and private ones, \
                which `secondlook dismiss --private ID` makes.";
    Ok((open.len() < report.findings.len()).then(|| note.to_owned()))
}

fn read(session: &Session, scope: DismissalScope) -> Result<Option<Arc<Text>>> {
    let (root, path) = match scope.own_file() {
        None => (session.root().to_owned(), RepoPath::new(DISMISSED_FILE)?),
        Some(name) => (session.common_file(""), RepoPath::new(name)?),
    };
    Content::whole_on_disk(&root, &path, 0)
}

fn write(
    session: &Session,
    scope: DismissalScope,
    before: Option<Arc<Text>>,
    after: Text,
) -> Result<()> {
    if let Some(name) = scope.own_file() {
        let bytes = after.encode().with_context(|| advice(session, scope))?;
        return store::replace(&session.common_file(name), &bytes);
    }
    let mut changes = ChangeSet::default();
    let attributes = RepoPath::new(ATTRIBUTES_FILE)?;
    // Whoever has the file without this rule has chosen so.
    if before.is_none()
        && matches!(Content::on_disk(session.root(), &attributes, 0), Content::Missing)
    {
        changes.record(&attributes, None, Some(Arc::new(Text::new(format!("{MERGE_RULE}\n")))))?;
    }
    let path = RepoPath::new(DISMISSED_FILE)?;
    changes.record(&path, before, Some(Arc::new(after)))?;
    repo::apply_to_disk(&session.repository, &changes).map(drop)
}

fn advice(session: &Session, scope: DismissalScope) -> String {
    match scope.own_file() {
        None => format!("mend {DISMISSED_FILE}"),
        Some(name) => format!("mend {}", session.common_file(name).display()),
    }
}
