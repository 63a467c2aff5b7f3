//! Entities' tracks as CSV, KML or Tacview ACMI, streamed in bounded memory.

mod acmi;
mod csv;
mod kml;

use std::fmt;
use std::io::{self, Write};
use std::time::Duration;

use foldhash::HashMap;
use simfed_federation::cache::{GROUP, prefetch};
use simfed_federation::filter::Filter;
use simfed_federation::geodesy::{Attitude, Geodetic};
use simfed_federation::motion::Kinematics;
use simfed_federation::time::Time;
use simfed_pdus::dis::{EntityId, EntityStateView, EntityType, Force, Marking, PduType, frames};
use simfed_pdus::names::Names;

use crate::native::Mirrors;
use crate::select::Memory;
use crate::states::{Key, entity_number};
use crate::{Datagram, Selector};

/// With more entities than this at once, every track is ended and begins again at its next update.
const MAX_TRACKS: usize = 100_000;
/// How often tracks are checked for having timed out.
const SWEEP_PERIOD: Duration = Duration::from_secs(2);
const WRITE_BYTES: usize = 128 << 10;

/// A format for tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TrackFormat {
    Csv,
    Kml,
    Acmi,
}

/// What a format does. Each method appends to `out`.
trait Style {
    fn header(&mut self, out: &mut Vec<u8>);

    /// The text that says which entity a track is, made once for as long as that stays the same.
    fn label(&self, identity: &Identity, names: &Names) -> Vec<u8>;

    fn update(&mut self, track: &mut Track, update: &Update<'_>, out: &mut Vec<u8>);

    /// Whether the tracks hold so much that they must be written with [`Self::spill`].
    fn is_full(&self) -> bool {
        false
    }

    fn spill(&mut self, _track: &mut Track, _out: &mut Vec<u8>) {}

    fn end(&mut self, _track: &mut Track, _position: Duration, _out: &mut Vec<u8>) {}

    fn footer(&mut self, _out: &mut Vec<u8>) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Identity {
    exercise: u8,
    id: EntityId,
    marking: Marking,
    force: Force,
    entity_type: EntityType,
}

impl Identity {
    /// 0 for no side, and then 1, 2 and 3 for any friendly, opposing and neutral force.
    fn side(&self) -> usize {
        if (1..=30).contains(&self.force.0) { usize::from(self.force.0 - 1) % 3 + 1 } else { 0 }
    }

    fn type_name(&self, names: &Names) -> String {
        names.entity_type(self.entity_type).to_string()
    }

    fn force_name(&self, names: &Names) -> String {
        names.value(Force::UID, self.force.0.into()).map_or_else(|| self.force.0.to_string(), str::to_owned)
    }
}

struct Track {
    identity: Identity,
    label: Box<[u8]>,
    /// The position in the capture at which it times out.
    expires: Duration,
    /// Whether its label has yet to be written.
    is_new: bool,
    is_destroyed: bool,
    /// For a format that cannot write them as they come.
    points: Vec<(Time, Geodetic)>,
}

struct Update<'a> {
    datagram: &'a Datagram<'a>,
    position: Duration,
    entity: EntityStateView<'a>,
    place: Geodetic,
}

impl Update<'_> {
    /// A heading that would print as 360 at this `resolution` is 0.
    fn attitude(&self, resolution: f64) -> Attitude {
        let attitude = Attitude::from_euler(self.entity.orientation().into(), &self.place);
        if attitude.heading >= 360.0 - resolution / 2.0 { Attitude { heading: 0.0, ..attitude } } else { attitude }
    }

    fn has_place(&self) -> bool {
        (self.place.latitude + self.place.longitude + self.place.height).is_finite()
    }
}

/// Writes a point for each Entity State and Entity State Update that a filter keeps. It needs no buffered stream.
pub struct TrackWriter<'a, W> {
    selector: Selector,
    mirrors: Mirrors,
    names: &'a Names,
    tracks: Tracks<W>,
    next_sweep: Duration,
    points: u64,
}

struct Tracks<W> {
    style: Box<dyn Style>,
    open: HashMap<u64, Track>,
    buffer: Vec<u8>,
    out: W,
}

impl<W> fmt::Debug for TrackWriter<'_, W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TrackWriter").field("points", &self.points).finish_non_exhaustive()
    }
}

impl<'a, W: Write> TrackWriter<'a, W> {
    pub fn new(out: W, format: TrackFormat, filter: Option<Filter>, names: &'a Names) -> Self {
        let mut style: Box<dyn Style> = match format {
            TrackFormat::Csv => Box::<csv::Csv>::default(),
            TrackFormat::Kml => Box::<kml::Kml>::default(),
            TrackFormat::Acmi => Box::<acmi::Acmi>::default(),
        };
        let mut buffer = Vec::new();
        style.header(&mut buffer);
        let tracks = Tracks { style, open: HashMap::default(), buffer, out };
        Self {
            selector: Selector::remembering(filter, Memory::Entities),
            mirrors: Mirrors::default(),
            names,
            tracks,
            next_sweep: Duration::ZERO,
            points: 0,
        }
    }

    /// Learns from a DIS datagram that lies before the part to write.
    pub fn learn(&mut self, datagram: &Datagram<'_>, position: Duration) {
        self.selector.learn(datagram.payload, Time::ZERO + position);
    }

