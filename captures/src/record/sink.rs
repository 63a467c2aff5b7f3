//! Where a recording's bytes go: all of a flush, or none of it.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};

pub type Stream = Box<dyn Write + Send>;

/// Keeps what is written until it is flushed. A flush that fails is cut off the file again, so that the file ends with a
/// whole packet and can go on from there.
pub struct Sink {
    stream: Stream,
    /// A second handle on the stream, if that is a file.
    file: Option<File>,
    length: u64,
    unflushed: Vec<u8>,
    /// The failure that left half a packet in something that cannot be cut, such as a pipe.
    broken_by: Option<io::ErrorKind>,
}

impl Sink {
    pub fn on_stream(stream: Stream) -> Self {
        Self { stream, file: None, length: 0, unflushed: Vec::new(), broken_by: None }
    }

    pub fn on_file(file: File) -> io::Result<Self> {
        Ok(Self { file: Some(file.try_clone()?), ..Self::on_stream(Box::new(file)) })
    }

    fn cut_back(&mut self) -> bool {
        let Some(file) = &mut self.file else { return false };
        file.set_len(self.length).and_then(|()| file.seek(SeekFrom::Start(self.length))).is_ok()
    }
}

impl Write for Sink {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unflushed.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = match self.broken_by {
            Some(kind) => Err(kind.into()),
            None => self.stream.write_all(&self.unflushed).and_then(|()| self.stream.flush()),
        };
        match &result {
            Ok(()) => self.length += self.unflushed.len() as u64,
            Err(_) if self.broken_by.is_none() && self.cut_back() => {}
            Err(error) => self.broken_by = Some(error.kind()),
        }
        self.unflushed.clear();
        result
    }
}
