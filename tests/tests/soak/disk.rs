//! A small disk for the recording and the store, and what was recorded on it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Command;

use nix::sched::{CloneFlags, unshare};
use simfed_tests::Host;
use tempfile::TempDir;

use crate::rig::FEDERATION;

pub struct Disk {
    folder: TempDir,
    pub datagrams: u64,
    /// Files that do not end with a whole packet.
    pub torn_files: u64,
    /// How many hours the gateway's wall clock was ahead, each time that changed. It stamps the federation's datagrams
    /// itself, and the kernel stamps those of DIS.
    pub clock_offsets: Vec<i64>,
    kernel_seconds: Option<u32>,
}

impl Disk {
    /// Moves this thread, and all that it starts from now on, into a mount namespace of its own.
    pub fn mount(host: &Host) -> Self {
        let folder = tempfile::tempdir().unwrap();
        unshare(CloneFlags::CLONE_NEWNS).expect("this test needs root");
        // libfaketime leaves files in /dev/shm if its program is killed.
        host.shell(&format!(
            "mount --make-rprivate /; mount -t tmpfs -o size=128m disk {:?}; mount -t tmpfs shm /dev/shm",
            folder.path()
        ));
        Self { folder, datagrams: 0, torn_files: 0, clock_offsets: Vec::new(), kernel_seconds: None }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn fill(&self) {
        let filled = io::copy(&mut io::repeat(0), &mut File::create(self.path("ballast")).unwrap());
        assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
    }

    pub fn make_room(&self) {
        fs::remove_file(self.path("ballast")).unwrap();
    }

    /// Reads and deletes the recording's files but for the latest few, unless the disk is meant to be full.
    pub fn sweep(&mut self, kept: usize) {
        if self.path("ballast").exists() {
            return;
        }
        let paths = fs::read_dir(&self.folder).unwrap().map(|entry| entry.unwrap().path());
        let mut files: Vec<_> = paths.filter(|path| path.extension().is_some_and(|it| it == "pcap")).collect();
        files.sort();
        for file in &files[..files.len().saturating_sub(kept)] {
            self.torn_files += u64::from(self.read(&fs::read(file).unwrap()).is_none());
            fs::remove_file(file).unwrap();
        }
    }

    fn read(&mut self, file: &[u8]) -> Option<()> {
        let word = if file.starts_with(&[0xa1]) { u32::from_be_bytes } else { u32::from_le_bytes };
        let mut rest = file.get(24..)?;
        while !rest.is_empty() {
            let (seconds, length) = (word(*rest.first_chunk()?), word(*rest.get(8..)?.first_chunk()?));
            let (frame, later) = rest.get(16..)?.split_at_checked(length as usize)?;
            if u16::from_be_bytes(*frame.get(36..)?.first_chunk()?) != FEDERATION.port() {
                self.kernel_seconds = Some(seconds);
            } else if let Some(true_seconds) = self.kernel_seconds {
                let hours = ((f64::from(seconds) - f64::from(true_seconds)) / 3600.0).round() as i64;
                self.clock_offsets.extend((self.clock_offsets.last() != Some(&hours)).then_some(hours));
            }
            self.datagrams += 1;
            rest = later;
        }
        Some(())
    }
}

impl Drop for Disk {
    /// A folder that is mounted on cannot be removed.
    fn drop(&mut self) {
        _ = Command::new("umount").arg("--lazy").arg(self.folder.path()).status();
    }
}
