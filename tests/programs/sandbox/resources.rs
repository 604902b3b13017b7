//! The limits on memory and processes. Every program here is bounded, and waits to be ended.

use support::sandbox::assert_limited;

#[test]
fn memory_is_counted_over_all_processes_and_only_when_used() {
    let holding = |megabytes: u32| {
        format!("python3 -c 'import time; a = b\"a\" * ({megabytes} << 20); time.sleep(600)'")
    };
    let reserving_and_sharing = "python3 -c '
import mmap, os, time
reserved, shared = mmap.mmap(-1, 1 << 30), b\"a\" * (40 << 20)
os.fork(); os.fork(); time.sleep(0.3)'";
    let unmapped = "python3 -c '
import os, time
file = os.memfd_create(\"a\")
for _ in range(150): os.write(file, bytes(1 << 20))
time.sleep(600)'";
    let several = format!("for n in 1 2 3 4; do setsid {} & done; wait", holding(40));
    assert_limited(
        "command_memory_bytes",
        100 << 20,
        reserving_and_sharing,
        &[&holding(150), &several, unmapped],
    );
}

#[test]
fn processes_and_threads_are_counted() {
    let threads = "python3 -c '
import threading, time
for _ in range(40): threading.Thread(target=time.sleep, args=[600]).start()'";
    let orphans = "for n in $(seq 40); do (setsid sleep 600 &); done; sleep 600";
    assert_limited(
        "command_processes",
        20,
        "for n in $(seq 40); do env true; done",
        &[orphans, threads],
    );
}
