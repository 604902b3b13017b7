//! What the stand-ins for GitHub and GitLab remember.

use super::bare::{Bare, FileDiff, Row};
use super::{Kind, Person, Post, PostKind};

pub struct State {
    pub kind: Kind,
    pub url: String,
    pub repo: &'static str,
    pub git: Bare,
    pub topics: Vec<Topic>,
    pub is_public: bool,
    pub is_ci: bool,
    pub quick_actions: Vec<String>,
    pub last_id: u64,
}

/// An issue or a pull request.
#[derive(Clone)]
pub struct Topic {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    pub is_open: bool,
    pub branches: Option<Branches>,
    /// One for each push, oldest first.
    pub versions: Vec<Version>,
    pub notes: Vec<Note>,
}

#[derive(Clone)]
pub struct Branches {
    pub head: String,
    pub base: String,
    pub is_fork: bool,
}

#[derive(Clone)]
pub struct Version {
    pub head: String,
    /// The tip of the base branch at the time.
    pub start: String,
    pub merge_base: String,
}

#[derive(Clone, Default)]
pub struct Note {
    pub post: Post,
    /// The head that it was made on.
    pub commit: String,
    pub hunk: String,
    pub review: Option<u64>,
    pub reply_to: Option<u64>,
    /// Written by GitLab itself.
    pub is_system: bool,
}

impl State {
    /// Its place in `topics`.
    pub fn find(&self, number: u64, is_pull: bool) -> Option<usize> {
        self.topics.iter().position(|it| it.number == number && it.branches.is_some() == is_pull)
    }

    pub fn open(
        &mut self,
        author: &str,
        title: &str,
        body: &str,
        branches: Option<Branches>,
    ) -> usize {
        // GitLab numbers issues and merge requests apart.
        let counts =
            |it: &&Topic| self.kind != Kind::Gitlab || it.branches.is_some() == branches.is_some();
        self.topics.push(Topic {
            number: self.topics.iter().filter(counts).count() as u64 + 1,
            title: title.into(),
            body: body.into(),
            author: author.into(),
            is_open: true,
            branches,
            versions: Vec::new(),
            notes: Vec::new(),
        });
        self.follow_branches();
        self.topics.len() - 1
    }

    pub fn has_open_pull(&self, branch: &str) -> bool {
        let mut open = self.topics.iter().filter(|it| it.is_open).flat_map(|it| &it.branches);
        open.any(|branches| branches.head == branch && !branches.is_fork)
    }

    /// Gives each open pull request whose diff has changed a new version.
    pub fn follow_branches(&mut self) {
        for index in 0..self.topics.len() {
            let Some(version) = self.next_version(&self.topics[index]) else { continue };
            let folder = if self.kind == Kind::Gitlab { "merge-requests" } else { "pull" };
            let reference = format!("refs/{folder}/{}/head", self.topics[index].number);
            self.git.git(&["update-ref", &reference, &version.head]).unwrap();
            self.topics[index].versions.push(version);
            if self.kind == Kind::Gitlab {
                let mut note = Note::saying(&self.topics[index].author, "added 1 commit");
                note.is_system = true;
                self.add(index, note);
            }
        }
    }

    fn next_version(&self, topic: &Topic) -> Option<Version> {
        let branches = topic.branches.as_ref().filter(|_| topic.is_open)?;
        let folder = if branches.is_fork { "forks" } else { "heads" };
        let head = self.git.commit(&format!("refs/{folder}/{}", branches.head))?;
        let start = self.git.tip(&branches.base)?;
        let merge_base = self.git.merge_base(&start, &head)?;
        let last = topic.versions.last();
        let is_same = last.is_some_and(|it| it.head == head && it.merge_base == merge_base);
        (!is_same).then_some(Version { head, start, merge_base })
    }

    pub fn files(&self, version: &Version) -> Vec<FileDiff> {
        self.git.files(&version.merge_base, &version.head)
    }

    /// Where the line that a note is on has moved to, unless it was changed.
    pub fn line_now(&self, topic: &Topic, note: &Note) -> Option<u64> {
        let head = &topic.version().head;
        self.git.follow(note.post.path.as_ref()?, note.post.line?, &note.commit, head)
    }

    /// Puts a note on a line of the diff up to `commit`.
    pub fn placed(&self, note: Note, commit: &str, file: &FileDiff, row: Row) -> Note {
        let is_gitlab = self.kind == Kind::Gitlab;
        let post = Post {
            kind: PostKind::Inline,
            path: Some(file.new_path.clone()),
            line: row.new,
            old_path: is_gitlab.then(|| file.old_path.clone()),
            old_line: row.old.filter(|_| is_gitlab || row.new.is_none()),
            ..note.post
        };
        let above = file.patch[..row.end].trim_end_matches('\n');
        let hunk = above[above.rfind("\n@@").map_or(0, |start| start + 1)..].into();
        Note { post, commit: commit.into(), hunk, ..note }
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// Gives the note an id and a thread, unless it has them.
    pub fn add(&mut self, topic: usize, mut note: Note) -> Note {
        let post = &mut note.post;
        if post.id == 0 {
            post.id = self.next_id();
        }
        if post.kind == PostKind::Inline || self.kind == Kind::Gitlab {
            post.thread.get_or_insert_with(|| format!("{:d>40x}", post.id));
        }
        self.topics[topic].notes.push(note.clone());
        note
    }

    /// The name under which a token posts.
    pub fn login(&self, person: Person) -> &'static str {
        if self.is_ci && person == Person::Reviewer {
            "github-actions[bot]"
        } else {
            person.login()
        }
    }
}

impl Topic {
    pub fn version(&self) -> &Version {
        self.versions.last().expect("the branch was not pushed, or shares no commit with its base")
    }

    pub fn note(&self, id: u64) -> Option<&Note> {
        self.notes.iter().find(|note| note.post.id == id)
    }

    /// The notes of each thread, oldest first.
    pub fn threads(&self) -> Vec<Vec<&Note>> {
        let openers =
            self.notes.iter().filter(|it| it.post.thread.is_some() && it.reply_to.is_none());
        openers.map(|it| self.thread(it.post.thread.as_ref().unwrap())).collect()
    }

    pub fn thread(&self, id: &str) -> Vec<&Note> {
        self.notes.iter().filter(|note| note.post.thread.as_deref() == Some(id)).collect()
    }

    pub fn resolve(&mut self, thread: &str, is_resolved: bool) {
        for note in self.notes.iter_mut().filter(|it| it.post.thread.as_deref() == Some(thread)) {
            note.post.is_resolved = is_resolved;
        }
    }
}

impl Note {
    pub fn saying(author: &str, body: &str) -> Self {
        Self {
            post: Post { author: author.into(), body: body.into(), ..Post::default() },
            ..Self::default()
        }
    }

    /// Each is a second younger than the one before.
    pub fn time(&self) -> String {
        let since_epoch = std::time::Duration::from_secs(self.post.id - 3_200_000_000);
        humantime::format_rfc3339(std::time::UNIX_EPOCH + since_epoch).to_string()
    }

    /// The next note in its thread.
    pub fn reply(&self, author: &str, body: &str) -> Self {
        let kind = if self.post.path.is_some() { PostKind::Inline } else { PostKind::Conversation };
        let post =
            Post { id: 0, kind, author: author.into(), body: body.into(), ..self.post.clone() };
        Self { post, reply_to: self.reply_to.or(Some(self.post.id)), review: None, ..self.clone() }
    }
}
