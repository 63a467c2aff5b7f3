//! What clients send: opening and resuming sessions, and the messages within one.

use std::hash::BuildHasher;
use std::ops::Range;

use simfed_federation::time::Time;

use super::frame::{Header, Sequence, VERSION, kind, word, words};
use super::queue::Queue;
use super::{ConnectionId, Ending, OPENING_TIME, STRANGER_BYTES, Session, Sessions, State, Ticket, free_slot, slot};
use crate::hla::messages::{Call, Malformed};
use crate::hla::{Exception, SessionId};

const OK: u32 = 0;
const VERSION_UNSUPPORTED: u32 = 1;
const OUT_OF_RESOURCES: u32 = 2;
const UNKNOWN_SESSION: u32 = 1;
const HISTORY_TOO_SHORT: u32 = 2;

/// The status of a new session is message 1, as MAK's client needs, and is never sent again.
const STATUS: Sequence = Sequence(1);
const FIRST_QUEUED: Sequence = Sequence(2);
/// The calls up to this number are the forms of connect.
const LAST_CONNECT: u32 = 4;
/// The numbers of the calls that update attribute values, and of those that send an interaction.
const UPDATES: [u32; 2] = [62, 63];
const INTERACTIONS: [u32; 6] = [64, 65, 66, 67, 121, 122];
const MOST_WRONG_PASSWORDS: u8 = 3;
/// The room that an empty input buffer keeps.
const KEPT_ROOM: usize = 128 << 10;

/// A connection's session, and where in its input the next whole message is.
type Found = (Option<SessionId>, Range<usize>);

impl Sessions {
    /// Takes bytes from a socket. Take every [call](Self::next_call) in them before giving it more.
    pub fn receive(&mut self, id: ConnectionId, bytes: &[u8], now: Time) {
        let (state, silent_until) = (self.connection(id).state, now + self.settings.timeout);
        match state {
            State::Serving(session) if self.session(session).is_some_and(|session| session.can_resume) => {
                self.connection_mut(id).deadline = silent_until;
            }
            State::Opening | State::Serving(_) => {}
            State::Closing | State::Dead => return,
        }
        self.connection_mut(id).input.extend_from_slice(bytes);
    }

    /// Deals with a connection's messages up to the next call that the RTI must answer.
    #[inline]
    pub fn next_call(&mut self, id: ConnectionId, now: Time) -> Option<(Ticket, Call)> {
        loop {
            let (session, message) = match self.next_message(id) {
                Ok(found) => found?,
                Err(ending) => {
                    self.refuse(id, ending);
                    return None;
                }
            };
            let outcome = match session {
                Some(session) => self.in_session(id, session, message),
                None => self.first_message(id, message, now).map(|()| None),
            };
            match outcome {
                Ok(None) => {}
                Ok(call) => return call,
                Err(ending) => self.refuse(id, ending),
            }
        }
    }

    #[inline]
    fn next_message(&mut self, id: ConnectionId) -> Result<Option<Found>, Ending> {
        let session = match self.connection(id).state {
            State::Opening => None,
            State::Serving(_) if self.is_occupied(id) => return Ok(None),
            State::Serving(session) => Some(session),
            State::Closing | State::Dead => return Ok(None),
        };
        let is_admitted = session.and_then(|session| self.session(session)).is_some_and(|it| it.is_admitted);
        let most = if is_admitted { self.settings.most_message_bytes } else { STRANGER_BYTES };
        let connection = self.connection_mut(id);
        let (start, rest) = (connection.taken, &connection.input[connection.taken..]);
        match Header::message_length(rest) {
            Some(length) if !(Header::LENGTH..=most).contains(&length) => Err(match rest {
                [0x16, 0x03, ..] if session.is_none() => Ending::OtherProtocol("TLS"),
                [b'G', b'E', b'T', b' ', ..] if session.is_none() => Ending::OtherProtocol("HTTP or WebSocket"),
                _ => Ending::BadLength { length, most },
            }),
            Some(length) if length <= rest.len() => {
                connection.taken += length;
                Ok(Some((session, start..start + length)))
            }
            _ => {
                connection.input.drain(..std::mem::take(&mut connection.taken));
                if connection.input.is_empty() {
                    connection.input.shrink_to(KEPT_ROOM);
                }
                Ok(None)
            }
        }
    }

