//! A compressed stream of bytes from one gateway to another, within a budget.
//!
//! Zenoh is reliable only from hop to hop, and loses what is under way when it reroutes. So pieces are numbered, and
//! kept until the far gateway has them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::time::Duration;

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress};
use simfed_federation::time::Time;
use simfed_pdus::native::Record;

use super::keys::Topic;
use super::window::{self, ACKNOWLEDGE_AFTER, Window};
use super::wire::{Malformed, Message, Piece};

/// The most bytes in a piece, before compression.
const LARGEST_PIECE: usize = 16 << 10;
/// Deflating fewer bytes than this makes them more.
const WORTH_DEFLATING: usize = 96;
/// Every flush of a deflate stream ends with these, so they need not be sent.
const FLUSH_MARK: [u8; 4] = [0, 0, 0xff, 0xff];
/// What a message costs in Zenoh's framing and its key, and what a burst of them costs in TLS, TCP and IP.
pub const MESSAGE_OVERHEAD: usize = 20;
pub const PACKET_OVERHEAD: usize = 74;
/// The part of a second's budget that can be saved up.
const BURST: f64 = 0.25;
/// Beyond a round trip: how long an acknowledgement may take, and a repair.
const ACKNOWLEDGEMENT_PATIENCE: Duration = Duration::from_millis(1500);
const REPAIR_PATIENCE: Duration = Duration::from_millis(100);
const REPEATED_AT_ONCE: u64 = 64;

/// A piece as a message, and how many interactions end in it.
#[derive(Clone, Debug)]
struct Sealed {
    topic: Topic,
    message: Vec<u8>,
    interactions: u64,
}

/// The sending end.
#[derive(Debug)]
pub(super) struct Sending {
    pub session: u64,
    deflate: Compress,
    /// Whole items that are not yet in a piece.
    open: Vec<u8>,
    pub open_interactions: u64,
    /// What those of them that have a topic share.
    topic: Option<Topic>,
    /// The pieces from `acknowledged` on, of which those before `sent` are under way.
    pieces: VecDeque<Sealed>,
    acknowledged: u64,
    sent: u64,
    unsent_bytes: usize,
    bytes_under_way: usize,
    to_repeat: Range<u64>,
    /// The piece from which the last repeat began, and when.
    repeated: (u64, Time),
    progress_at: Time,
    pub window: Window,
    pub budget: Option<u64>,
    tokens: f64,
    filled_at: Time,
}

impl Sending {
    pub fn new(session: u64, now: Time) -> Self {
        Self {
            session,
            deflate: Compress::new(Compression::new(4), false),
            open: Vec::new(),
            open_interactions: 0,
            topic: None,
            pieces: VecDeque::new(),
            acknowledged: 0,
            sent: 0,
            unsent_bytes: 0,
            bytes_under_way: 0,
            to_repeat: 0..0,
            repeated: (u64::MAX, now),
            progress_at: now,
            window: Window::new(now),
            budget: None,
            tokens: 0.0,
            filled_at: now,
        }
    }

    /// Where to write one item.
    #[inline]
    pub fn item(&mut self, topic: Topic) -> &mut Vec<u8> {
        if self.open.len() >= LARGEST_PIECE / 2 {
            self.seal();
        }
        if topic != Topic::default() {
            self.topic = Some(self.topic.map_or(topic, |open| open.shared_with(topic)));
        }
        &mut self.open
    }

    /// Starts a new piece for another topic, if the open one is long enough to be worth a key of its own.
    pub fn divide(&mut self, topic: Topic) {
        if self.topic.is_some_and(|open| open != topic) && self.open.len() >= 16 * MESSAGE_OVERHEAD {
            self.seal();
        }
    }

