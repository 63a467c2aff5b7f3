//! The thread that keeps a federate's node alive, whatever its program is doing.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::thread::JoinHandle;
use std::time::Duration;

use super::Result;
use super::node::{Node, Shared, Stage};
use crate::link::Link;
use crate::net::{Inbox, InterfaceWatch, NetError};
use crate::time::Time;

/// After a change has gone out, the next ones are gathered until the timer's next millisecond, to fill datagrams.
const GATHERING: Duration = Duration::from_micros(1);
/// Each group of a pool takes a datagram and a system call of its own, so with many of them changes gather for longer.
const GATHERING_FOR_A_GROUP: Duration = Duration::from_micros(20);
const LONGEST_GATHERING: Duration = Duration::from_millis(5);
/// Datagrams are merged this many at a time, so that the program's calls never wait long.
const DATAGRAMS_IN_A_TURN: usize = 32;
/// A node that resigns stays this long after its last datagram: time for a heartbeat to show a loss, and for its repair.
const LINGER: Duration = Duration::from_millis(200);
const LONGEST_FAREWELL: Duration = Duration::from_secs(2);
/// How long to wait before trying again what the system has refused.
const RETRY: Duration = Duration::from_millis(100);

pub(super) fn start(shared: Arc<Shared>, link: Link) -> Result<JoinHandle<()>> {
    let fail = |cause| NetError::System { action: "start the federate's thread".into(), cause };
    let network = Network { shared, link, groups: None, groups_retry_at: Time::ZERO, farewell: None };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(fail)?;
    let thread =
        std::thread::Builder::new().name("simfed-federate".into()).spawn(move || runtime.block_on(network.run()));
    Ok(thread.map_err(fail)?)
}

struct Network {
    shared: Arc<Shared>,
    link: Link,
    /// What the sockets have joined, in the form that the replica takes, once they have.
    groups: Option<Option<BTreeSet<u16>>>,
    groups_retry_at: Time,
    farewell: Option<Farewell>,
}

struct Farewell {
    /// When to go if nothing more is sent, and how many records and repairs have been.
    quiet_at: Time,
    sent: u64,
    latest: Time,
}

impl Network {
    async fn run(mut self) {
        let (shared, mut inbox) = (Arc::clone(&self.shared), Inbox::new());
        let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
        let (mut is_flushed, mut watch) = (true, InterfaceWatch::default());
        while let Some(deadline) = self.round(is_flushed) {
            shared.progress.notify_waiters();
            // Until this succeeds sending fails too, and the program is warned of that.
            let _ = watch.look().map(|interfaces| self.link.follow(&interfaces));
            if self.groups.is_some() {
                // The runtime learns that a pool's socket has filled only when it has a turn, which a busy one denies it.
                tokio::task::yield_now().await;
            }
            // Those who wait with a deadline of their own count on a round now and then.
            timer.as_mut().reset(shared.clock.instant(deadline.min(shared.clock.now() + RETRY)).into());
            let mut attention = pin!(shared.attention.notified());
            let was_flushed = is_flushed;
            let woken = poll_fn(|cx| {
                is_flushed = self.link.poll_flush(cx).is_ready();
                let has_heard = loop {
                    match self.link.poll_receive(cx, &mut inbox)? {
                        Poll::Ready(()) if self.receive(&inbox) => break true,
                        Poll::Ready(()) => {}
                        Poll::Pending => break false,
                    }
                };
                let is_due = has_heard
                    || (is_flushed && !was_flushed)
                    || attention.as_mut().poll(cx).is_ready()
                    || timer.as_mut().poll(cx).is_ready();
                if is_due { Poll::Ready(io::Result::Ok(())) } else { Poll::Pending }
            });
            if let Err(error) = woken.await {
                shared.lock().warn(format!("cannot receive on {}: {error}", self.link.description()));
                tokio::time::sleep(RETRY).await;
            }
        }
        // If the goodbye cannot go, the others notice the silence.
        let _ = tokio::time::timeout(RETRY, poll_fn(|cx| self.link.poll_flush(cx))).await;
    }

