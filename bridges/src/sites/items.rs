//! What a stream holds: native records, entity states in short, and a few marks.

use foldhash::HashMap;
use simfed_federation::motion::Kinematics;
use simfed_federation::replication::MOST_FAR_NODES;
use simfed_federation::world::NodeId;
use simfed_pdus::dis::EntityStateView;
use simfed_pdus::native::{self, Bytes, Entity, Record};

use super::difference::{Differ, Grid};
use super::wire::{Input, Malformed, put, put_signed};

// An item starts with a number whose low bits are its kind. The rest is a count, or the handle of an entity.
const KIND_BITS: u32 = 3;
const RECORD: u64 = 0;
const NODES: u64 = 1;
const THINNED: u64 = 2;
const WHOLE_WORLD: u64 = 3;
const FIRST_STATE: u64 = 4;
const EXACT_STATE: u64 = 5;
const ROUNDED_STATE: u64 = 6;

/// The times of states are rounded to this many nanoseconds.
const TICK: i64 = 1000;
/// The most that one link's last states may take, each with an overhead.
const MOST_KEPT_BYTES: usize = 2 << 30;
const KEPT_OVERHEAD: usize = 128;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Item<'a> {
    Record(Record<'a>),
    /// The living nodes of the sender's site.
    Nodes(Vec<NodeId>),
    /// Whether the stream is thinned from here on, so that the receiver must make the heartbeats.
    Thinned(bool),
    /// Every object that the sender has for us has now been sent once.
    WholeWorld,
}

/// The last state that was sent under a handle.
#[derive(Debug)]
struct Last {
    record: Entity<'static>,
    pdus: Vec<u8>,
}

impl Last {
    fn of(record: &Entity<'_>) -> Self {
        Self { record: Entity { pdus: Bytes(&[]), ..*record }, pdus: record.pdus.0.to_vec() }
    }
}

/// What both ends of a stream remember of it. Each has one, and they stay alike.
#[derive(Debug, Default)]
pub(super) struct Context {
    last: HashMap<u64, Last>,
    kept_bytes: usize,
    grid: Option<Grid>,
    /// The time and the DIS datagram of the last state of any entity.
    time: i64,
    datagram: u32,
    differ: Differ,
    rounded: Vec<u8>,
}

pub(super) fn put_record(out: &mut Vec<u8>, record: &Record<'_>) {
    put(out, RECORD);
    if !record.encode(out) {
        out.pop();
    }
}

pub(super) fn put_nodes(out: &mut Vec<u8>, nodes: impl ExactSizeIterator<Item = NodeId>) {
    put(out, (nodes.len() as u64) << KIND_BITS | NODES);
    out.extend(nodes.flat_map(|node| node.0.to_be_bytes()));
}

pub(super) fn put_whole_world(out: &mut Vec<u8>) {
    put(out, WHOLE_WORLD);
}

impl Context {
    /// Says that the stream is thinned from here on, or is not.
    pub fn put_grid(&mut self, out: &mut Vec<u8>, grid: Option<Grid>) {
        self.grid = grid;
        put(out, u64::from(grid.is_some()) << KIND_BITS | THINNED);
        out.extend(grid.into_iter().flat_map(|grid| [grid.position, grid.angle]));
    }

