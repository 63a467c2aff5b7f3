//! This gateway and one other: whether they hear each other, their clocks, and the sessions between them.
//!
//! A session is one stream from its start. The receiver names it, and a new one begins with the sender's whole world.
//! Nothing of an old one is ever sent again, so no old event is either.

use std::collections::VecDeque;
use std::time::Duration;

use simfed_federation::replication::Happening;
use simfed_federation::time::Time;
use simfed_federation::world::{Interaction, NodeId, World};

use super::incoming::Incoming;
use super::items::Context;
use super::keys::{Address, Envelope};
use super::outgoing::{Outgoing, Site};
use super::screen::Screen;
use super::settings::{Settings, Terms};
use super::status::{Counters, Dropped, State, Status};
use super::stream::{MESSAGE_OVERHEAD, PACKET_OVERHEAD, Receiving};
use super::wire::{Hello, Message};

const LONGEST_PULSE: Duration = Duration::from_secs(1);
/// Hellos go so many times as often while an echo is overdue.
const HASTE: u32 = 4;
/// The clock's offset is that of the quickest of so many exchanges.
const EXCHANGES: usize = 32;
/// Creations, deletions and reliable updates are never dropped. Beyond this many bytes of them we start afresh.
const LONGEST_BACKLOG: usize = 64 << 20;
const LONGEST_NAME: usize = 128;

/// The receiving side of a session.
#[derive(Debug)]
pub(super) struct Intake {
    pub stream: Receiving,
    pub context: Context,
    pub incoming: Incoming,
}

/// What a gateway tells every other about itself.
#[derive(Debug)]
pub(super) struct Profile {
    pub node: NodeId,
    pub is_active: bool,
    pub settings: Settings,
    /// The edition of the settings' terms, from 1.
    pub edition: u64,
}

#[derive(Debug)]
pub(super) struct Link {
    pub node: NodeId,
    pub site: String,
    /// None until they have come, or if they cannot be read.
    terms: Option<Terms>,
    terms_edition: u64,
    terms_seen: u64,
    is_active: bool,
    /// The `sent_at` of its latest hello, and when that arrived.
    pub heard: (i64, Time),
    /// When we sent the latest hello that it has echoed.
    pub confirmed_at: Option<Time>,
    /// Round trips, each with our clock less its clock.
    exchanges: VecDeque<(Duration, i64)>,
    round_trip: Option<Duration>,
    least_round_trip: Duration,
    hello_at: Time,
    pub outgoing: Option<Outgoing>,
    /// The last session that we have sent under.
    last_session: u64,
    pub intake: Option<Intake>,
    /// The nodes of its site, and since and until when a session has told us of them.
    pub nodes: Vec<NodeId>,
    pub spoke_from: Time,
    pub spoke_until: Time,
    /// Whether the present session has named them.
    pub is_speaking: bool,
    /// Of the links to its site's gateways, this one counts what that site misses.
    pub is_foremost: bool,
    /// While we stand by: the interactions for its site since our own site's speaker was last heard.
    pub uncovered: u64,
    pub counters: Counters,
}

impl Link {
    pub fn new(node: NodeId, now: Time) -> Self {
        Self {
            node,
            site: node.to_string(),
            terms: None,
            terms_edition: 0,
            terms_seen: 0,
            is_active: false,
            heard: (0, now),
            confirmed_at: None,
            exchanges: VecDeque::new(),
            round_trip: None,
            least_round_trip: Duration::ZERO,
            hello_at: now,
            outgoing: None,
            last_session: 0,
            intake: None,
            nodes: Vec::new(),
            spoke_from: now,
            spoke_until: now,
            is_speaking: false,
            is_foremost: false,
            uncovered: 0,
            counters: Counters::default(),
        }
    }

    /// Whether messages have lately crossed both ways. Those that a cut link held back prove nothing.
    ///
    /// A cut may begin just before a hello is due, and an echo is of the hello before. Neither counts as silence.
    pub fn is_in_touch(&self, settings: &Settings, now: Time) -> bool {
        let gap = self.pulse(settings) + self.pulse(settings) / HASTE + 2 * settings.batch;
        let is_echoed = |at| now.since(at) < settings.stale_after + 2 * (gap + self.least_round_trip);
        self.confirmed_at.is_some_and(is_echoed) && now.since(self.heard.1) < settings.stale_after + gap
    }

    /// The time between hellos.
    fn pulse(&self, settings: &Settings) -> Duration {
        let theirs = self.terms.as_ref().and_then(|it| it.stale_after).unwrap_or(Duration::MAX).max(LONGEST_PULSE);
        LONGEST_PULSE.min(settings.stale_after.min(theirs) / 5)
    }

    /// Whether an echo should have come by now, and may still save the sessions.
    fn is_overdue(&self, settings: &Settings, now: Time) -> bool {
        let usual = 2 * (self.pulse(settings) + settings.batch) + self.round_trip();
        self.is_in_touch(settings, now) && self.confirmed_at.is_some_and(|at| now.since(at) > usual)
    }

