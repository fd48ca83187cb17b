// Panics unwind through destructors, to catch_unwind and to the top of a thread.
// exit: 0
// calls: release 110
// calls: fail 110
// path: attempt;guarded;fail 100
// path: attempt;survived 50
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{panic, thread};

static RELEASES: AtomicUsize = AtomicUsize::new(0);
static SURVIVALS: AtomicUsize = AtomicUsize::new(0);

struct Guard;

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        release();
    }
}

#[no_mangle]
#[inline(never)]
pub fn release() {
    RELEASES.fetch_add(1, SeqCst);
}

#[no_mangle]
#[inline(never)]
pub fn fail(round: usize) {
    assert!(round % 2 == 0);
}

#[no_mangle]
#[inline(never)]
pub fn guarded(round: usize) {
    let _guard = Guard;
    fail(round);
}

#[no_mangle]
#[inline(never)]
pub fn survived() {
    SURVIVALS.fetch_add(1, SeqCst);
}

#[no_mangle]
#[inline(never)]
pub fn attempt(round: usize) {
    if panic::catch_unwind(|| guarded(round)).is_err() {
        survived();
    }
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    (0..100).for_each(attempt);
    for _ in 0..10 {
        assert!(thread::spawn(|| guarded(1)).join().is_err());
    }
    println!("{} {}", RELEASES.load(SeqCst), SURVIVALS.load(SeqCst));
}
