//! One federate's place in logical time, and the messages that wait for it.

use std::collections::{BTreeMap, VecDeque};

use crate::hla::messages::{FederateHandle, OrderType, RetractionHandle};
use crate::hla::rti::Result;
use crate::hla::rti::execution::TimeType;

/// The bytes that can wait in each of a federate's two queues. Beyond them the first goes early, in receive order.
pub const MOST_WAITING: usize = 32 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advance {
    To,
    ToAvailable,
    Next,
    NextAvailable,
    Flush,
    /// To the time at which the federate can begin to regulate.
    Regulate,
}

impl Advance {
    /// The first time that is still open after a grant. The "available" requests leave the granted time itself open.
    fn open_after(self, time: u64) -> u64 {
        time + u64::from(matches!(self, Self::To | Self::Next))
    }

    fn stops_at_message(self) -> bool {
        matches!(self, Self::Next | Self::NextAvailable | Self::Flush)
    }
}

/// What a federate is to be told.
#[derive(Clone, Debug, PartialEq)]
pub enum Event<M> {
    Message(M, OrderType),
    /// One that had no room to wait.
    Early(M),
    Regulating(u64),
    Constrained(u64),
    Granted(u64),
    Flushed {
        time: u64,
        optimistic: u64,
    },
    Retracted(RetractionHandle),
}

/// How a federate takes part in time management just now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    pub is_constrained: bool,
    pub is_regulating: bool,
    pub is_asynchronous: bool,
    pub is_advancing: bool,
}

