//! Simulation traffic from and to capture files, paced replay, and a synthetic exercise.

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