    /// Writes an entity's state, and returns it as the receiver will have it.
    #[inline]
    pub fn put_state(&mut self, out: &mut Vec<u8>, handle: u64, record: &Entity<'_>) -> &[u8] {
        let is_next = |last: &&mut Last| {
            let (Entity { object, epoch, bridge, on_behalf, .. }, old) = (record.clone(), &last.record);
            (object, epoch, bridge, on_behalf) == (old.object, old.epoch, old.bridge, old.on_behalf)
                && Differ::applies(&last.pdus, record.pdus.0)
        };
        if let Some(last) = self.last.get_mut(&handle).filter(is_next) {
            record.pdus.0.clone_into(&mut self.rounded);
            let is_still =
                |pdus: &[u8]| EntityStateView::new(pdus).is_some_and(|it| Kinematics::from(it).is_stationary());
            // Rounding must not bring an entity to rest.
            let grid = self.grid.filter(|&grid| {
                self.differ.round(&mut self.rounded, grid) && is_still(&self.rounded) == is_still(record.pdus.0)
            });
            let pdus = if grid.is_some() { &self.rounded[..] } else { record.pdus.0 };
            put(out, handle << KIND_BITS | if grid.is_some() { ROUNDED_STATE } else { EXACT_STATE });
            let ticks = record.time.wrapping_sub(self.time) / TICK;
            put_signed(out, ticks);
            self.time = self.time.wrapping_add(ticks * TICK);
            if grid.is_none() {
                let step = record.datagram.wrapping_sub(std::mem::replace(&mut self.datagram, record.datagram));
                put_signed(out, step.cast_signed().into());
                out.push(record.padding);
            }
            self.differ.encode(&last.pdus, pdus, self.time.wrapping_sub(last.record.time), grid, out);
            last.pdus.copy_from_slice(pdus);
            last.record.time = self.time;
        } else {
            put(out, handle << KIND_BITS | FIRST_STATE);
            Record::Entity(record.clone()).encode(out);
            self.keep(handle, record);
        }
        &self.last[&handle].pdus
    }

    fn keep(&mut self, handle: u64, record: &Entity<'_>) {
        let old = self.last.insert(handle, Last::of(record)).map_or(0, |old| old.pdus.len() + KEPT_OVERHEAD);
        self.kept_bytes = self.kept_bytes + record.pdus.0.len() + KEPT_OVERHEAD - old;
        (self.time, self.datagram) = (record.time, record.datagram);
    }

    /// Reads a run of whole items.
    pub fn read(&mut self, bytes: &[u8], mut take: impl FnMut(Item<'_>)) -> Result<(), Malformed> {
        let mut input = Input(bytes);
        while !input.0.is_empty() {
            let head = input.number()?;
            let number = head >> KIND_BITS;
            take(match head & ((1 << KIND_BITS) - 1) {
                RECORD => Item::Record(record(&mut input)?),
                NODES if number <= MOST_FAR_NODES as u64 => {
                    Item::Nodes((0..number).map(|_| input.node()).collect::<Result<_, _>>()?)
                }
                THINNED => {
                    let mut grid = || Grid { position: input.byte()?, angle: input.byte()? }.checked();
                    self.grid = (number > 0).then(&mut grid).transpose()?;
                    Item::Thinned(self.grid.is_some())
                }
                WHOLE_WORLD => Item::WholeWorld,
                FIRST_STATE if self.kept_bytes < MOST_KEPT_BYTES => {
                    let Record::Entity(entity) = record(&mut input)? else { return Err(Malformed) };
                    self.keep(number, &entity);
                    Item::Record(Record::Entity(entity))
                }
                EXACT_STATE => self.read_state(number, None, &mut input)?,
                ROUNDED_STATE => self.read_state(number, Some(self.grid.ok_or(Malformed)?), &mut input)?,
                _ => return Err(Malformed),
            });
        }
        Ok(())
    }

    #[inline]
    fn read_state(&mut self, handle: u64, grid: Option<Grid>, input: &mut Input<'_>) -> Result<Item<'_>, Malformed> {
        let last = self.last.get_mut(&handle).ok_or(Malformed)?;
        self.time = self.time.wrapping_add(input.signed()?.wrapping_mul(TICK));
        let (datagram, padding) = if grid.is_none() {
            self.datagram = self.datagram.wrapping_add(input.signed()? as u32);
            (self.datagram, input.byte()?)
        } else {
            (0, 0)
        };
        self.differ.decode(&mut last.pdus, self.time.wrapping_sub(last.record.time), grid, input)?;
        last.record.time = self.time;
        Ok(Item::Record(Record::Entity(Entity { datagram, padding, pdus: Bytes(&last.pdus), ..last.record })))
    }
}

fn record<'a>(input: &mut Input<'a>) -> Result<Record<'a>, Malformed> {
    let &[_, high, middle, low] = input.0.first_chunk().ok_or(Malformed)?;
    let bytes = input.bytes(Record::HEADER_LENGTH + u32::from_be_bytes([0, high, middle, low]) as usize)?;
    native::records(bytes).next().and_then(Result::ok).ok_or(Malformed)
}
