pub mod database;
pub mod forge;
pub mod http;
pub mod latch;
pub mod model;
pub mod project;
pub mod screen;
pub mod scripts;

/// Waits for something that no message announces.
#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !has_happened() {
        assert!(started.elapsed().as_secs() < 60, "waited in vain until {what}");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