    /// Makes [`Self::write`] of these DIS datagrams faster, and changes nothing.
    pub fn prefetch<'d>(&self, datagrams: impl Iterator<Item = &'d [u8]>) {
        let states = datagrams.flat_map(frames).flatten().filter_map(|pdu| pdu.entity_state());
        let mut keys = [Key::entity(0, EntityId::default()); GROUP];
        let fill = |(key, state): (&mut Key, EntityStateView<'_>)| {
            *key = Key::entity(state.pdu().exercise(), state.entity_id());
        };
        let count = keys.iter_mut().zip(states).map(fill).count();
        for key in &keys[..count] {
            self.selector.states.held.get(key).inspect(|held| prefetch(&held.pdu[..]));
        }
        for key in &keys[..count] {
            if let Some(track) = self.tracks.open.get(&entity_number(key.exercise, key.id)) {
                prefetch(track);
                prefetch(&*track.label);
            }
        }
    }

    /// Takes a DIS datagram, with its position on the capture's [`Timeline`](crate::Timeline).
    pub fn write(&mut self, datagram: &Datagram<'_>, position: Duration) -> io::Result<()> {
        if position >= self.next_sweep {
            self.next_sweep = position.saturating_add(SWEEP_PERIOD);
            self.tracks.end_where(|track| (track.expires < position).then_some(track.expires))?;
        }
        for pdu in frames(datagram.payload).flatten() {
            let is_kept = self.selector.accepts(pdu, Time::ZERO + position);
            let is_state = match pdu.pdu_type() {
                PduType::ENTITY_STATE => pdu.entity_state().is_some(),
                _ => self.selector.updated().is_some(),
            };
            if is_kept
                && is_state
                && let Some(entity) = self.selector.state_of(pdu)
            {
                let place = Geodetic::from_ecef(entity.location().into());
                self.tracks.update(&Update { datagram, position, entity, place }, self.names)?;
                self.points += 1;
            }
        }
        Ok(())
    }

    /// Learns from a native datagram that lies before the part to write.
    pub fn learn_native(&mut self, datagram: &Datagram<'_>, position: Duration) {
        self.mirrors.entity_states(datagram.payload, position, |_| {});
    }

    /// Takes a native datagram, and writes a point for each change that it makes to an entity.
    pub fn write_native(&mut self, datagram: &Datagram<'_>, position: Duration) -> io::Result<()> {
        let (mut mirrors, mut written) = (std::mem::take(&mut self.mirrors), Ok(()));
        mirrors.entity_states(datagram.payload, position, |payload| {
            if written.is_ok() {
                written = self.write(&Datagram { payload, ..*datagram }, position);
            }
        });
        self.mirrors = mirrors;
        written
    }

    /// Writes what the format can write so far.
    pub fn flush(&mut self) -> io::Result<()> {
        self.tracks.out.write_all(&self.tracks.buffer)?;
        self.tracks.buffer.clear();
        self.tracks.out.flush()
    }

    /// See [`Selector::untracked`].
    pub fn untracked(&self) -> u64 {
        self.selector.untracked()
    }

    /// Completes the file, and says how many updates went into it.
    pub fn finish(mut self) -> io::Result<u64> {
        self.tracks.spill()?;
        self.tracks.style.footer(&mut self.tracks.buffer);
        self.flush().map(|()| self.points)
    }
}

impl<W: Write> Tracks<W> {
    fn update(&mut self, update: &Update<'_>, names: &Names) -> io::Result<()> {
        let entity = update.entity;
        let (exercise, id) = (entity.pdu().exercise(), entity.entity_id());
        let key = entity_number(exercise, id);
        let identity = Identity {
            exercise,
            id,
            marking: entity.marking(),
            force: entity.force(),
            entity_type: entity.entity_type(),
        };
        if self.open.len() > MAX_TRACKS {
            self.end_where(|_| Some(update.position))?;
        }
        let track = self.open.entry(key).or_insert_with(|| Track {
            identity,
            label: self.style.label(&identity, names).into(),
            expires: Duration::MAX,
            is_new: true,
            is_destroyed: false,
            points: Vec::new(),
        });
        if track.identity != identity {
            self.style.spill(track, &mut self.buffer);
            (track.identity, track.label, track.is_new) = (identity, self.style.label(&identity, names).into(), true);
        }
        track.expires = update.position.saturating_add(Kinematics::from(entity).timeout());
        self.style.update(track, update, &mut self.buffer);
        if entity.appearance().is_deactivated() {
            self.style.end(track, update.position, &mut self.buffer);
            self.open.remove(&key);
        }
        if self.style.is_full() {
            self.spill()?;
        }
        write_if_long(&mut self.buffer, &mut self.out)
    }

    /// Ends each track for which `end` gives a position. They are sorted, so that the output is the same on every run.
    fn end_where(&mut self, end: impl Fn(&Track) -> Option<Duration>) -> io::Result<()> {
        let mut ended: Vec<_> = self.open.extract_if(|_, track| end(track).is_some()).collect();
        ended.sort_unstable_by_key(|(key, track)| (end(track), *key));
        // A sweep costs as much as the table has room for.
        self.open.shrink_to(self.open.len() * 2);
        ended.into_iter().try_for_each(|(_, mut track)| {
            let position = end(&track).unwrap_or_default();
            self.style.end(&mut track, position, &mut self.buffer);
            write_if_long(&mut self.buffer, &mut self.out)
        })
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut tracks: Vec<_> = self.open.iter_mut().collect();
        tracks.sort_unstable_by_key(|(key, _)| **key);
        tracks.into_iter().try_for_each(|(_, track)| {
            self.style.spill(track, &mut self.buffer);
            write_if_long(&mut self.buffer, &mut self.out)
        })
    }
}

#[inline]
fn write_if_long(buffer: &mut Vec<u8>, out: &mut impl Write) -> io::Result<()> {
    if buffer.len() >= WRITE_BYTES {
        out.write_all(buffer)?;
        buffer.clear();
    }
    Ok(())
}
