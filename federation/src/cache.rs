//! Asking for memory before it is needed.
//!
//! An update follows a chain of pointers: index, object, last state. In a large world each link is a cache miss, and one
//! update at a time they are paid one after another. Following each link for a group of updates lets the misses overlap.

/// About as many misses as a core keeps in flight, with room to spare.
pub const GROUP: usize = 32;
const LINE: usize = 64;
/// Beyond this many bytes the processor sees for itself that memory is being read in order.
const MOST: usize = 4 * LINE;

/// Starts to bring a value into the cache, and does not wait for it.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let (start, last) = (std::ptr::from_ref(value).cast::<u8>(), size_of_val(value).clamp(1, MOST) - 1);
    for offset in (0..last).step_by(LINE).chain([last]) {
        branches::prefetch_read_data::<u8, 0>(start.wrapping_add(offset));
    }
}
