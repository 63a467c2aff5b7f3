//! A window on a byte stream, gunzipped if need be.

use std::fmt;
use std::io::{self, Cursor, ErrorKind, Read};
use std::ops::Range;

use flate2::read::MultiGzDecoder;

/// Large enough to make system calls rare, small enough to stay in the processor's cache.
const WINDOW: usize = 128 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

pub struct Input {
    source: Box<dyn Read + Send>,
    buffer: Vec<u8>,
    unread: Range<usize>,
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").field("unread", &self.unread).finish_non_exhaustive()
    }
}

impl Input {
    pub fn new(mut source: Box<dyn Read + Send>) -> io::Result<Self> {
        let mut magic = Vec::new();
        source.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
        let is_gzip = magic == GZIP_MAGIC;
        let whole = Cursor::new(magic).chain(source);
        let source: Box<dyn Read + Send> = if is_gzip { Box::new(MultiGzDecoder::new(whole)) } else { Box::new(whole) };
        Ok(Self { source, buffer: vec![0; WINDOW], unread: 0..0 })
    }

    /// Makes `count` bytes available, or returns false at the end. It never waits for more than it was asked for.
    pub fn fill(&mut self, count: usize, before_waiting: &mut dyn FnMut()) -> io::Result<bool> {
        self.buffer.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        while self.unread.end < count {
            // Growing only as bytes arrive keeps a false length from costing memory.
            if self.unread.end == self.buffer.len() {
                self.buffer.resize(self.buffer.len() * 2, 0);
            }
            before_waiting();
            match self.source.read(&mut self.buffer[self.unread.end..]) {
                Ok(0) => return Ok(false),
                Ok(read) => self.unread.end += read,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }

    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.buffer[self.unread.clone()]
    }

    /// Consumes `count` available bytes. The range is good for [`Self::bytes`] until the next [`Self::fill`].
    #[inline]
    pub fn consume(&mut self, count: usize) -> Range<usize> {
        self.unread.start += count;
        self.unread.start - count..self.unread.start
    }

    #[inline]
    pub fn bytes(&self, range: Range<usize>) -> &[u8] {
        &self.buffer[range]
    }
}