    fn first_message(&mut self, id: ConnectionId, message: Range<usize>, now: Time) -> Result<(), Ending> {
        let (header, payload) = Header::read(&self.connection(id).input[message]).expect("its length was checked");
        match (header.kind, word(payload, 0), word(payload, 1)) {
            (kind::NEW_SESSION, Some(version), _) => self.start(id, header, version, now),
            (kind::RESUME, Some(last), Some(oldest)) => {
                self.resume(id, header.key, Sequence(last), Sequence(oldest), now)
            }
            (kind::NEW_SESSION | kind::RESUME, ..) => Err(Ending::BadMessage(header.kind)),
            _ => Err(Ending::OutOfTurn(header.kind)),
        }
    }

    fn start(&mut self, id: ConnectionId, request: Header, version: u32, now: Time) -> Result<(), Ending> {
        let mut status =
            Header { sequence: STATUS, key: 0, last_received: request.sequence, kind: kind::NEW_SESSION_STATUS };
        if version != VERSION {
            self.say(id, status, [VERSION_UNSUPPORTED]);
            return Err(Ending::Version(version));
        }
        if self.is_full() {
            self.say(id, status, [OUT_OF_RESOURCES]);
            return Err(Ending::TooManySessions(self.settings.most_sessions));
        }
        self.opened += 1;
        self.totals.open += 1;
        // A keyed hash cannot be guessed. Java's longs are signed, so the top bit stays clear.
        status.key = (self.secret.hash_one(self.opened) >> 1).max(1);
        self.say(id, status, [OK]);

        let session = SessionId(self.opened << 32 | free_slot(&mut self.sessions) as u64);
        let is_admitted = self.settings.password.is_none();
        self.sessions[slot(session)] = Some(Session {
            id: session,
            key: status.key,
            peer: self.connection(id).peer,
            connection: None,
            queue: Queue::starting_at(FIRST_QUEUED),
            last_received: request.sequence,
            acknowledged: Sequence::NONE,
            // A client that tracks what it has received says "nothing" here. MAK's says 0.
            can_resume: request.last_received == Sequence::NONE,
            is_admitted,
            wrong_passwords: 0,
            is_occupied: false,
            deadline: Time::NEVER,
            counts: Default::default(),
        });
        self.attach(id, session, now);
        Ok(())
    }

    /// `last` is the last of our messages that the client has, and `oldest` the first of its own that it can resend.
    fn resume(
        &mut self,
        id: ConnectionId,
        key: u64,
        last: Sequence,
        oldest: Sequence,
        now: Time,
    ) -> Result<(), Ending> {
        let mut status =
            Header { sequence: Sequence::NONE, key, last_received: Sequence::NONE, kind: kind::RESUME_STATUS };
        let Some(session) =
            self.sessions.iter_mut().flatten().find(|it| it.key == key && it.can_resume && it.is_admitted)
        else {
            self.say(id, status, [UNKNOWN_SESSION, Sequence::NONE.0]);
            return Err(Ending::UnknownSession);
        };
        // Before its first response, Pitch's Java client says "nothing" and its C++ client says 0.
        let has_nothing = !last.is_valid() || (last.0 == 0 && session.queue.oldest() == FIRST_QUEUED);
        let is_whole = !(oldest.is_valid() && oldest.is_after(session.last_received.next()))
            && session.queue.rewind(if has_nothing { FIRST_QUEUED } else { last.next() });
        status.last_received = session.last_received;
        let (session, replaced) = (session.id, session.connection.take());
        if let Some(replaced) = replaced {
            self.connection_mut(replaced).state = State::Dead;
        }
        self.say(id, status, [if is_whole { OK } else { HISTORY_TOO_SHORT }, status.last_received.0]);
        if is_whole {
            self.totals.resumes += 1;
            self.attach(id, session, now);
        } else {
            self.end(session, Ending::HistoryTooShort);
            self.start_closing(id);
        }
        Ok(())
    }

    fn attach(&mut self, id: ConnectionId, session: SessionId, now: Time) {
        let silent_until = self.wake_at(now + self.settings.timeout);
        let admitted_by = self.wake_at(now + OPENING_TIME);
        let Some(attached) = self.session_mut(session) else { return };
        attached.connection = Some(id);
        attached.deadline = if attached.is_admitted { Time::NEVER } else { admitted_by };
        let deadline = if attached.can_resume { silent_until } else { Time::NEVER };
        let connection = self.connection_mut(id);
        (connection.state, connection.deadline) = (State::Serving(session), deadline);
    }

