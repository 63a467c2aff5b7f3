//! A capture made ready for seeking.
//!
//! Indexing plays the capture once, and writes two temporary files: every [`Change`], and now and then the whole
//! scene. A seek restores the last scene before its goal and applies the changes since, so it ends in exactly the state
//! that playing does. A scene is saved after a number of changes in proportion to its size, which bounds both the time
//! that a seek takes and the disk that the scenes add.

mod marks;
mod player;
mod traffic;

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use anyhow::{Context, ensure};
use simfed_captures::Reader;
use simfed_federation::schema::Schema;
use simfed_federation::time::Time;

use crate::scene::{Change, Scene};
use crate::source::Sink;
pub use marks::{Mark, Marks};
pub use player::Player;
pub use traffic::Traffic;

const CHANGES_PER_OBJECT: usize = 4;
const LEAST_CHANGES: usize = 4000;
/// A change's time and length.
const HEADER: usize = 12;

/// A saved scene.
#[derive(Debug)]
struct Keyframe {
    time: Time,
    bytes: std::ops::Range<u64>,
    /// Where the next change starts.
    resume_at: u64,
}

/// Makes a [`Recording`] of the changes that it is given.
#[derive(Debug)]
pub struct Indexer {
    scene: Scene,
    changes: BufWriter<File>,
    written: u64,
    scenes: File,
    keyframes: Vec<Keyframe>,
    since_keyframe: usize,
    marks: Marks,
    buffer: Vec<u8>,
    failure: Option<anyhow::Error>,
}

impl Sink for Indexer {
    fn scene(&self) -> &Scene {
        &self.scene
    }

    fn set_schema(&mut self, schema: &Schema) {
        self.scene.set_schema(schema);
    }

    fn take(&mut self, now: Time, change: Change<'_>) {
        if self.failure.is_none() {
            self.failure = self.write(now, change).err();
        }
    }
}

impl Indexer {
    pub fn new() -> anyhow::Result<Self> {
        let file = || tempfile::tempfile().with_context(no_room);
        let mut indexer = Self {
            scene: Scene::default(),
            changes: BufWriter::with_capacity(1 << 18, file()?),
            written: 0,
            scenes: file()?,
            keyframes: Vec::new(),
            since_keyframe: 0,
            marks: Marks::default(),
            buffer: Vec::new(),
            failure: None,
        };
        indexer.save_scene(Time::ZERO).with_context(no_room)?;
        Ok(indexer)
    }

    fn write(&mut self, now: Time, change: Change<'_>) -> anyhow::Result<()> {
        self.buffer.clear();
        self.buffer = postcard::to_extend(&change, std::mem::take(&mut self.buffer))?;
        self.changes.write_all(&now.as_nanos().to_le_bytes())?;
        self.changes.write_all(&u32::try_from(self.buffer.len())?.to_le_bytes())?;
        self.changes.write_all(&self.buffer)?;
        self.written += (HEADER + self.buffer.len()) as u64;
        self.marks.note(&self.scene, now, &change);
        self.scene.apply(now, change);
        self.since_keyframe += 1;
        if self.since_keyframe >= LEAST_CHANGES.max(CHANGES_PER_OBJECT * self.scene.tracks().len()) {
            self.save_scene(now)?;
        }
        Ok(())
    }

    fn save_scene(&mut self, time: Time) -> anyhow::Result<()> {
        let (saved, start) = (self.scene.save()?, self.keyframes.last().map_or(0, |last| last.bytes.end));
        self.scenes.write_all(&saved)?;
        self.keyframes.push(Keyframe { time, bytes: start..start + saved.len() as u64, resume_at: self.written });
        self.since_keyframe = 0;
        Ok(())
    }

    /// Ends a recording of this length.
    pub fn finish(self, length: Duration) -> anyhow::Result<Recording> {
        self.failure.map_or(Ok(()), Err).with_context(no_room)?;
        let mut changes = self.changes.into_inner().map_err(io::IntoInnerError::into_error).with_context(no_room)?;
        changes.rewind()?;
        Ok(Recording {
            length,
            marks: self.marks,
            schema: self.scene.schema().clone(),
            warnings: Vec::new(),
            changes: BufReader::with_capacity(1 << 18, changes),
            changes_end: self.written,
            scenes: self.scenes,
            keyframes: self.keyframes,
            read: 0,
            reached: None,
            buffer: Vec::new(),
        })
    }
}

fn no_room() -> String {
    format!("cannot write the index in {}; set TMPDIR to a folder with room", std::env::temp_dir().display())
}

/// An indexed capture. Its times count from [`Time::ZERO`] at the first simulation datagram.
#[derive(Debug)]
pub struct Recording {
    pub length: Duration,
    pub marks: Marks,
    /// What of the capture is missing, and why.
    pub warnings: Vec<String>,
    schema: Schema,
    changes: BufReader<File>,
    changes_end: u64,
    scenes: File,
    keyframes: Vec<Keyframe>,
    /// Where the next change starts.
    read: u64,
    /// The time of the scene that was last given.
    reached: Option<Time>,
    buffer: Vec<u8>,
}

impl Recording {
    /// Reads a capture to its end.
    pub fn index(mut reader: Reader, mut traffic: Traffic) -> anyhow::Result<Self> {
        let mut indexer = Indexer::new()?;
        while let Some(datagram) = reader.next_datagram()?.filter(|_| indexer.failure.is_none()) {
            traffic.take(&datagram, &mut indexer);
        }
        let recording = indexer.finish(traffic.position())?;
        ensure!(recording.changes_end > 0, "it has no entities; `simfed inspect` says what it does have");
        let warnings = reader.warning().map(ToString::to_string).into_iter().chain(traffic.warning()).collect();
        Ok(Self { warnings, ..recording })
    }

    /// The size of the temporary files, in bytes.
    pub fn disk_used(&self) -> u64 {
        self.changes_end + self.keyframes.last().map_or(0, |last| last.bytes.end)
    }

    /// Brings a scene to `goal`, by the shorter way. It must be the scene of the last call.
    pub fn seek(&mut self, scene: &mut Scene, goal: Time) -> anyhow::Result<()> {
        let keyframe = &self.keyframes[self.keyframes.partition_point(|it| it.time <= goal).saturating_sub(1)];
        // Playing past a keyframe is cheaper than loading it.
        let is_far = keyframe.resume_at.saturating_sub(self.read) > keyframe.bytes.end - keyframe.bytes.start;
        if self.reached.take().is_none_or(|reached| goal < reached) || is_far {
            self.buffer.resize((keyframe.bytes.end - keyframe.bytes.start) as usize, 0);
            self.scenes.read_exact_at(&mut self.buffer, keyframe.bytes.start)?;
            scene.set_schema(&self.schema);
            scene.restore(&self.buffer)?;
            self.read = self.changes.seek(SeekFrom::Start(keyframe.resume_at))?;
        }
        while self.read < self.changes_end {
            let (mut time, mut length) = ([0; 8], [0; 4]);
            self.changes.read_exact(&mut time)?;
            let time = Time::from_nanos(i64::from_le_bytes(time));
            if time > goal {
                self.changes.seek_relative(-8)?;
                break;
            }
            self.changes.read_exact(&mut length)?;
            self.buffer.resize(u32::from_le_bytes(length) as usize, 0);
            self.changes.read_exact(&mut self.buffer)?;
            self.read += (HEADER + self.buffer.len()) as u64;
            scene.apply(time, postcard::from_bytes(&self.buffer)?);
        }
        self.reached = Some(goal);
        Ok(())
    }
}
