//! The session layer of the Federate Protocol, with no sockets and no clock.
//!
//! Whoever has the sockets [opens](Sessions::open) a connection for each, [feeds](Sessions::receive) it bytes, and
//! writes out its [output](Sessions::output). Whoever has the RTI takes the [next call](Sessions::next_call),
//! [responds](Sessions::respond), and only then lets the RTI emit callbacks, so that a response precedes them.

mod closing;
mod ending;
pub mod frame;
mod inbound;
mod queue;
mod settings;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::hash::RandomState;
use std::net::SocketAddr;
use std::time::Duration;

use simfed_federation::time::Time;

pub use self::ending::Ending;
use self::frame::{Header, Sequence, kind};
use self::queue::Queue;
pub use self::settings::{Password, SessionSettings};
use super::messages::{Callback, Response, encode_outcome};
use super::{Exception, Outlet, SessionId};

/// How long a client has to open its session, and then to give the password.
const OPENING_TIME: Duration = Duration::from_secs(10);
/// Until a client has given the password, this bounds each of its messages and its queue.
const STRANGER_BYTES: usize = 64 << 10;
/// With more than this waiting, a federate counts as backed up.
const BACKED_UP_BYTES: usize = 1 << 20;
/// Connections allowed beyond one for each session: those that are opening, resuming or closing, or have yet to give
/// the password. The oldest gives way to a new one.
const SPARE_CONNECTIONS: usize = 256;

/// One socket. The id is free for another once it has been [closed](Sessions::close).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConnectionId(usize);

/// What is to become of a connection's socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Open,
    /// Write the output and then shut the writing side. Closing at once could lose the last words to a reset.
    Closing,
    Dead,
}

/// A call that awaits its [response](Sessions::respond).
#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    pub session: SessionId,
    sequence: Sequence,
    call: u32,
}

/// One session's figures.
#[derive(Clone, Copy, Debug, Default)]
pub struct SessionCounts {
    pub calls: u64,
    pub exceptions: u64,
    /// Of the calls, those that update attribute values and those that send an interaction.
    pub updates: u64,
    pub interactions: u64,
    pub callbacks: u64,
    pub queued_bytes: usize,
}

/// The figures of all sessions since the start.
#[derive(Clone, Copy, Debug, Default)]
pub struct SessionTotals {
    pub open: usize,
    pub resumes: u64,
    /// Sessions ended and connections refused, in the order of [`Ending::LABELS`].
    pub endings: [u64; Ending::LABELS.len()],
}

#[derive(Debug)]
struct Connection {
    peer: SocketAddr,
    /// How many were opened before it.
    number: u64,
    state: State,
    input: Vec<u8>,
    /// How much of the input has been dealt with.
    taken: usize,
    /// What goes out ahead of the session's queue, or in its place: a status, or last words.
    own_output: VecDeque<u8>,
    deadline: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Opening,
    Serving(SessionId),
    Closing,
    Dead,
}

#[derive(Debug)]
struct Session {
    id: SessionId,
    key: u64,
    peer: SocketAddr,
    connection: Option<ConnectionId>,
    queue: Queue,
    last_received: Sequence,
    acknowledged: Sequence,
    /// False for MAK's client, which neither resumes nor sends heartbeats, and numbers its messages loosely.
    can_resume: bool,
    is_admitted: bool,
    wrong_passwords: u8,
    /// A call has been put aside, and those after it wait.
    is_occupied: bool,
    /// When it ends, unless it has resumed or given the password by then.
    deadline: Time,
    counts: SessionCounts,
}

impl Session {
    #[inline]
    fn send(&mut self, kind: u32, payload: impl FnOnce(&mut Vec<u8>)) {
        let header = Header { sequence: Sequence::NONE, key: self.key, last_received: self.last_received, kind };
        self.queue.push(header, payload);
    }
}

/// Every session and connection of one RTI.
#[derive(Debug)]
pub struct Sessions {
    settings: SessionSettings,
    connections: Vec<Option<Connection>>,
    /// A session is at the index in the low half of its id.
    sessions: Vec<Option<Session>>,
    opened: u64,
    dialled: u64,
    secret: RandomState,
    /// No deadline comes before this.
    wake: Time,
    ended: VecDeque<(SessionId, Ending)>,
    faults: Vec<(SocketAddr, Ending)>,
    totals: SessionTotals,
}

impl Sessions {
    pub fn new(settings: SessionSettings) -> Self {
        Self {
            settings,
            connections: Vec::new(),
            sessions: Vec::new(),
            opened: 0,
            dialled: 0,
            secret: RandomState::new(),
            wake: Time::NEVER,
            ended: VecDeque::new(),
            faults: Vec::new(),
            totals: SessionTotals::default(),
        }
    }

    /// Takes on a new socket. Another may have become [dead](Standing::Dead) to make room for it.
    pub fn open(&mut self, peer: SocketAddr, now: Time) -> ConnectionId {
        let all =
            self.connections.iter().enumerate().filter_map(|(index, it)| Some((ConnectionId(index), it.as_ref()?)));
        let living = all.filter(|(_, it)| it.state != State::Dead);
        if living.clone().count() >= self.settings.most_sessions + SPARE_CONNECTIONS
            && let Some((oldest, _)) = living.filter(|&(id, _)| !self.is_admitted(id)).min_by_key(|(_, it)| it.number)
        {
            if self.standing(oldest) == Standing::Open {
                self.refuse(oldest, Ending::Displaced);
            }
            self.break_off(oldest, now);
        }
        let (index, number) = (free_slot(&mut self.connections), self.dialled);
        let (state, deadline) = (State::Opening, self.wake_at(now + OPENING_TIME));
        let (input, own_output) = Default::default();
        self.connections[index] = Some(Connection { peer, number, state, input, taken: 0, own_output, deadline });
        self.dialled += 1;
        ConnectionId(index)
    }

