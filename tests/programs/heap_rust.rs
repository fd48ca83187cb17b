// Allocates through Rust's own interface; with --cfg bump, from an allocator that never calls malloc.
use std::alloc::{alloc, alloc_zeroed, dealloc, realloc, Layout};
use std::hint::black_box;

#[cfg(bump)]
mod bump {
    use std::alloc::{GlobalAlloc, Layout};
    use std::sync::atomic::{AtomicUsize, Ordering};

    struct Bump;
    #[repr(align(128))]
    struct Space([u8; 1 << 20]);
    static mut SPACE: Space = Space([0; 1 << 20]);
    static USED: AtomicUsize = AtomicUsize::new(0);

    unsafe impl GlobalAlloc for Bump {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            let start = USED.fetch_add((layout.size() + 127) & !127, Ordering::Relaxed);
            (std::ptr::addr_of_mut!(SPACE.0) as *mut u8).add(start)
        }
        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }

    #[global_allocator]
    static ALLOCATOR: Bump = Bump;
}

#[no_mangle]
#[inline(never)]
unsafe fn allocate() {
    let layout = Layout::from_size_align(100, 8).unwrap();
    dealloc(black_box(alloc_zeroed(layout)), layout);
    black_box(realloc(black_box(alloc(layout)), layout, 3000));
}

fn main() {
    unsafe { allocate() }
}
