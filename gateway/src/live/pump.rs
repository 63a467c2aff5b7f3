//! The task that owns the world: it moves datagrams between the sockets and the hub, and keeps the hub's time.

mod gathering;

use std::future::{Future, poll_fn};
use std::io::ErrorKind;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use anyhow::Context as _;
use simfed_bridges::counters::DropReason;
use simfed_bridges::dis::Arrival;
use simfed_captures::{Datagram, Recorder};
use simfed_federation::net::Inbox;
use simfed_federation::time::{Clock, Time};
use tokio::sync::mpsc;
use tokio::time::Sleep;

use self::gathering::Gathering;
use super::sockets::Link;
use super::{Request, federation};
use crate::hub::Hub;

/// Busy rounds between two looks at which other sockets have become ready.
const ROUNDS: usize = 4;
/// How long a stopping gateway goes on passing what has arrived.
const LAST_CALL: Duration = Duration::from_millis(250);
/// A datagram that seems to have waited longer than this was stamped before the wall clock was stepped.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
/// A stalled network stops the timing of further datagrams, not their forwarding.
const MOST_TIMED: usize = 16_384;

/// Everything that the world's task owns.
#[derive(Debug)]
pub struct Station {
    pub hub: Hub,
    pub clock: Clock,
    pub reloads: super::Reloads,
    pub(super) links: Vec<Link>,
    pub(super) recorder: Option<Recorder>,
    pub(super) native: Option<federation::Sockets>,
    pub(super) hla: Option<crate::hla::Sockets>,
    pub(super) sites: Option<super::sites::Router>,
    pub(super) inbox: Inbox,
    /// The bridge and arrival of each datagram whose output has yet to leave.
    pub(super) in_flight: Vec<(usize, Time)>,
    gathering: Gathering,
    recording_due: Time,
    stop_at: Time,
    /// While stopping: nothing has arrived since the runtime was last left to look at the sockets.
    is_drained: bool,
}

impl Station {
    pub(super) fn new(
        mut hub: Hub,
        links: Vec<Link>,
        native: Option<federation::Sockets>,
        recorder: Option<Recorder>,
    ) -> Self {
        hub.dis.set_own_sources(links.iter().flat_map(Link::sources));
        Self {
            hub,
            clock: Clock::start(),
            reloads: Default::default(),
            links,
            recorder,
            native,
            hla: None,
            sites: None,
            inbox: Inbox::new(),
            in_flight: Vec::new(),
            gathering: Gathering::default(),
            recording_due: Time::NEVER,
            stop_at: Time::NEVER,
            is_drained: false,
        }
    }

    pub(super) async fn run(mut self, mut requests: mpsc::Receiver<Request>) -> Self {
        self.hub.codelets.wake_through(poll_fn(|cx| Poll::Ready(cx.waker().clone())).await);
        let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
        let mut timer_at = Time::ZERO;
        while poll_fn(|cx| self.poll(cx, &mut requests, timer.as_mut(), &mut timer_at)).await {
            tokio::task::yield_now().await;
        }
        self.hub.end_codelets(self.clock.now());
        self.dismiss_federates().await;
        self.leave_sites();
        self.leave_federation().await;
        self
    }

    pub(super) fn stop(&mut self) {
        self.stop_at = self.stop_at.min(self.clock.now() + LAST_CALL);
    }

    pub(super) fn finish(mut self) -> anyhow::Result<Hub> {
        let stored = self.hub.close_store(self.clock.now());
        self.recorder.map(Recorder::finish).transpose().context("[record]")?;
        stored.context("the last changes are lost")?;
        Ok(self.hub)
    }

    /// Works until there is nothing to do. It is ready with true if there is more, and with false at the end.
    fn poll(
        &mut self,
        cx: &mut Context<'_>,
        requests: &mut mpsc::Receiver<Request>,
        mut timer: Pin<&mut Sleep>,
        timer_at: &mut Time,
    ) -> Poll<bool> {
        for _ in 0..ROUNDS {
            let mut busy = false;
            for bridge in 0..self.links.len() {
                busy |= self.receive(cx, bridge);
            }
            busy |= self.receive_native(cx);
            busy |= self.receive_hla(cx);
            busy |= self.receive_sites(cx);
            match requests.poll_recv(cx) {
                Poll::Ready(Some(request)) => {
                    request(self);
                    self.hub.end_turn(self.clock.now());
                    // Only the runtime can tell which sockets have become ready meanwhile.
                    self.is_drained = false;
                    break;
                }
                Poll::Ready(None) => self.stop(),
                Poll::Pending => {}
            }
            if busy {
                self.is_drained = false;
                continue;
            }
            let now = self.clock.now();
            self.keep_time(now);
            let is_sent = self.send(cx);
            if self.stop_at != Time::NEVER && (is_sent || now >= self.stop_at) {
                return Poll::Ready(!std::mem::replace(&mut self.is_drained, true) && now < self.stop_at);
            }
            let deadline = self.next_deadline(now, is_sent);
            if let Some(pause) = self.gathering.take_pause() {
                // The runtime's timers count whole milliseconds, and this thread has no other task.
                std::thread::sleep(pause.min(deadline.since(now)));
                return Poll::Ready(true);
            }
            // Moving the timer costs more than an early waking, so it is only ever brought forward.
            if deadline < *timer_at || timer.is_elapsed() {
                *timer_at = deadline.min(now + Duration::from_secs(3600));
                timer.as_mut().reset(self.clock.instant(*timer_at).into());
            }
            return timer.as_mut().poll(cx).map(|()| true);
        }
        let now = self.clock.now();
        self.keep_time(now);
        self.send(cx);
        Poll::Ready(now < self.stop_at)
    }

