//! Conversations as an editor shows them: a finding with the questions about it, or an answer
//! about code. The engine stores a finding's questions. The others last as long as the server.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::editor::{Editor, escape_markdown};
use super::extensions::{Comment, Thread};
use super::{locations, markdown};
use base::finding::{Finding, Span};
use base::secrets::redact;
use base::text::{clip, one_line, printable};
use engine::explain::Exchange;
use engine::session::Session;

const MOST_KEPT: usize = 20;
const TITLE_CHARACTERS: usize = 100;
const US: &str = "secondlook";
const USER: &str = "You";

/// The newest conversations that are about no finding, and the documents that show answers.
#[derive(Default)]
pub struct Conversations {
    all: Mutex<VecDeque<Conversation>>,
    documents: Mutex<VecDeque<(PathBuf, AnswerDocument)>>,
}

/// A conversation that is about no finding.
#[derive(Clone)]
pub struct Conversation {
    /// Names it in commands and in a [`Thread`].
    pub id: String,
    /// The session that answered.
    pub session: Arc<Session>,
    /// What it is about, as plain text.
    pub title: String,
    /// The code that it is about, if any.
    pub site: Option<Span>,
    /// The questions and answers, oldest first. An answer that nobody typed a question for has an
    /// empty one.
    pub exchanges: Vec<Exchange>,
}

/// An answer that was opened as a file, in an editor that shows no threads.
#[derive(Clone)]
pub struct AnswerDocument {
    /// The session that answered.
    pub session: Arc<Session>,
    /// The finding or conversation that it belongs to, if questions can follow.
    pub id: Option<String>,
    /// The file's text.
    pub text: String,
}

impl Conversations {
    /// Stores a conversation, in place of an earlier state of it.
    pub fn keep(&self, conversation: Conversation) {
        let mut all = self.all.lock();
        all.retain(|known| known.id != conversation.id);
        all.push_front(conversation);
        all.truncate(MOST_KEPT);
    }

    /// The conversation with this id.
    pub fn get(&self, id: &str) -> Option<Conversation> {
        self.all.lock().iter().find(|known| known.id == id).cloned()
    }

    /// Notes that `file` shows an answer, so that a command given in it is about that answer.
    pub fn note_document(&self, file: PathBuf, document: AnswerDocument) {
        let mut documents = self.documents.lock();
        documents.push_front((file, document));
        documents.truncate(MOST_KEPT);
    }

    /// The answer that a file shows, if it shows one.
    pub fn document(&self, file: &Path) -> Option<AnswerDocument> {
        let documents = self.documents.lock();
        documents.iter().find(|(known, _)| known == file).map(|(_, document)| document.clone())
    }
}

impl Conversation {
    /// Starts one with no exchange, under a new id.
    pub fn new(session: &Arc<Session>, title: &str, site: Option<Span>) -> Self {
        let id = format!("answer-{}", super::extensions::next_id());
        Self {
            id,
            session: Arc::clone(session),
            title: title.to_owned(),
            site,
            exchanges: Vec::new(),
        }
    }

    /// The conversation as a thread.
    pub fn thread(&self, editor: &Editor) -> Thread {
        Thread {
            id: self.id.clone(),
            title: title(&self.title),
            location: self
                .site
                .as_ref()
                .and_then(|site| locations::now(editor, &self.session, site)),
            comments: self.exchanges.iter().flat_map(comments_of).collect(),
            can_ask: self.site.is_some(),
            ..Thread::default()
        }
    }
}

/// A finding as a thread. Each part is a comment of its own, so that a code block which a model
/// left open cannot turn the next part into Markdown.
pub fn of_finding(editor: &Editor, session: &Session, finding: &Finding) -> Thread {
    let part = |label: &str, markdown| Comment {
        author: US.to_owned(),
        label: printable(&redact(label)),
        markdown,
    };
    let mut comments = vec![part(&markdown::facts(finding), markdown::explanation(finding))];
    comments.extend(markdown::suggestion(finding).map(|diff| part("suggested fix", diff)));
    comments.extend(finding.proof().map(|proof| part("proof", markdown::proof(proof))));
    let exchanges = engine::explain::exchanges(session, &finding.id);
    comments.extend(exchanges.iter().flat_map(comments_of));
    let refutation = exchanges.last().and_then(|exchange| exchange.refutation.as_deref());
    Thread {
        id: finding.id.clone(),
        title: title(&finding.title),
        location: locations::now(editor, session, &finding.site),
        comments,
        is_finding: true,
        can_ask: !session.editor_findings().settings().is_protected(&finding.site.path),
        has_suggestion: !finding.fix.is_empty(),
        can_prove: finding.is_from_model() && !finding.is_proven() && session.repository.is_repo(),
        refutation: refutation.map(printable),
        ..Thread::default()
    }
}

/// A program's output as a thread that takes no questions.
pub fn of_output(session: &Arc<Session>, heading: &str, output: &str) -> Thread {
    let markdown = markdown::code_block("", output);
    let comments = vec![Comment { author: US.to_owned(), label: String::new(), markdown }];
    let id = Conversation::new(session, heading, None).id;
    Thread { id, title: title(heading), comments, ..Thread::default() }
}

impl Thread {
    /// The same with a question that is being answered or, with a `failure`, that was not.
    pub fn with_open_question(mut self, question: &str, failure: Option<&str>) -> Self {
        let answer = failure
            .map_or("*Reading the code…*".to_owned(), |cause| format!("Not answered: {cause}"));
        let exchange = Exchange { question: question.to_owned(), answer, refutation: None };
        self.comments.extend(comments_of(&exchange));
        self
    }

    /// Sends it to the editor. With `reveal`, the editor brings it into view.
    pub async fn send(self, editor: &Editor, reveal: bool) {
        editor.client.send_notification::<Self>(Self { reveal, ..self }).await;
    }
}

fn comments_of(exchange: &Exchange) -> Vec<Comment> {
    let comment = |author: &str, text: &str| Comment {
        author: author.to_owned(),
        label: String::new(),
        markdown: escape_markdown(text),
    };
    let Exchange { question, answer, refutation } = exchange;
    // The reason leads, where no code block that the model left open can hide it.
    let answer = match refutation {
        Some(reason) if reason == answer => format!("**The finding is wrong.** {reason}"),
        Some(reason) => format!("**The finding is wrong.** {reason}\n\n{answer}"),
        None => answer.clone(),
    };
    let question = (!question.is_empty()).then(|| comment(USER, question));
    question.into_iter().chain([comment(US, &answer)]).collect()
}

fn title(text: &str) -> String {
    clip(&printable(&one_line(&redact(text))), TITLE_CHARACTERS).into_owned()
}
