//! Undoing `SO_LINGER` on connections that a library has opened, and gives no access to.

use std::net::SocketAddr;
use std::os::fd::BorrowedFd;

use socket2::SockRef;

/// Makes closing this process's connections from these local addresses return at once, and says how many it changed.
/// The kernel still delivers what has been written.
#[expect(unsafe_code, reason = "the sockets belong to a library")]
pub fn stop_lingering(local: &[SocketAddr]) -> usize {
    let stop = |&descriptor: &i32| {
        // SAFETY: it is not -1. Its owner may close it meanwhile, and then these calls fail, or reach a new socket and
        // give that the setting which it starts with.
        let descriptor = unsafe { BorrowedFd::borrow_raw(descriptor) };
        let socket = SockRef::from(&descriptor);
        socket.local_addr().ok().and_then(|it| it.as_socket()).is_some_and(|it| local.contains(&it))
            && socket.linger().is_ok_and(|it| it.is_some())
            && socket.set_linger(None).is_ok()
    };
    let open = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(stop).count()
}