    fn seal(&mut self) {
        let limits = [self.budget.map(|budget| budget as usize / 4), self.window.largest_piece()];
        let largest = limits.into_iter().flatten().fold(LARGEST_PIECE, usize::min);
        let (count, mut deflated) = (self.open.len().div_ceil(largest), Vec::new());
        for (index, mut bytes) in self.open.chunks(largest).enumerate() {
            let is_deflated = bytes.len() >= WORTH_DEFLATING;
            if is_deflated {
                deflated.clear();
                deflated.reserve(bytes.len() + bytes.len() / 4 + 256);
                self.deflate
                    .compress_vec(bytes, &mut deflated, FlushCompress::Sync)
                    .expect("the stream is never ended");
                bytes = deflated.strip_suffix(&FLUSH_MARK).expect("there was room for the flush");
            }
            let (session, sequence) = (self.session, self.acknowledged + self.pieces.len() as u64);
            let piece = Piece { session, sequence, is_deflated, is_continued: index + 1 < count, bytes };
            let message = Message::Piece(piece).encode();
            self.unsent_bytes += message.len();
            let interactions = if piece.is_continued { 0 } else { std::mem::take(&mut self.open_interactions) };
            self.pieces.push_back(Sealed { topic: self.topic.unwrap_or_default(), message, interactions });
        }
        self.topic = None;
        self.open.clear();
        self.open.shrink_to(2 * LARGEST_PIECE);
    }

    /// The bytes that wait to be sent.
    #[inline]
    pub fn backlog(&self) -> usize {
        self.unsent_bytes + self.open.len()
    }

    /// Whether the far gateway is not keeping up.
    pub fn is_blocked(&self) -> bool {
        self.bytes_under_way >= self.window.size()
    }

    /// How many more bytes could leave at once, if the window [were](Window::or_hoped) as `hoped`.
    #[inline]
    pub fn room(&self, hoped: usize) -> usize {
        let budget = if self.budget.is_some() { self.tokens as usize } else { usize::MAX };
        budget.min(self.window.or_hoped(hoped).saturating_sub(self.bytes_under_way)).saturating_sub(self.backlog())
    }

    /// Adds the budget of the time that has passed, and returns that.
    pub fn refill(&mut self, now: Time) -> f64 {
        let (budget, seconds) = (self.budget.unwrap_or(0) as f64, now.since(self.filled_at).as_secs_f64().min(BURST));
        (self.tokens, self.filled_at) = ((self.tokens + budget * seconds).min(budget * BURST), now);
        budget * seconds
    }

    /// Counts bytes against the budget.
    pub fn spend(&mut self, bytes: usize) {
        self.tokens -= if self.budget.is_some() { bytes as f64 } else { 0.0 };
    }

    /// Hands over the pieces that may go now, and says of each whether it has gone before.
    pub fn flush(&mut self, round_trip: Duration, now: Time, mut send: impl FnMut(Topic, Vec<u8>, bool)) {
        self.window.note_demand(self.unconfirmed(), now);
        self.seal();
        if self.sent == self.acknowledged {
            self.progress_at = now;
        } else if now.since(self.progress_at) > 2 * round_trip + ACKNOWLEDGEMENT_PATIENCE {
            (self.to_repeat, self.progress_at) =
                (self.acknowledged..self.sent.min(self.acknowledged + REPEATED_AT_ONCE), now);
        }
        let mut overhead = PACKET_OVERHEAD;
        while self.budget.is_none() || self.tokens > 0.0 {
            let repeat = self.to_repeat.next();
            let Some(sequence) = repeat.or((!self.is_blocked()).then_some(self.sent)) else { break };
            let Some(Sealed { topic, message, .. }) = self.pieces.get((sequence - self.acknowledged) as usize).cloned()
            else {
                break;
            };
            if repeat.is_none() {
                self.sent += 1;
                self.unsent_bytes -= message.len();
                self.bytes_under_way += message.len();
            }
            self.spend(message.len() + MESSAGE_OVERHEAD + std::mem::take(&mut overhead));
            send(topic, message, repeat.is_some());
        }
    }

    /// Learns that the far gateway has all before `next`, and lacks `missing` pieces from there on.
    pub fn acknowledge(&mut self, next: u64, missing: u64, round_trip: Duration, now: Time) {
        while self.acknowledged < next.min(self.sent) {
            let bytes = self.pieces.pop_front().map_or(0, |piece| piece.message.len());
            (self.acknowledged, self.progress_at) = (self.acknowledged + 1, now);
            self.bytes_under_way -= bytes;
            self.window.note_arrival(bytes, now);
        }
        self.to_repeat.start = self.to_repeat.start.max(self.acknowledged);
        let is_asked_anew = self.repeated.0 != next || now.since(self.repeated.1) > round_trip + REPAIR_PATIENCE;
        if missing > 0 && next == self.acknowledged && is_asked_anew {
            (self.to_repeat, self.repeated) = (next..self.sent.min(next.saturating_add(missing)), (next, now));
        }
    }

