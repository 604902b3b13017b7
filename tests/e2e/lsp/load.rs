//! A server that is busy.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use serde_json::json;
use support::lsp::{Client, range};
use support::model::ModelServer;

use super::{FAULTY, faulty_project, finding, submit};

fn wait_until_wanted(lock: &File) {
    let (start, inode) = (Instant::now(), format!(":{} ", lock.metadata().unwrap().ino()));
    let is_waiter = |line: &str| line.contains("->") && line.contains(&inode);
    while !std::fs::read_to_string("/proc/locks").unwrap().lines().any(is_waiter) {
        assert!(start.elapsed() < Duration::from_mins(1), "nothing waits for the lock");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn actions_are_answered_while_every_worker_is_held_up() {
    let model = ModelServer::chat(|_| submit(&[finding()]));
    let mut project = faulty_project(&model);
    project.set_env("TOKIO_WORKER_THREADS", "1");
    let mut client = Client::start(&project);
    client.open("stats.py", FAULTY);
    client.review();

    let lock = File::open(project.root.join(".git/secondlook/state/board.lock")).unwrap();
    lock.lock().unwrap();
    // It waits for the lock on the only worker, so nothing is published meanwhile.
    client.command("review", &json!({}));
    wait_until_wanted(&lock);
    client.type_in("stats.py", &range(0, 0, 0, 0), "# 😀\n");
    let quick = client.actions("stats.py", 3, &json!({"diagnostics": [], "only": ["quickfix"]}));
    assert_eq!(quick[0]["diagnostics"][0]["range"], range(3, 19, 3, 36));

    lock.unlock().unwrap();
    client.until(|client| (client.sent_so_far("window/showMessage").len() == 2).then_some(()));
    client.diagnostics_on("stats.py", &[3]);
}
