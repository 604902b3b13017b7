//! Jupyter notebooks, laid out as Jupyter saves them.

use serde_json::{Value, json};

/// What each plot's base 64 is made of, so that a test can tell whether one was sent.
pub const PLOT: &str = "iVBORw0KGgoA";

/// A notebook with a Markdown title and then these Python cells. Each has a plot of this many
/// bytes, and has printed `printed`.
pub fn notebook(sources: &[&str], plot_bytes: usize, printed: &str) -> String {
    let plot = PLOT.repeat(plot_bytes / PLOT.len());
    let code = sources.iter().map(|source| {
        let outputs = json!([
            {"data": {"image/png": plot}, "metadata": {}, "output_type": "display_data"},
            {"name": "stdout", "output_type": "stream", "text": [printed]},
        ]);
        let lines: Vec<_> = source.split_inclusive('\n').collect();
        json!({"cell_type": "code", "metadata": {}, "outputs": outputs, "source": lines})
    });
    let title = json!({"cell_type": "markdown", "metadata": {}, "source": "# Café"});
    let cells: Vec<Value> = std::iter::once(title).chain(code).collect();
    let metadata = json!({"kernelspec": {"language": "python"}});
    format!("{:#}\n", json!({"cells": cells, "metadata": metadata, "nbformat": 4}))
}

/// The first line of a text that has these words, from 1.
pub fn line_with(text: &str, words: &str) -> u64 {
    (1..).zip(text.lines()).find(|(_, line)| line.contains(words)).unwrap().0
}
