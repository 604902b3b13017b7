//! Questions for the person at the editor, by whichever means it has.

use tower_lsp::lsp_types::{MessageActionItem, MessageType};

use super::editor::{Editor, detached, message};
use super::extensions::{Ask, put};
use base::secrets::redact;
use base::text::printable;

/// Asks a question and returns the answers. `None` if the editor cannot put this question, and
/// empty if the person gave no answer.
pub async fn ask(editor: &Editor, ask: Ask) -> Option<Vec<String>> {
    let client = editor.client.clone();
    let options: Vec<_> = ask.options.iter().map(|option| printable(&redact(option))).collect();
    if editor.capabilities().asks {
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

/// Asks for one of `options` and returns its index, or `options.len()` for none of them. `None` if
/// the editor cannot ask.
pub async fn pick(editor: &Editor, question: &str, options: &[&str]) -> Option<usize> {
    let titles = options.iter().map(|&option| option.to_owned()).collect();
    let question = Ask { question: question.to_owned(), options: titles, ..Ask::default() };
    let answers = ask(editor, question).await?;
    Some(options.iter().position(|option| answers == [*option]).unwrap_or(options.len()))
}

/// Asks for an answer in the user's own words. The result is as for [`ask`].
pub async fn text(editor: &Editor, question: &str) -> Option<Vec<String>> {
    ask(editor, Ask { question: question.to_owned(), free_text: true, ..Ask::default() }).await
}
