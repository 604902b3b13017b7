//! Splits what `git diff` prints into its files.

use anyhow::{Context, Result};

use crate::response::quoted;
use crate::{ChangedFile, ForgePatch};
use repo::patch::line::{FileHeader, split_names};

/// Parses a diff of many files. It fails if a file's name cannot be read.
pub fn files(diff: &str) -> Result<Vec<ChangedFile>> {
    // Each line of a hunk starts with a mark, so none can pass for a file's first line.
    let diff = format!("\n{diff}");
    let mut files: Vec<ChangedFile> = Vec::new();
    for section in diff.split("\ndiff --git ").skip(1) {
        let first = section.lines().next().unwrap_or_default();
        let mut file = file(section)
            .with_context(|| format!("cannot tell the file of `diff --git {}`", quoted(first)))?;
        // A file that becomes a link, or the reverse, is printed as deleted and then as added.
        let is_its_start = |previous: &mut ChangedFile| {
            previous.new_path.is_none() && previous.old_path == file.new_path
        };
        if let Some(deleted) = files.pop_if(is_its_start) {
            file = ChangedFile { old_path: deleted.old_path, patch: None, ..file };
        }
        files.push(file);
    }
    Ok(files)
}

fn file(section: &str) -> Option<ChangedFile> {
    let mut lines = section.split('\n').take_while(|line| !line.starts_with("@@ "));
    let names = lines.next()?;
    let mut header = FileHeader::default();
    for line in lines {
        header.read(line);
    }
    let is_copy = header.copied_to.is_some();
    let is_added = is_copy || header.created_mode.is_some();
    let new = match header.renamed_to.or(header.copied_to) {
        Some(name) => name,
        None => split_names(names)?.1.strip_prefix("b/")?.to_owned(),
    };
    Some(ChangedFile {
        old_path: (!is_added).then(|| header.renamed_from.unwrap_or_else(|| new.clone())),
        new_path: (!header.is_deleted).then_some(new),
        patch: (section.contains("\n@@ ") && !is_copy).then(|| ForgePatch::parse(section)),
    })
}

#[cfg(test)]
mod properties;

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &str = r#"diff --git a/a b/c.py b/a b/c.py
--- a/a b/c.py
+++ b/a b/c.py
@@ -1 +1 @@
-rename to x
+diff --git a/y b/y
diff --git a/old name "b/caf\303\251"
similarity index 100%
rename from old name
rename to "caf\303\251"
diff --git "a/\303\251.png" "b/\303\251.png"
new file mode 100644
Binary files /dev/null and "b/\303\251.png" differ
diff --git a/link b/link
deleted file mode 100644
diff --git a/link b/link
new file mode 120000
diff --git a/gone b/gone
deleted file mode 100644
"#;

    #[test]
    fn names_survive_spaces_accents_and_renames() {
        let files = files(DIFF).unwrap();
        let names = files.iter().map(|file| {
            [&file.old_path, &file.new_path].map(|path| path.as_deref().unwrap_or("-")).join(" > ")
        });
        assert_eq!(
            names.collect::<Vec<_>>(),
            ["a b/c.py > a b/c.py", "old name > café", "- > é.png", "link > link", "gone > -"]
        );
        let patched = files[0].patch.as_ref().unwrap().apply("rename to x\n");
        assert_eq!(patched.unwrap(), "diff --git a/y b/y\n");
        assert!(files[2].patch.is_none());
    }
}