    fn say<const N: usize>(&mut self, id: ConnectionId, header: Header, payload: [u32; N]) {
        let mut message = Vec::new();
        header.write(&mut message, words(payload));
        self.connection_mut(id).own_output.extend(message);
    }

    #[inline]
    fn in_session(
        &mut self,
        connection: ConnectionId,
        id: SessionId,
        message: Range<usize>,
    ) -> Result<Option<(Ticket, Call)>, Ending> {
        let (Some(connection), Some(session)) = (&self.connections[connection.0], &mut self.sessions[slot(id)]) else {
            unreachable!("a connection serves only a session that exists")
        };
        let (header, payload) = Header::read(&connection.input[message]).expect("its length was checked");
        // MAK's client leaves the session out of its callback responses.
        if header.key != session.key && (header.key != 0 || session.can_resume) {
            return Err(Ending::WrongSession);
        }
        if session.can_resume {
            if !header.sequence.is_valid() {
                return Err(Ending::OutOfTurn(header.kind));
            }
            if !header.sequence.is_after(session.last_received) && header.kind != kind::NEW_SESSION {
                // It was sent again after a resume, and has been dealt with.
                return Ok(None);
            }
            session.acknowledged = header.last_received;
        }
        session.last_received = header.sequence;
        match header.kind {
            kind::CALL => session.counts.calls += 1,
            kind::CALLBACK_RESPONSE => return Ok(None),
            kind::HEARTBEAT => {
                self.send(id, kind::HEARTBEAT_RESPONSE, words([header.sequence.0]));
                return Ok(None);
            }
            kind::TERMINATE => return Err(Ending::Terminated),
            // MAK's client numbers its request to terminate one too high.
            kind::TERMINATED if !session.can_resume => return Err(Ending::Terminated),
            other => return Err(Ending::OutOfTurn(other)),
        }
        let mut ticket = Ticket { session: id, sequence: header.sequence, call: 0 };
        let refusal = match Call::decode(payload) {
            Ok(call) => {
                ticket.call = call.number();
                session.counts.updates += u64::from(UPDATES.contains(&ticket.call));
                session.counts.interactions += u64::from(INTERACTIONS.contains(&ticket.call));
                if session.is_admitted && ticket.call > LAST_CONNECT {
                    return Ok(Some((ticket, call)));
                }
                if !session.is_admitted && self.is_full() {
                    return Err(Ending::TooManySessions(self.settings.most_sessions));
                }
                match self.admit(id, &call) {
                    Ok(()) => return Ok(Some((ticket, call))),
                    Err(refusal) => refusal,
                }
            }
            // These are sound messages, so they get an answer.
            Err(error @ Malformed::UnknownValue { of, .. }) => {
                Exception { name: format!("Invalid{of}").into(), details: error.to_string() }
            }
            Err(error @ Malformed::UnknownAlternative(_)) => Exception::new("RTIinternalError", error.to_string()),
            Err(error) => return Err(Ending::Malformed(error)),
        };
        self.respond(ticket, Err(refusal));
        match self.session(id) {
            Some(session) if session.wrong_passwords >= MOST_WRONG_PASSWORDS => Err(Ending::Unauthorized),
            _ => Ok(None),
        }
    }

    /// Looks at a call to connect, or at any call of a client that has yet to give the password.
    fn admit(&mut self, id: SessionId, call: &Call) -> Result<(), Exception> {
        let (configuration, credentials) = match call {
            Call::Connect => (None, None),
            Call::ConnectWithCredentials { credentials } => (None, Some(credentials)),
            Call::ConnectWithConfiguration { configuration } => (Some(configuration), None),
            Call::ConnectWithConfigurationAndCredentials { configuration, credentials } => {
                (Some(configuration), Some(credentials))
            }
            _ => return Err(Exception::new("NotConnected", "connect first, with the password")),
        };
        let verdict = self.settings.password.as_ref().map_or(Ok(()), |it| it.check(configuration, credentials));
        let Some(session) = self.session_mut(id) else { return verdict };
        if verdict.is_ok() {
            (session.is_admitted, session.deadline) = (true, Time::NEVER);
        } else {
            session.wrong_passwords += 1;
        }
        verdict
    }
}