    /// Forgets a socket that has closed, failed or become [dead](Standing::Dead).
    pub fn close(&mut self, id: ConnectionId, now: Time) {
        self.break_off(id, now);
        self.connections[id.0] = None;
    }

    pub fn standing(&self, id: ConnectionId) -> Standing {
        match self.connection(id).state {
            State::Opening | State::Serving(_) => Standing::Open,
            State::Closing => Standing::Closing,
            State::Dead => Standing::Dead,
        }
    }

    /// The bytes to write next. They end with a whole message.
    pub fn output(&self, id: ConnectionId) -> &[u8] {
        let connection = self.connection(id);
        match connection.state {
            State::Serving(session) if connection.own_output.is_empty() => {
                self.session(session).map_or(&[], |session| session.queue.unsent())
            }
            _ => connection.own_output.as_slices().0,
        }
    }

    /// Notes that the socket took this much of the [output](Self::output).
    pub fn mark_sent(&mut self, id: ConnectionId, length: usize) {
        let most_history = self.settings.most_history_bytes;
        let connection = self.connection_mut(id);
        match connection.state {
            State::Serving(session) if connection.own_output.is_empty() => {
                let Some(session) = self.session_mut(session) else { return };
                let keeps_history = session.can_resume && session.is_admitted;
                session.queue.mark_sent(length);
                session.queue.trim(session.acknowledged, if keeps_history { most_history } else { 0 });
            }
            _ => drop(connection.own_output.drain(..length)),
        }
    }

    #[inline]
    pub fn respond(&mut self, ticket: Ticket, outcome: Result<Response, Exception>) {
        let Some(session) = self.session_mut(ticket.session) else { return };
        session.is_occupied = false;
        session.counts.exceptions += u64::from(outcome.is_err());
        self.send(ticket.session, kind::CALL_RESPONSE, |out| {
            out.extend_from_slice(&ticket.sequence.0.to_be_bytes());
            encode_outcome(ticket.call, &outcome, out);
        });
    }

    /// Notes that a call's response will take a while. Its session gives no other call until then, even if it resumes.
    pub fn put_aside(&mut self, ticket: Ticket) {
        self.session_mut(ticket.session).into_iter().for_each(|session| session.is_occupied = true);
    }

    /// Whether a connection's session waits for a call that was [put aside](Self::put_aside).
    #[inline]
    pub fn is_occupied(&self, id: ConnectionId) -> bool {
        matches!(self.connection(id).state, State::Serving(it) if self.session(it).is_some_and(|it| it.is_occupied))
    }

    /// Whether a connection's client has given the password, or needs none.
    pub fn is_admitted(&self, id: ConnectionId) -> bool {
        matches!(self.connection(id).state, State::Serving(it) if self.session(it).is_some_and(|it| it.is_admitted))
    }

    /// Only sessions that have been admitted count, or strangers could take every place.
    fn is_full(&self) -> bool {
        self.sessions.iter().flatten().filter(|session| session.is_admitted).count() >= self.settings.most_sessions
    }

    pub fn counts(&self, id: SessionId) -> Option<SessionCounts> {
        self.session(id).map(|session| SessionCounts { queued_bytes: session.queue.unsent().len(), ..session.counts })
    }

    pub fn totals(&self) -> SessionTotals {
        self.totals
    }

    #[inline]
    fn send(&mut self, id: SessionId, kind: u32, payload: impl FnOnce(&mut Vec<u8>)) {
        let most_queued = self.settings.most_queued_bytes;
        let Some(session) = self.session_mut(id) else { return };
        let most = if session.is_admitted { most_queued } else { STRANGER_BYTES };
        if session.queue.unsent().len() > most {
            session.queue.abandon_unsent();
            return self.end(id, Ending::QueueFull(most));
        }
        session.counts.callbacks += u64::from(kind == kind::CALLBACK);
        session.send(kind, payload);
    }

    fn connection(&self, id: ConnectionId) -> &Connection {
        self.connections[id.0].as_ref().expect("a connection is not used after it is closed")
    }

    fn connection_mut(&mut self, id: ConnectionId) -> &mut Connection {
        self.connections[id.0].as_mut().expect("a connection is not used after it is closed")
    }

    #[inline]
    fn session(&self, id: SessionId) -> Option<&Session> {
        self.sessions.get(slot(id))?.as_ref().filter(|session| session.id == id)
    }

    #[inline]
    fn session_mut(&mut self, id: SessionId) -> Option<&mut Session> {
        self.sessions.get_mut(slot(id))?.as_mut().filter(|session| session.id == id)
    }
}

impl Outlet for Sessions {
    #[inline]
    fn callback(&mut self, session: SessionId, callback: &Callback) {
        self.send(session, kind::CALLBACK, |out| callback.encode(out));
    }

    #[inline]
    fn is_backed_up(&self, session: SessionId) -> bool {
        let most = BACKED_UP_BYTES.min(self.settings.most_queued_bytes / 4);
        self.session(session).is_some_and(|it| it.connection.is_none() || it.queue.unsent().len() > most)
    }
}

#[inline]
fn slot(id: SessionId) -> usize {
    id.0 as u32 as usize
}

fn free_slot<T>(slots: &mut Vec<Option<T>>) -> usize {
    slots.iter().position(Option::is_none).unwrap_or_else(|| {
        slots.push(None);
        slots.len() - 1
    })
}