    /// Whether its site's objects are here, and have been stale for too long.
    pub fn has_timed_out(&self, settings: &Settings, now: Time) -> bool {
        !self.is_speaking && !self.nodes.is_empty() && now.since(self.spoke_until) >= settings.timeout
    }

    pub fn round_trip(&self) -> Duration {
        self.round_trip.unwrap_or_default()
    }

    /// The quickest recent round trip, and our clock less its clock by that.
    pub fn best_exchange(&self) -> (Duration, i64) {
        self.exchanges.iter().copied().min().unwrap_or_default()
    }

    pub fn hurry(&mut self) {
        self.hello_at = Time::ZERO;
    }

    /// Takes a hello. An error says why its terms cannot be met, so that nothing is sent to it.
    pub fn hear(&mut self, hello: &Hello<'_>, us: &Profile, site: Site<'_>, sessions: &mut u64) -> Result<(), String> {
        let now = site.now;
        if hello.sent_at <= self.heard.0 {
            return Ok(());
        }
        let was_in_touch = self.is_in_touch(&us.settings, now);
        (self.heard, self.is_active, self.terms_seen) = ((hello.sent_at, now), hello.is_active, hello.terms_seen);
        let echoed = Time::from_nanos(hello.heard);
        if hello.heard != 0 && echoed <= now && now.since(echoed) < us.settings.stale_after {
            let sample = now.since(echoed).saturating_sub(Duration::from_nanos(hello.held));
            self.least_round_trip = self.round_trip.map_or(sample, |_| sample.min(self.least_round_trip));
            self.round_trip =
                Some(self.round_trip.filter(|_| was_in_touch).map_or(sample, |old| (old * 3 + sample) / 4));
            self.exchanges.truncate(EXCHANGES - 1);
            self.exchanges.push_front((sample, (now - sample / 2).as_nanos().saturating_sub(hello.sent_at)));
            self.confirmed_at = self.confirmed_at.max(Some(echoed));
        }
        if !was_in_touch || hello.terms_seen != us.edition {
            self.hello_at = self.hello_at.min(now + us.settings.batch);
        }
        let taken = self.take_terms(hello, &us.settings);
        self.follow_sessions(hello, us, site, sessions);
        taken
    }

    fn take_terms(&mut self, hello: &Hello<'_>, settings: &Settings) -> Result<(), String> {
        if hello.terms_edition <= self.terms_edition || hello.terms.is_empty() {
            return Ok(());
        }
        (self.terms_edition, self.terms) = (hello.terms_edition, None);
        self.hurry();
        let terms: Terms = serde_json::from_slice(hello.terms)
            .map_err(|error| format!("nothing is sent to it, since its settings cannot be read: {error}"))?;
        terms.site[..terms.site.floor_char_boundary(LONGEST_NAME)].clone_into(&mut self.site);
        self.terms = Some(terms);
        self.apply(settings);
        Ok(())
    }

    /// Has the stream follow both ends' settings.
    pub fn apply(&mut self, settings: &Settings) {
        if let (Some(outgoing), Some(terms)) = (&mut self.outgoing, &self.terms) {
            outgoing.set_terms(settings, terms);
        }
    }

    fn follow_sessions(&mut self, hello: &Hello<'_>, us: &Profile, site: Site<'_>, sessions: &mut u64) {
        if !(us.is_active && self.is_active && self.is_in_touch(&us.settings, site.now)) {
            return self.end_sessions();
        }
        if self.intake.as_ref().is_none_or(|intake| intake.stream.session == hello.abandoned) {
            *sessions += 1;
            self.end_intake();
            let (stream, context, incoming) = (Receiving::new(*sessions), Context::default(), Incoming::new(self.node));
            self.intake = Some(Intake { stream, context, incoming });
        }
        if self.terms.is_none() || self.outgoing.as_ref().is_some_and(|it| it.stream.session != hello.session) {
            self.end_outgoing();
        }
        if hello.session > self.last_session && self.terms.is_some() {
            (self.outgoing, self.last_session) = (Some(Outgoing::new(site, self.node, hello.session)), hello.session);
            self.counters.sessions += 1;
            self.apply(&us.settings);
        }
        let round_trip = self.round_trip();
        if let Some(outgoing) = &mut self.outgoing {
            outgoing.stream.window.least_round_trip = self.least_round_trip;
            outgoing.stream.acknowledge(hello.next, hello.missing, round_trip, site.now);
        }
        if self.is_speaking {
            self.spoke_until = site.now;
        }
    }

    pub fn end_sessions(&mut self) {
        self.end_outgoing();
        if self.intake.is_some() {
            self.end_intake();
        }
    }

    pub fn end_intake(&mut self) {
        (self.intake, self.is_speaking) = (None, false);
        self.hurry();
    }

