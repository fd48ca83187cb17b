// A panic takes a backtrace, which must be as deep as it always was, and then ends the program.
// exit: 101
// path: outer;inner 10
use std::ffi::c_void;

extern "C" {
    fn backtrace(frames: *mut *mut c_void, most: i32) -> i32;
}

#[no_mangle]
#[inline(never)]
pub fn inner(round: usize) {
    assert!(round < 9);
}

#[no_mangle]
#[inline(never)]
pub fn outer(round: usize) {
    inner(round);
    println!("{}", round);
}

fn main() {
    std::panic::set_hook(Box::new(|_| {
        let mut frames = [std::ptr::null_mut(); 64];
        println!("{} frames", unsafe { backtrace(frames.as_mut_ptr(), 64) });
    }));
    (0..10).for_each(outer);
}
