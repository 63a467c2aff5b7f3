//! Simulation traffic from and to capture files, paced replay, and a synthetic exercise.
//!
//! | To | Use |
//! |---|---|
//! | Read or write pcap and pcapng | [`Reader`], [`Writer`], and [`Recorder`] for files that rotate |
//! | Tell DIS from native traffic and from the rest | [`Classifier`] |
//! | Keep what a filter is true of | [`Selector`], [`NativeSelector`] |
//! | Summarise, or turn into JSON or tracks | [`Survey`], [`Dumper`], [`TrackWriter`] |
//! | Send it again, on time | [`Player`], [`Republisher`] |
//! | Make traffic | [`synthetic`] |
//!
//! This writes ten seconds of an exercise as a capture, and reads it back. [`Reader::open`] takes a file's path.
//!
//! ```
//! use std::io::Cursor;
//! use std::time::Duration;
//!
//! use simfed_captures::synthetic::{Exercise, Scenario};
//! use simfed_captures::{Datagram, Format, Reader, Survey, Writer};
//! use simfed_federation::time::Time;
//!
//! let start = Time::ZERO + Duration::from_secs(1_735_732_800);
//! let mut exercise = Exercise::new(Scenario { entities: 12, start, ..Scenario::default() })?;
//! let (source, destination) = ("192.0.2.1:3000".parse()?, "239.1.2.3:3000".parse()?);
//! let mut writer = Writer::new(Vec::new(), Format::Pcapng)?;
//! while let Some((time, payload)) = exercise.poll(start + Duration::from_secs(10)) {
//!     writer.write(&Datagram { frame: 0, time, source, destination, payload })?;
//! }
//!
//! let (mut reader, mut survey) = (Reader::new(Cursor::new(writer.finish()?))?, Survey::default());
//! while let Some(datagram) = reader.next_datagram()? {
//!     survey.add(&datagram);
//! }
//! let report = survey.report();
//! assert!(report.entities >= 12 && report.malformed == 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod datagram;
mod dump;
mod native;
mod protocol;
mod read;
mod record;
mod replay;
mod select;
mod states;
mod survey;
pub mod synthetic;
mod text;
mod timeline;
mod tracks;
mod write;

pub use datagram::Datagram;
pub use dump::Dumper;
pub use native::{Announcements, Mirror, NativeReport, NativeSelector, NodeReport, ObjectReport, StreamReport};
pub use protocol::{Classifier, Protocol};
pub use read::{ReadError, Reader, Skipped, Warning};
pub use record::{RecordCounts, RecordError, RecordOptions, RecordStatus, Recorder};
pub use replay::{Outlet, Player, ReplayCounts, ReplayOptions, RepublishCounts, Republisher, Speed, Venue};
pub use select::Selector;
pub use survey::{EntityReport, Fault, Report, SenderReport, Survey, TypeReport};
pub use timeline::{Span, Timeline};
pub use tracks::{TrackFormat, TrackWriter};
pub use write::{Format, Writer};
