//! A real file system that is full.

use support::project::{Project, Run, binary};
use support::scripts::*;

/// The repository is copied to a small file system, which is then filled.
const ON_A_FULL_DISK: &str = r#"
mkdir "$HOME/small" && mount -t tmpfs -o size=2000000 small "$HOME/small" &&
cp -R . "$HOME/small" && cd "$HOME/small" || exit
id=$("$1" review --output json | sed -n 's/.*"id": "\(.*\)".*/\1/p' | head -n 1)
git stash -q && git stash apply -q
cat /dev/zero >.git/filler
"$1" fix --all --yes
echo "fix: $?"
"$1" dismiss "$id"
echo "dismiss: $?"
rm .git/filler
git diff --stat stash && git ls-files --others
"$1" fix --all --yes >/dev/null && cat page.py till.py
"#;

#[test]
fn on_a_full_disk_nothing_changes() {
    let user = "from cart import total\n";
    let cart = "def total(prices):\n    return sum(prices)\n";
    let project = Project::with(&[("cart.py", cart), ("page.py", user), ("till.py", user)]);
    project.write("cart.py", cart.replace("total", "grand_total"));
    let mut command = project.command("unshare");
    command.args(["--map-root-user", "--mount"]);
    let run = Run::of(command.args(["sh", "-c", ON_A_FULL_DISK, "sh", binary()]), "");
    let mended = user.replace("total", "grand_total").repeat(2);
    assert_eq!(run.stdout, format!("fix: 2\ndismiss: 2\n{mended}"), "{}", run.stderr);
    assert_has(
        &run.stderr,
        &["nothing was changed: cannot write page.py", "No space left on device"],
    );
}