impl Standing {
    /// Whether it may get messages in receive order.
    pub fn takes_unordered(self) -> bool {
        !self.is_constrained || self.is_asynchronous || self.is_advancing
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Constraint {
    Off,
    Pending,
    On,
}

#[derive(Clone, Debug)]
pub struct Waiting<M> {
    pub message: M,
    pub weight: usize,
    pub retraction: Option<RetractionHandle>,
}

/// A message that its sender may yet retract.
#[derive(Clone, Debug)]
pub struct Sent {
    pub time: u64,
    pub delivered_to: Vec<FederateHandle>,
}

#[derive(Clone, Debug)]
pub struct Member<M> {
    pub time_type: TimeType,
    pub time: u64,
    /// The later of its time and the last timestamp that it got in order.
    pub reached: u64,
    /// The first time that no grant has closed.
    pub open: u64,
    /// `Some` from the request to regulate on.
    pub lookahead: Option<u64>,
    /// How far a longer lookahead reached when it was shortened.
    promised: u64,
    constraint: Constraint,
    is_asynchronous: bool,
    pub advance: Option<(Advance, u64)>,
    /// By timestamp, and then by arrival.
    ordered: BTreeMap<(u64, u64), Waiting<M>>,
    ordered_weight: usize,
    arrivals: u64,
    unordered: VecDeque<Waiting<M>>,
    unordered_weight: usize,
    pub sent: BTreeMap<RetractionHandle, Sent>,
}

impl<M> Member<M> {
    pub fn new(time_type: TimeType) -> Self {
        Self {
            time_type,
            time: 0,
            reached: 0,
            open: 0,
            lookahead: None,
            promised: 0,
            constraint: Constraint::Off,
            is_asynchronous: false,
            advance: None,
            ordered: BTreeMap::new(),
            ordered_weight: 0,
            arrivals: 0,
            unordered: VecDeque::new(),
            unordered_weight: 0,
            sent: BTreeMap::new(),
        }
    }

    pub fn is_constrained(&self) -> bool {
        self.constraint == Constraint::On
    }

    fn awaits_regulation(&self) -> bool {
        matches!(self.advance, Some((Advance::Regulate, _)))
    }

    pub fn is_regulating(&self) -> bool {
        self.lookahead.is_some() && !self.awaits_regulation()
    }

    pub fn check_regulating(&self) -> Result<()> {
        require!(self.is_regulating(), TimeRegulationIsNotEnabled, "the federate does not regulate");
        Ok(())
    }

    fn check_granted(&self) -> Result<()> {
        let is_granted = self.advance.is_none() || self.awaits_regulation();
        require!(is_granted, InTimeAdvancingState, "the last advance has not been granted");
        Ok(())
    }

    pub fn check_may_regulate(&self) -> Result<()> {
        require!(!self.is_regulating(), TimeRegulationAlreadyEnabled, "the federate regulates");
        require!(!self.awaits_regulation(), RequestForTimeRegulationPending, "await timeRegulationEnabled");
        self.check_granted()
    }

    pub fn request(&mut self, kind: Advance, time: u64) -> Result<()> {
        self.check_granted()?;
        require!(!self.awaits_regulation(), RequestForTimeRegulationPending, "await timeRegulationEnabled");
        let is_pending = self.constraint == Constraint::Pending;
        require!(!is_pending, RequestForTimeConstrainedPending, "await timeConstrainedEnabled");
        require!(time >= self.time, LogicalTimeAlreadyPassed, "the time is {}", self.time_type.number(self.time));
        self.advance = Some((kind, time));
        Ok(())
    }

    pub fn stop_regulating(&mut self) -> Result<()> {
        self.check_regulating()?;
        (self.lookahead, self.promised) = (None, 0);
        self.sent.clear();
        Ok(())
    }

    pub fn constrain(&mut self) -> Result<()> {
        require!(!self.is_constrained(), TimeConstrainedAlreadyEnabled, "the federate is constrained");
        require!(self.constraint == Constraint::Off, RequestForTimeConstrainedPending, "await timeConstrainedEnabled");
        self.check_granted()?;
        self.constraint = Constraint::Pending;
        Ok(())
    }

    pub fn unconstrain(&mut self) -> Result<()> {
        require!(self.is_constrained(), TimeConstrainedIsNotEnabled, "the federate is not constrained");
        self.constraint = Constraint::Off;
        Ok(())
    }

    pub fn set_asynchronous(&mut self, is_on: bool) -> Result<()> {
        require!(!(is_on && self.is_asynchronous), AsynchronousDeliveryAlreadyEnabled, "it is on");
        require!(is_on || self.is_asynchronous, AsynchronousDeliveryAlreadyDisabled, "it is off");
        self.is_asynchronous = is_on;
        Ok(())
    }

    /// A shorter lookahead takes effect only as time advances.
    pub fn set_lookahead(&mut self, lookahead: u64) -> Result<()> {
        self.check_regulating()?;
        self.check_granted()?;
        self.promised = self.ahead_of(self.time);
        self.lookahead = Some(lookahead);
        Ok(())
    }

    pub fn actual_lookahead(&self) -> Result<u64> {
        self.check_regulating()?;
        let wanted = self.lookahead.unwrap_or(0);
        let is_shrinking = self.promised > self.time_type.sum(self.time, wanted);
        Ok(if is_shrinking { self.time_type.difference(self.promised, self.time) } else { wanted })
    }

    /// A time plus the lookahead that the federate would have then.
    pub fn ahead_of(&self, time: u64) -> u64 {
        self.time_type.sum(time, self.lookahead.unwrap_or(0)).max(self.promised)
    }

    /// The time that it has asked for, or else its own.
    pub fn target(&self) -> u64 {
        self.advance.map_or(self.time, |(_, time)| time)
    }

    /// The least timestamp that it could send if its advance ended at `time`.
    pub fn least_stamp_at(&self, time: u64) -> u64 {
        let open = self.advance.map_or(time, |(kind, _)| kind.open_after(time));
        self.ahead_of(time).max(open).max(self.open)
    }

    pub fn first_stamp(&self) -> Option<u64> {
        self.ordered.first_key_value().map(|((time, _), _)| *time)
    }

    /// Where its advance ends if a message may yet come at `arrival`.
    pub fn stop(&self, arrival: u64) -> u64 {
        match self.advance {
            Some((kind, time)) if kind.stops_at_message() && self.is_constrained() => {
                time.min(arrival).min(self.first_stamp().unwrap_or(time)).max(self.time)
            }
            _ => self.target(),
        }
    }

    pub fn standing(&self) -> Standing {
        Standing {
            is_constrained: self.is_constrained(),
            is_regulating: self.is_regulating(),
            is_asynchronous: self.is_asynchronous,
            is_advancing: self.advance.is_some(),
        }
    }

    fn takes_unordered(&self) -> bool {
        self.standing().takes_unordered()
    }

    /// How many messages wait in receive order, and in timestamp order.
    pub fn lengths(&self) -> [usize; 2] {
        [self.unordered.len(), self.ordered.len()]
    }

    pub fn weight(&self) -> usize {
        self.ordered_weight + self.unordered_weight
    }

    /// Whether it has had every message up to the time of a save, and asks to go beyond that.
    pub fn has_reached_save(&self, galt: u64, save: u64) -> bool {
        let goes_on = self.advance.is_some_and(|(kind, _)| kind.open_after(self.stop(u64::MAX)) > save);
        goes_on && galt > save && self.first_stamp().is_none_or(|stamp| stamp > save)
    }

    /// Whether a message must wait that was sent in timestamp order at `time`, or else in receive order.
    pub fn must_wait(&self, time: Option<u64>) -> bool {
        (time.is_some() && self.is_constrained()) || !self.takes_unordered() || !self.unordered.is_empty()
    }

    pub fn hold(&mut self, time: Option<u64>, waiting: Waiting<M>, tell: &mut impl FnMut(Event<M>)) {
        if let Some(time) = time.filter(|_| self.is_constrained()) {
            self.arrivals += 1;
            self.ordered_weight += waiting.weight;
            self.ordered.insert((time, self.arrivals), waiting);
        } else {
            self.unordered_weight += waiting.weight;
            self.unordered.push_back(waiting);
        }
        while self.ordered_weight > MOST_WAITING {
            tell(Event::Early(self.take_ordered()));
        }
        while self.unordered_weight > MOST_WAITING {
            tell(Event::Early(self.take_unordered()));
        }
    }

    /// Discards what waits of a retracted message.
    pub fn withdraw(&mut self, time: u64, retraction: RetractionHandle) {
        let is_it = |_: &_, waiting: &mut Waiting<M>| waiting.retraction == Some(retraction);
        let withdrawn = self.ordered.extract_if((time, 0)..=(time, u64::MAX), is_it);
        self.ordered_weight -= withdrawn.map(|(_, waiting)| waiting.weight).sum::<usize>();
    }

    fn take_ordered(&mut self) -> M {
        let (_, waiting) = self.ordered.pop_first().expect("a message waits");
        self.ordered_weight -= waiting.weight;
        waiting.message
    }

    fn take_unordered(&mut self) -> M {
        let waiting = self.unordered.pop_front().expect("a message waits");
        self.unordered_weight -= waiting.weight;
        waiting.message
    }

    /// Gives the messages up to `last` in timestamp order, during an advance that ends at `time`.
    fn release(&mut self, last: u64, time: u64, tell: &mut impl FnMut(Event<M>)) {
        while let Some(stamp) = self.first_stamp().filter(|stamp| *stamp <= last) {
            self.reached = self.reached.max(stamp.min(time));
            tell(Event::Message(self.take_ordered(), OrderType::Timestamp));
        }
    }

    /// After [`Self::proceed`], the least GALT with which that could do more.
    pub fn awaited_galt(&self) -> Option<u64> {
        let Some((kind, _)) = self.advance else {
            return (self.constraint == Constraint::Pending).then_some(self.time);
        };
        let early_message = self.first_stamp().filter(|_| !kind.stops_at_message());
        Some(kind.open_after(self.stop(u64::MAX)).min(early_message.unwrap_or(u64::MAX)))
    }

    /// Gives what is safe if no timestamp below `galt` can come, and says whether a request was granted. A constrained
    /// federate gets no further than the time of a `save`.
    pub fn proceed(&mut self, galt: u64, save: Option<u64>, tell: &mut impl FnMut(Event<M>)) -> bool {
        while self.takes_unordered() && !self.unordered.is_empty() {
            tell(Event::Message(self.take_unordered(), OrderType::Receive));
        }
        while !self.is_constrained() && !self.ordered.is_empty() {
            tell(Event::Message(self.take_ordered(), OrderType::Receive));
        }
        let Some((kind, _)) = self.advance else {
            let begins = self.constraint == Constraint::Pending && galt >= self.time;
            if begins {
                self.constraint = Constraint::On;
                tell(Event::Constrained(self.time));
            }
            return begins;
        };
        let stop = self.stop(u64::MAX);
        let time = if kind == Advance::Flush { self.stop(galt) } else { stop };
        if let Some(save) = save.filter(|&save| self.is_constrained() && kind.open_after(time) > save) {
            if galt > save {
                if (kind, time) == (Advance::Next, save) {
                    // The messages that set the granted time will have gone by the grant.
                    self.advance = Some((Advance::To, time));
                }
                self.release(save, time, tell);
            }
            return false;
        }
        let is_safe = kind == Advance::Flush || !self.is_constrained() || kind.open_after(time) <= galt;
        // A request for the next message gets nothing before its grant, since the message sets the granted time.
        if !is_safe && kind.stops_at_message() {
            return false;
        }
        self.release(if kind == Advance::Flush { u64::MAX } else { time.min(galt) }, time, tell);
        if is_safe {
            (self.time, self.advance) = (time, None);
            (self.reached, self.open) = (self.reached.max(time), self.open.max(kind.open_after(time)));
            tell(match kind {
                Advance::Regulate => Event::Regulating(time),
                Advance::Flush => Event::Flushed { time, optimistic: stop },
                _ => Event::Granted(time),
            });
        }
        is_safe
    }
}