    fn end_outgoing(&mut self) {
        if let Some(outgoing) = self.outgoing.take() {
            self.counters.bytes_lost += outgoing.stream.unconfirmed() as u64;
            self.counters.drop_many(Dropped::LinkDown, outgoing.stream.unconfirmed_interactions());
            self.hurry();
        }
    }

    /// Counts an interaction that there is no stream for, if it would have gone.
    pub fn miss(&mut self, us: &Profile, world: &World, interaction: Interaction<'_>) {
        let accept = self.terms.as_ref().and_then(|terms| terms.accept.as_ref());
        if interaction.to.is_some_and(|to| world.voices().of(to.node) != self.node)
            || accept.is_some_and(|filter| !Screen { world, filter }.passes(&Happening::Interaction(interaction)))
        {
            return;
        }
        if us.is_active { self.counters.drop(Dropped::LinkDown) } else { self.uncovered += 1 }
    }

    /// Makes and sends a batch.
    pub fn send_batch(&mut self, site: Site<'_>, next_batch: Time, outbox: &mut VecDeque<Envelope>) {
        if self.outgoing.as_ref().is_some_and(|outgoing| outgoing.stream.backlog() > LONGEST_BACKLOG) {
            self.end_outgoing();
        }
        // Replies pile up if nothing can be sent to it.
        if self.intake.as_ref().is_some_and(|intake| intake.incoming.replies.len() > LONGEST_BACKLOG) {
            self.end_intake();
        }
        let round_trip = self.round_trip();
        let Self { outgoing: Some(outgoing), counters, node, intake, .. } = self else { return };
        intake.iter_mut().for_each(|intake| outgoing.send_items(&mut intake.incoming.replies));
        outgoing.gather(site, next_batch);
        outgoing.stream.flush(round_trip, site.now, |topic, payload, is_repeat| {
            counters.bytes_sent += payload.len() as u64;
            counters.messages_repeated += u64::from(is_repeat);
            outbox.push_back(Envelope { address: Address::Stream(*node, topic), payload });
        });
    }

    /// Sends a hello if one is due.
    pub fn greet(&mut self, us: &Profile, now: Time, outbox: &mut VecDeque<Envelope>) {
        let round_trip = self.round_trip();
        let pause = self.pulse(&us.settings) / if self.is_overdue(&us.settings, now) { HASTE } else { 1 };
        let stream = self.intake.as_mut().map(|intake| &mut intake.stream);
        if now < self.hello_at && !stream.as_ref().is_some_and(|stream| stream.has_news(round_trip, now)) {
            return;
        }
        self.hello_at = now + pause;
        let (session, next, missing) = stream.map_or((0, 0, 0), |stream| {
            stream.told(now);
            (stream.session, stream.next, stream.missing())
        });
        let terms = (self.terms_seen != us.edition).then(|| serde_json::to_vec(&us.settings.terms()).ok()).flatten();
        let hello = Hello {
            from: us.node,
            is_active: us.is_active,
            sent_at: now.as_nanos(),
            heard: self.heard.0,
            held: now.since(self.heard.1).as_nanos() as u64,
            session,
            next,
            missing,
            abandoned: if self.outgoing.is_some() { 0 } else { self.last_session },
            terms_seen: self.terms_edition,
            terms_edition: us.edition,
            terms: terms.as_deref().unwrap_or_default(),
        };
        let payload = Message::Hello(hello).encode();
        self.counters.bytes_sent += payload.len() as u64;
        self.outgoing.iter_mut().for_each(|it| it.stream.spend(payload.len() + MESSAGE_OVERHEAD + PACKET_OVERHEAD));
        outbox.push_back(Envelope { address: Address::Hello(self.node), payload });
    }

    /// Whether it has ever said who it is.
    pub fn is_known(&self) -> bool {
        self.terms_edition > 0
    }

    pub fn state(&self, us: &Profile, now: Time) -> State {
        if self.is_speaking && self.outgoing.is_some() {
            State::Up
        } else if !self.is_speaking && !self.nodes.is_empty() {
            State::Stale
        } else if self.is_in_touch(&us.settings, now) && !(us.is_active && self.is_active) {
            State::Standby
        } else {
            State::Down
        }
    }

    pub fn status(&self, us: &Profile, now: Time) -> Status {
        let outgoing = self.outgoing.as_ref();
        Status {
            site: self.site.clone(),
            node: self.node,
            state: self.state(us, now),
            is_thinned: outgoing.is_some_and(|it| it.thin.is_some()),
            budget: outgoing.and_then(|it| it.stream.budget),
            round_trip: self.round_trip,
            clock_offset: self.round_trip.map(|_| self.best_exchange().1 as f64 * -1e-9),
            age: now.since(self.heard.1),
            objects_sent: outgoing.map_or(0, |it| it.objects),
            objects_received: self.intake.as_ref().map_or(0, |it| it.incoming.held.len()),
            queue_bytes: outgoing.map_or(0, |it| it.stream.backlog()),
            queue_objects: outgoing.map_or(0, |it| it.agenda.waiting),
            counters: self.counters,
        }
    }
}