    /// Does what is due.
    pub(super) fn keep_time(&mut self, now: Time) {
        if now >= self.hub.next_deadline() {
            self.hub.on_time(now);
        }
        self.recording_due = self.recorder.as_mut().map_or(Time::NEVER, |recorder| recorder.poll(now));
    }

    fn next_deadline(&self, now: Time, is_sent: bool) -> Time {
        let deadline = self.hub.next_deadline().min(self.recording_due).min(self.stop_at);
        // Datagrams that wait for a full socket are always due, and must not make the task spin.
        if is_sent { deadline } else { deadline.max(now + Duration::from_millis(1)) }
    }

    /// Passes on one batch from a bridge, and says whether there was one.
    fn receive(&mut self, cx: &mut Context<'_>, bridge: usize) -> bool {
        let link = &mut self.links[bridge];
        let Some(listener) = &mut link.listener else { return false };
        match listener.poll_receive(cx, &mut self.inbox) {
            Poll::Pending => return false,
            Poll::Ready(Ok(())) => {}
            Poll::Ready(Err(error)) => {
                link.trouble = Some(format!("cannot receive: {error}"));
                return true;
            }
        }
        let port = listener.local_address().port();
        let (now, wall) = (self.clock.now(), Time::from(SystemTime::now()));
        self.gathering.count(self.inbox.message_count(), now);
        self.hub.dis.prefetch(&self.hub.world, bridge, self.inbox.iter().map(|received| received.payload));
        for received in self.inbox.iter() {
            let (source, payload, stamp) = (received.source, received.payload, received.timestamp.unwrap_or(wall));
            if let Some(recorder) = self.recorder.as_mut().filter(|_| !self.hub.dis.is_own(source)) {
                let destination = SocketAddr::new(received.destination, port);
                recorder.record(&Datagram { frame: 0, time: stamp, source, destination, payload });
            }
            let waited = wall.nanos_since(stamp);
            let waited = if (0..LONGEST_WAIT.as_nanos() as i64).contains(&waited) { waited } else { 0 };
            let time = Time::from_nanos(now.as_nanos() - waited);
            let arrival = Arrival { source, time, frame: None, payload };
            let has_queued = match link.own_addresses.contains(&received.destination) && !self.hub.dis.is_own(source) {
                true => self.hub.receive_addressed_dis(bridge, arrival),
                false => self.hub.receive_dis(bridge, arrival),
            };
            if has_queued && self.in_flight.len() < MOST_TIMED {
                self.in_flight.push((bridge, time));
            }
        }
        self.send(cx);
        true
    }

    /// Sends what the sockets will take, and says whether that was everything.
    pub(super) fn send(&mut self, cx: &mut Context<'_>) -> bool {
        self.send_hla(cx);
        self.send_sites();
        let bridges = self.hub.dis.bridges_mut();
        let mut is_sent = true;
        for (bridge, link) in bridges.iter_mut().zip(&mut self.links) {
            let (counters, mut failure) = (&mut bridge.counters, None);
            let sent = bridge.outbox.poll_send(cx, &mut link.senders, |outcome| match outcome.error {
                None => outcome.datagrams.for_each(|datagram| counters.count_sent(datagram)),
                Some(error) => {
                    let is_backlog = error.kind() == ErrorKind::WouldBlock;
                    let reason = if is_backlog { DropReason::QueueFull } else { DropReason::SendError };
                    outcome.datagrams.for_each(|datagram| counters.count_dropped_pdus(reason, datagram));
                    failure = Some((outcome.sender, error));
                }
            });
            if let Some((sender, error)) = failure.filter(|_| link.trouble.is_none()) {
                link.trouble = Some(format!("cannot send to {}: {error}", link.senders[sender].destination()));
            }
            is_sent &= sent.is_ready();
        }
        if is_sent && !self.in_flight.is_empty() {
            let now = self.clock.now();
            for (bridge, arrival) in self.in_flight.drain(..) {
                bridges[bridge].counters.latency.observe(now.seconds_since(arrival));
            }
        }
        self.send_native(cx) && is_sent
    }
}
