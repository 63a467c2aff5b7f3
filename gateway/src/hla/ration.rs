//! Holding back a WebSocket's bytes until its client has given the password. A frame is buffered whole before the
//! session sees any of it, so the session's own limit on strangers would come too late.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, ReadBuf};
use tokio::sync::oneshot;

/// Enough for the handshake and a stranger's longest message.
const STRANGER_BYTES: usize = 256 << 10;

pub(super) struct Rationed<R> {
    reader: R,
    read: usize,
    /// The ration ends when its sender is dropped.
    admission: Option<oneshot::Receiver<()>>,
}

impl<R> Rationed<R> {
    pub fn new(reader: R, admission: oneshot::Receiver<()>) -> Self {
        Self { reader, read: 0, admission: Some(admission) }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Rationed<R> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if let Some(admission) = this.admission.as_mut().filter(|_| this.read >= STRANGER_BYTES) {
            _ = ready!(Pin::new(admission).poll(cx));
            this.admission = None;
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut this.reader).poll_read(cx, buffer))?;
        this.read = this.read.saturating_add(buffer.filled().len() - before);
        Poll::Ready(Ok(()))
    }
}
