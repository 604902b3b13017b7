//! Questions for the person at the editor, by whichever means it has.

use tower_lsp::lsp_types::{MessageActionItem, MessageType};

use super::editor::{Editor, detached, message};
use super::extensions::{Ask, put};
use base::secrets::redact;
use base::text::printable;

/// `None` if the editor cannot put this question, and empty if the person gave no answer.
pub async fn ask(editor: &Editor, ask: Ask) -> Option<Vec<String>> {
    let client = editor.client.clone();
    let options: Vec<_> = ask.options.iter().map(|it| printable(&redact(it))).collect();
    if editor.abilities().asks {
        let question = printable(&redact(&ask.question));
        return Some(put(&client, |id| Ask { id, question, options, ..ask }).await?.answers);
    }
    if options.is_empty() {
        return None;
    }
    let titles = options.iter().cloned().chain(["Cancel".to_owned()]);
    let items = titles.map(|title| MessageActionItem { title, properties: [].into() }).collect();
    let text = message(&ask.question);
    let response = detached(async move {
        client.show_message_request(MessageType::WARNING, text, Some(items)).await
    });
    let chosen = response.await?.ok()?.map(|item| item.title);
    Some(Vec::from_iter(chosen.filter(|title| options.contains(title))))
}

/// The place of the option that was chosen, or `options.len()` for none of them.
pub async fn pick(editor: &Editor, question: &str, options: &[&str]) -> Option<usize> {
    let titles = options.iter().map(|&it| it.to_owned()).collect();
    let question = Ask { question: question.to_owned(), options: titles, ..Ask::default() };
    let answers = ask(editor, question).await?;
    Some(options.iter().position(|option| answers == [*option]).unwrap_or(options.len()))
}

pub async fn text(editor: &Editor, question: &str) -> Option<Vec<String>> {
    ask(editor, Ask { question: question.to_owned(), free_text: true, ..Ask::default() }).await
}
