//! How a command is shown to a person.

/// A command as one line. A file's name cannot pass for two arguments, or for a new line.
pub fn command_line<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_./=:@+,{}".contains(letter);
    let shown = words.into_iter().map(|word| {
        if !word.is_empty() && word.chars().all(is_plain) {
            word.to_owned()
        } else {
            format!("{word:?}")
        }
    });
    shown.collect::<Vec<_>>().join(" ")
}
