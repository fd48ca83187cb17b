// `handle` waits for a Mutex that `evict` holds, and `idle` waits on a Condvar.
use std::sync::{Condvar, Mutex};
use std::{fs, thread, time::Duration};

static CACHE: Mutex<u32> = Mutex::new(0);
static READY: Mutex<bool> = Mutex::new(false);
static CHANGED: Condvar = Condvar::new();

fn until_another_thread_sleeps() {
    let sleeps = |task: std::io::Result<fs::DirEntry>| {
        fs::read_to_string(task.unwrap().path().join("wchan")).map_or(false, |w| w.contains("futex"))
    };
    while !fs::read_dir("/proc/self/task").unwrap().any(sleeps) {
        thread::sleep(Duration::from_micros(200));
    }
    thread::sleep(Duration::from_millis(20));
}

#[no_mangle]
#[inline(never)]
fn handle() {
    *CACHE.lock().unwrap() += 1;
}

#[no_mangle]
#[inline(never)]
fn evict() {
    let guard = CACHE.lock().unwrap();
    let other = thread::spawn(handle);
    until_another_thread_sleeps();
    drop(guard);
    other.join().unwrap();
}

#[no_mangle]
#[inline(never)]
fn idle() {
    drop(CHANGED.wait_while(READY.lock().unwrap(), |ready| !*ready));
}

fn main() {
    evict();
    let other = thread::spawn(idle);
    until_another_thread_sleeps();
    *READY.lock().unwrap() = true;
    CHANGED.notify_one();
    other.join().unwrap();
}
