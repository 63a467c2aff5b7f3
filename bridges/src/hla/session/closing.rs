//! The ends of connections and sessions: deadlines, last words, and what the RTI and the log are told.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::time::Duration;

use simfed_federation::time::Time;

use super::frame::kind;
use super::{Connection, ConnectionId, Ending, Sessions, State, slot};
use crate::hla::SessionId;
use crate::hla::messages::Callback;

/// How long a connection that has ended waits for its client to read why, and to close.
pub(super) const LINGER: Duration = Duration::from_secs(10);
const AT_ONCE: Time = Time::ZERO;
/// Faults beyond this many are counted but not described, until the log has caught up.
const MOST_FAULTS: usize = 32;

impl Sessions {
    /// A session that has ended, of which the RTI has yet to hear.
    #[inline]
    pub fn take_ended(&mut self) -> Option<(SessionId, Ending)> {
        self.ended.pop_front()
    }

    /// The faults since the last time, for the log.
    pub fn take_faults(&mut self) -> Vec<(SocketAddr, Ending)> {
        std::mem::take(&mut self.faults)
    }

    /// When [`Self::on_time`] may next have something to do.
    pub fn next_deadline(&self) -> Time {
        self.wake
    }

    pub fn on_time(&mut self, now: Time) {
        if now < self.wake {
            return;
        }
        for id in (0..self.connections.len()).map(ConnectionId) {
            let Some(connection) = self.connections[id.0].as_mut().filter(|it| it.deadline <= now) else { continue };
            match connection.state {
                State::Opening => self.refuse(id, Ending::NeverOpened),
                // A callback can end a session, and the time is not known then, so the lingering starts here.
                State::Closing if connection.deadline == AT_ONCE => connection.deadline = now + LINGER,
                _ => self.break_off(id, now),
            }
        }
        for index in 0..self.sessions.len() {
            let Some(session) = self.sessions[index].as_ref().filter(|it| it.deadline <= now) else { continue };
            let late = Ending::NotResumed(self.settings.resume_window);
            self.end(session.id, if session.is_admitted { late } else { Ending::Unauthorized });
        }
        let connections = self.connections.iter().flatten().map(|connection| connection.deadline);
        let sessions = self.sessions.iter().flatten().map(|session| session.deadline);
        self.wake = connections.chain(sessions).min().unwrap_or(Time::NEVER);
    }

    /// Ends every session, and tells its federate that the gateway is stopping.
    pub fn stop(&mut self) {
        let open: Vec<_> = self.sessions.iter().flatten().map(|session| session.id).collect();
        open.into_iter().for_each(|session| self.end(session, Ending::Stopping));
    }

    /// Gives a connection up. Its session lives on for a while if it can resume.
    pub(super) fn break_off(&mut self, id: ConnectionId, now: Time) {
        let connection = self.connection_mut(id);
        (connection.deadline, connection.own_output) = (Time::NEVER, VecDeque::new());
        let State::Serving(session) = std::mem::replace(&mut connection.state, State::Dead) else { return };
        let deadline = self.wake_at(now + self.settings.resume_window);
        let Some(orphan) = self.session_mut(session) else { return };
        (orphan.connection, orphan.deadline) = (None, deadline);
        if !orphan.can_resume || !orphan.is_admitted || deadline == now {
            self.end(session, Ending::Closed);
        }
    }

    #[cold]
    pub(super) fn end(&mut self, id: SessionId, ending: Ending) {
        let Some(mut session) = self.sessions[slot(id)].take_if(|session| session.id == id) else { return };
        // A client that is refused usually just leaves, and the operator should still hear of it.
        let is_refused = !session.is_admitted && session.wrong_passwords > 0;
        self.count(session.peer, if is_refused { Ending::Unauthorized } else { ending });
        self.totals.open -= 1;
        self.ended.push_back((id, ending));
        match ending {
            Ending::Terminated if session.can_resume => session.send(kind::TERMINATED, |_| {}),
            // MAK's client takes that message for an error.
            Ending::Terminated => {}
            _ => {
                session.send(kind::CALLBACK, |out| Callback::ConnectionLost { reason: ending.to_string() }.encode(out))
            }
        }
        if let Some(connection) = session.connection {
            self.start_closing(connection).own_output.extend(session.queue.unsent());
        }
    }

    /// Ends a connection, and its session if it has one.
    #[cold]
    pub(super) fn refuse(&mut self, id: ConnectionId, ending: Ending) {
        match self.connection(id).state {
            State::Serving(session) => self.end(session, ending),
            _ => {
                let peer = self.start_closing(id).peer;
                self.count(peer, ending);
            }
        }
    }

    pub(super) fn start_closing(&mut self, id: ConnectionId) -> &mut Connection {
        let deadline = self.wake_at(AT_ONCE);
        let connection = self.connection_mut(id);
        (connection.state, connection.deadline) = (State::Closing, deadline);
        (connection.input, connection.taken) = (Vec::new(), 0);
        connection
    }

    pub(super) fn count(&mut self, peer: SocketAddr, ending: Ending) {
        self.totals.endings[ending.index()] += 1;
        if ending.is_fault() && self.faults.len() < MOST_FAULTS {
            self.faults.push((peer, ending));
        }
    }

    pub(super) fn wake_at(&mut self, deadline: Time) -> Time {
        self.wake = self.wake.min(deadline);
        deadline
    }
}
