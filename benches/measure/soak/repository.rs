//! A made-up Python project whose modules call each other, so that edits break other files.

use anyhow::Result;

use crate::scratch::Scratch;

pub const MODULES: usize = 8;
const FUNCTIONS: usize = 50;

pub fn create(scratch: &Scratch) -> Result<()> {
    scratch.git(&["init", "--quiet", "--initial-branch=main"])?;
    scratch.git(&["config", "user.name", "Benchmark"])?;
    scratch.git(&["config", "user.email", "benchmark@example.com"])?;
    // Git would leave it running in the background, and it could outlive the folder.
    scratch.git(&["config", "maintenance.auto", "false"])?;
    for module in 0..MODULES {
        let file = scratch.root.join(path_of(module));
        std::fs::create_dir_all(file.parent().unwrap_or(&scratch.root))?;
        std::fs::write(file, text_of(module))?;
    }
    commit(scratch)
}

pub fn commit(scratch: &Scratch) -> Result<()> {
    scratch.git(&["add", "--all"])?;
    scratch.git(&["commit", "--quiet", "--allow-empty", "--message=Work"]).map(drop)
}

pub fn path_of(module: usize) -> String {
    format!("{}.py", name_of(module).replace('.', "/"))
}

pub fn text_of(module: usize) -> String {
    let next = (module + 1) % MODULES;
    let functions = (0..FUNCTIONS).map(|number| {
        format!(
            "\n\ndef step_{module}_{number}(values, scale):\n    \"\"\"Größe 日本語 😀.\"\"\"\n    \
             total = sum(values) * scale\n    return part_{next}.step_{next}_{number}([total], 2)\n"
        )
    });
    let import = format!("import {} as part_{next}\n", name_of(next));
    let text: String = std::iter::once(import).chain(functions).collect();
    if module.is_multiple_of(2) { text } else { text.replace('\n', "\r\n") }
}

fn name_of(module: usize) -> String {
    format!("{}.part_{module}", ["shop", "shop.größe", "billing"][module % 3])
}
