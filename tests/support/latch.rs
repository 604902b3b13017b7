//! Holds the model's reply back for as long as a test needs.

use std::sync::{Arc, Condvar, Mutex};

/// A barrier that a script waits at until the test opens it.
#[derive(Clone, Default)]
pub struct Latch(Arc<(Mutex<LatchState>, Condvar)>);

#[derive(Default)]
struct LatchState {
    reached: bool,
    open: bool,
}

impl Latch {
    /// A latch that holds nothing back.
    pub fn opened() -> Self {
        let latch = Self::default();
        latch.open();
        latch
    }

    /// Lets every script through, now and later.
    pub fn open(&self) {
        self.update_and_wait(|state| state.open = true, |_| true);
    }

    /// Waits, in a script, until the latch is open.
    pub fn pass(&self) {
        self.update_and_wait(|state| state.reached = true, |state| state.open);
    }

    /// Waits, in a test, until a script has come to the latch.
    pub fn wait_until_reached(&self) {
        assert!(self.update_and_wait(|_| (), |state| state.reached), "the model was never asked");
    }

    fn update_and_wait(&self, update: fn(&mut LatchState), done: fn(&LatchState) -> bool) -> bool {
        let (state, changed) = &*self.0;
        let mut state = state.lock().unwrap();
        update(&mut state);
        changed.notify_all();
        let patience = std::time::Duration::from_mins(2);
        !changed.wait_timeout_while(state, patience, |state| !done(state)).unwrap().1.timed_out()
    }
}