    /// The bytes that the far gateway is not known to have.
    pub fn unconfirmed(&self) -> usize {
        self.backlog() + self.bytes_under_way
    }

    pub fn unconfirmed_interactions(&self) -> u64 {
        self.open_interactions + self.pieces.iter().map(|piece| piece.interactions).sum::<u64>()
    }
}

/// The receiving end.
#[derive(Debug)]
pub(super) struct Receiving {
    pub session: u64,
    inflate: Decompress,
    pub next: u64,
    /// Messages that wait for an earlier one.
    early: BTreeMap<u64, Vec<u8>>,
    early_bytes: usize,
    /// The stream since the last piece that ended with an item.
    items: Vec<u8>,
    unacknowledged: usize,
    /// The last piece that was asked for, and when.
    asked: Option<(u64, Time)>,
}

impl Receiving {
    pub fn new(session: u64) -> Self {
        let (inflate, early, items) = (Decompress::new(false), BTreeMap::new(), Vec::new());
        Self { session, inflate, next: 0, early, early_bytes: 0, items, unacknowledged: 0, asked: None }
    }

    /// Takes a piece, and hands over in order the runs of whole items that it completes.
    pub fn take(
        &mut self,
        piece: Piece<'_>,
        mut read: impl FnMut(&[u8]) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        self.unacknowledged += piece.bytes.len();
        if piece.sequence > self.next
            && self.early_bytes < 2 * window::SIZES.end()
            && !self.early.contains_key(&piece.sequence)
        {
            let message = Message::Piece(piece).encode();
            self.early_bytes += message.len() + MESSAGE_OVERHEAD;
            self.early.insert(piece.sequence, message);
        }
        if piece.sequence != self.next {
            return Ok(());
        }
        self.append(piece, &mut read)?;
        while let Some(message) = self.early.remove(&self.next) {
            self.early_bytes -= message.len() + MESSAGE_OVERHEAD;
            let Message::Piece(piece) = Message::decode(&message)? else { return Err(Malformed) };
            self.append(piece, &mut read)?;
        }
        Ok(())
    }

    fn append(
        &mut self,
        piece: Piece<'_>,
        read: &mut impl FnMut(&[u8]) -> Result<(), Malformed>,
    ) -> Result<(), Malformed> {
        self.next += 1;
        let start = self.items.len();
        if piece.is_deflated {
            self.items.reserve(LARGEST_PIECE + 1);
            let read_before = self.inflate.total_in();
            for part in [piece.bytes, &FLUSH_MARK] {
                self.inflate.decompress_vec(part, &mut self.items, FlushDecompress::Sync).map_err(|_| Malformed)?;
            }
            if self.inflate.total_in() - read_before != (piece.bytes.len() + FLUSH_MARK.len()) as u64 {
                return Err(Malformed);
            }
        } else {
            self.items.extend_from_slice(piece.bytes);
        }
        if self.items.len() > (start + LARGEST_PIECE).min(Record::LONGEST + LARGEST_PIECE) {
            return Err(Malformed);
        }
        if !piece.is_continued {
            read(&self.items)?;
            self.items.clear();
            self.items.shrink_to(4 * LARGEST_PIECE);
        }
        Ok(())
    }

    /// How many pieces are known to be missing from the next on.
    pub fn missing(&self) -> u64 {
        self.early.first_key_value().map_or(0, |(first, _)| first - self.next)
    }

    /// Whether the sender should hear from us now.
    pub fn has_news(&self, round_trip: Duration, now: Time) -> bool {
        let is_asked = |(next, at)| next == self.next && now.since(at) <= round_trip + 2 * REPAIR_PATIENCE;
        self.unacknowledged >= ACKNOWLEDGE_AFTER || (self.missing() > 0 && !self.asked.is_some_and(is_asked))
    }

    /// Notes that the sender has been told what we have.
    pub fn told(&mut self, now: Time) {
        (self.unacknowledged, self.asked) = (0, (self.missing() > 0).then_some((self.next, now)));
    }
}
