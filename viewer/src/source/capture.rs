//! A capture file, indexed in the background.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::Context;
use simfed_captures::Reader;

use super::{Shared, Source, Status};
use crate::recording::{Recording, Traffic};

/// Tells the stage how much has been read.
struct Progress {
    file: File,
    read: u64,
    length: u64,
    shared: Shared,
}

impl Read for Progress {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.read += count as u64;
        // A pipe has no length.
        self.shared.lock().status = Status::Indexing(self.read.min(self.length) as f32 / self.length.max(1) as f32);
        Ok(count)
    }
}

impl Source {
    /// Opens a capture. The stage gets its recording when it has been indexed.
    pub fn capture(path: &Path, traffic: Traffic) -> anyhow::Result<Self> {
        let failure = format!("cannot show {}", path.display());
        let file = File::open(path).context(failure.clone())?;
        let length = file.metadata().context(failure.clone())?.len();
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        let source = Self::start(name, move |shared, _| {
            let reader = Reader::new(Progress { file, read: 0, length, shared: shared.clone() });
            let recording = reader.map_err(Into::into).and_then(|it| Recording::index(it, traffic)).context(failure)?;
            let mut stage = shared.lock();
            recording.warnings.iter().for_each(|warning| stage.tell(warning.clone()));
            (stage.recording, stage.status) = (Some(recording), Status::Ready);
            Ok(())
        });
        Ok(source.detached())
    }
}