    /// Merges what has arrived, and says whether any of it was more than our own datagrams coming back.
    fn receive(&self, inbox: &Inbox) -> bool {
        let own = self.link.local_address();
        let mut datagrams = inbox.iter().filter(|it| it.source != own).peekable();
        let has_heard = datagrams.peek().is_some();
        while datagrams.peek().is_some() {
            let (node, now) = (&mut *self.shared.lock(), self.shared.clock.now());
            for datagram in datagrams.by_ref().take(DATAGRAMS_IN_A_TURN) {
                node.replica.receive(&mut node.world, datagram.payload, now);
            }
            node.end_turn(now);
        }
        has_heard
    }

    /// Does what is due and stages what may be sent. Returns when to come round again, or `None` after the goodbye.
    fn round(&mut self, may_send: bool) -> Option<Time> {
        let shared = Arc::clone(&self.shared);
        let (node, now) = (&mut *shared.lock(), shared.clock.now());
        node.world.on_time(now);
        node.replica.on_time(&mut node.world, now);
        if node.stage == Stage::Member {
            self.choose_groups(node, now);
        }
        node.end_turn(now);
        if let Some(error) = self.link.take_send_error() {
            node.warn(format!("cannot send to {}: {error}", self.link.description()));
        }
        if may_send {
            self.link.stage(&mut node.replica, &node.world, now);
        }
        let leave_at = self.leave_at(node, now);
        if now >= leave_at {
            node.replica.leave(&mut node.world, now);
            self.link.stage(&mut node.replica, &node.world, now);
        }
        let gathering = (GATHERING_FOR_A_GROUP * self.link.staged_runs() as u32).clamp(GATHERING, LONGEST_GATHERING);
        node.is_attended = std::mem::take(&mut node.is_changed);
        let gathered_at = if node.is_attended { now + gathering } else { Time::NEVER };
        let due = node.replica.next_deadline().min(node.world.next_deadline()).min(leave_at).min(gathered_at);
        let due = due.min(node.resources.next_deadline());
        // While the socket is full the replica's deadline stays in the past.
        (now < leave_at).then_some(if may_send { due } else { now + RETRY / 10 })
    }

    fn choose_groups(&mut self, node: &mut Node, now: Time) {
        let pool = node.replica.settings().pool;
        if pool == 0 || now < self.groups_retry_at {
            return;
        }
        let wanted = node.world.groups_wanted(pool, now);
        if self.groups.as_ref() == Some(&wanted) {
            return;
        }
        let is_wanted = |group: &u16| wanted.as_ref().is_none_or(|wanted| wanted.contains(group));
        self.groups = match self.link.listen_to((1..=pool).filter(is_wanted)) {
            Ok(()) => Some(wanted.clone()),
            Err(error) => {
                node.warn(error.to_string());
                self.groups_retry_at = now + RETRY;
                None
            }
        };
        node.replica.set_groups(&mut node.world, wanted, now);
    }

    /// When to say goodbye: never for a member, and otherwise once all is sent and no one has asked for more.
    fn leave_at(&mut self, node: &Node, now: Time) -> Time {
        if node.stage == Stage::Member {
            return Time::NEVER;
        }
        if node.replica.peers().next().is_none() {
            return now;
        }
        let sending = node.replica.counters().sending;
        let (sent, quiet_at) = (sending.records + sending.repairs, now + LINGER);
        let farewell = self.farewell.get_or_insert(Farewell { quiet_at, sent, latest: now + LONGEST_FAREWELL });
        if sent != farewell.sent || !node.replica.is_flushed() {
            (farewell.quiet_at, farewell.sent) = (quiet_at, sent);
        }
        farewell.quiet_at.min(farewell.latest)
    }
}

/// However the thread ends, no one is left waiting for it.
impl Drop for Network {
    fn drop(&mut self) {
        let mut node = self.shared.lock();
        node.stage = Stage::Stopped;
        node.requests.clear();
        drop(node);
        self.shared.progress.notify_waiters();
    }
}
