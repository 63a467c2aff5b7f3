//! The recorder: batching, rotation, and disks that stall or fill.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc;
use std::time::Duration;

use simfed_captures::{Datagram, Format, Reader, RecordError, RecordOptions, Recorder};
use simfed_federation::time::Time;

fn at(millis: u64) -> Time {
    Time::ZERO + Duration::from_millis(millis)
}

fn datagram(time: Time, payload: &[u8]) -> Datagram<'_> {
    let (source, destination) = ("10.0.0.1:3000".parse().unwrap(), "239.1.2.3:3000".parse().unwrap());
    Datagram { frame: 0, time, source, destination, payload }
}

/// The first byte of each datagram in each file, by file name.
fn contents(directory: &Path) -> Vec<(String, Vec<u8>)> {
    let read = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.unwrap();
        let mut reader = Reader::open(entry.path()).unwrap();
        let bytes =
            std::iter::from_fn(|| reader.next_datagram().unwrap().map(|datagram| datagram.payload[0])).collect();
        (entry.file_name().into_string().unwrap(), bytes)
    };
    let mut files: Vec<_> = fs::read_dir(directory).unwrap().map(read).collect();
    files.sort();
    files
}

/// A disk that does what the test says with each write.
struct Disk<F>(F);

impl<F: FnMut(&[u8]) -> io::Result<()>> Write for Disk<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_lone_datagram_is_written_at_the_deadline() {
    let (sender, writes) = mpsc::channel();
    let disk = Disk(move |bytes: &[u8]| sender.send(bytes.to_vec()).map_err(io::Error::other));
    let mut recorder = Recorder::to_stream(disk, "disk", Format::Pcap).unwrap();
    assert_eq!(writes.recv().unwrap().len(), 24);
    assert_eq!(recorder.poll(at(0)), Time::NEVER);
    recorder.record(&datagram(at(0), b"lone"));
    assert_eq!([10, 209, 210].map(|millis| recorder.poll(at(millis))), [at(210), at(210), Time::NEVER]);
    assert!(writes.recv_timeout(Duration::from_secs(30)).unwrap().ends_with(b"lone"));
}

#[test]
fn files_rotate_by_size_and_time_and_pass_over_existing_ones() {
    let directory = tempfile::tempdir().unwrap();
    let options = RecordOptions { path: directory.path().join("a.b.pcapng"), ..RecordOptions::default() };
    let by_size = RecordOptions { rotate_size: Some(3000), ..options.clone() };
    let by_time = RecordOptions { rotate_every: Some(Duration::from_secs(2)), ..options };
    let mut bytes = 0;
    for options in [by_size, by_time] {
        let mut recorder = Recorder::start(options).unwrap();
        (0..5).for_each(|index| recorder.record(&datagram(at(u64::from(index) * 1000), &[index; 1000])));
        bytes += recorder.finish().unwrap().bytes;
    }
    let expected = (1..).zip([&[0, 1, 2][..], &[3, 4], &[0, 1], &[2, 3], &[4]]);
    let expected: Vec<_> = expected.map(|(number, held)| (format!("a.b-0000{number}.pcapng"), held.to_vec())).collect();
    assert_eq!(contents(directory.path()), expected);
    let sizes = fs::read_dir(directory.path()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len());
    assert_eq!(bytes, sizes.sum::<u64>());
}

#[test]
fn a_clock_that_is_set_back_starts_a_new_file() {
    let directory = tempfile::tempdir().unwrap();
    let (path, rotate_every) = (directory.path().join("a.pcap"), Some(Duration::from_secs(2)));
    let mut recorder = Recorder::start(RecordOptions { path, rotate_every, ..RecordOptions::default() }).unwrap();
    (0..)
        .zip([60_000, 59_999, 1000, 2000, 3000])
        .for_each(|(index, time)| recorder.record(&datagram(at(time), &[index])));
    recorder.finish().unwrap();
    let held: Vec<_> = contents(directory.path()).into_iter().map(|(_, held)| held).collect();
    assert_eq!(held, [&[0, 1][..], &[2, 3], &[4]]);
}

#[test]
fn a_recording_goes_on_when_its_folder_is_back() {
    let directory = tempfile::tempdir().unwrap();
    let (folder, elsewhere) = (directory.path().join("here"), directory.path().join("away"));
    fs::create_dir(&folder).unwrap();
    let options = RecordOptions { path: folder.join("a.pcap"), rotate_size: Some(1000), ..RecordOptions::default() };
    let mut recorder = Recorder::start(options).unwrap();
    let status = Arc::clone(recorder.status());
    let mut record = |index: u8| {
        recorder.record(&datagram(at(0), &[index; 1000]));
        recorder.poll(at(0));
        recorder.poll(at(1000));
        while status.counts().written + status.counts().dropped <= u64::from(index) {
            std::thread::sleep(Duration::from_millis(5));
        }
    };
    record(0);
    fs::rename(&folder, &elsewhere).unwrap();
    [1, 2].into_iter().for_each(&mut record);
    fs::rename(&elsewhere, &folder).unwrap();
    record(3);
    assert!(recorder.finish().is_err() && status.present_failure().is_none());
    assert_eq!(contents(&folder), [("a-00001.pcap".into(), vec![0]), ("a-00002.pcap".into(), vec![3])]);
    assert_eq!(status.counts().dropped, 2);
}

#[test]
fn a_file_is_replaced_only_when_asked() {
    let directory = tempfile::tempdir().unwrap();
    let options = RecordOptions { path: directory.path().join("a.pcap"), ..RecordOptions::default() };
    Recorder::start(options.clone()).unwrap().record(&datagram(at(0), &[1]));
    assert!(matches!(Recorder::start(options.clone()), Err(RecordError::Exists(_))));
    assert_eq!(contents(directory.path())[0].1, [1]);
    Recorder::start(RecordOptions { overwrite: true, ..options }).unwrap().record(&datagram(at(0), &[2]));
    assert_eq!(contents(directory.path())[0].1, [2]);
}

#[test]
fn a_stalled_disk_costs_counted_drops_and_no_waiting() {
    let (release, stall) = mpsc::channel::<()>();
    release.send(()).unwrap();
    let disk = Disk(move |_: &[u8]| stall.recv().or(Ok(())));
    let mut recorder = Recorder::to_stream(disk, "disk", Format::Pcapng).unwrap();
    (0..1200).for_each(|index| {
        recorder.record(&datagram(at(index * 1000), &[0; 65_000]));
        recorder.poll(at(index * 1000));
        recorder.poll(at(index * 1000 + 500));
    });
    drop(release);
    let counts = recorder.finish().unwrap();
    assert!((64 << 20..65 << 20).contains(&(counts.written * 65_100)), "{counts:?}");
    assert_eq!(counts.written + counts.dropped, 1200);
}

#[test]
fn a_full_disk_is_reported_and_every_datagram_is_accounted_for() {
    let mut room = 600_000_usize;
    let disk = Disk(move |bytes: &[u8]| {
        room = room.checked_sub(bytes.len()).ok_or(ErrorKind::StorageFull)?;
        Ok(())
    });
    let mut recorder = Recorder::to_stream(disk, "disk", Format::Pcapng).unwrap();
    (0..2000).for_each(|_| recorder.record(&datagram(at(0), &[0; 1000])));
    let status = Arc::clone(recorder.status());
    assert_eq!(recorder.finish().unwrap_err().to_string(), "cannot write disk: no storage space");
    let counts = status.counts();
    assert!((400..600).contains(&counts.written), "{counts:?}");
    assert_eq!(counts.written + counts.dropped, 2000);
}
