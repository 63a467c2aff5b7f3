//! Sessions on a virtual clock, against clients that write their bytes by hand.

use super::closing::LINGER;
use super::frame::{word, words};
use super::*;
use crate::hla::messages::{Call, Configuration, decode_outcome};

const SECOND: Duration = Duration::from_secs(1);
const NONE: u32 = Sequence::NONE.0;

struct Rig {
    sessions: Sessions,
    now: Time,
    /// The calls that reached the RTI.
    calls: Vec<(SessionId, Call)>,
}

#[derive(Clone, Copy)]
struct Client {
    connection: ConnectionId,
    key: u64,
    sent: u32,
    received: u32,
}

type Message = (Header, Vec<u8>);

impl Rig {
    fn new(settings: SessionSettings) -> Self {
        Self { sessions: Sessions::new(settings), now: Time::ZERO + SECOND, calls: Vec::new() }
    }

    fn usual() -> Self {
        Self::new(SessionSettings::default())
    }

    fn dial(&mut self) -> ConnectionId {
        self.sessions.open(([127, 0, 0, 1], 4000).into(), self.now)
    }

    /// Answers each call with a blank response.
    fn feed(&mut self, connection: ConnectionId, bytes: &[u8]) {
        self.sessions.receive(connection, bytes, self.now);
        while let Some((ticket, call)) = self.sessions.next_call(connection, self.now) {
            self.sessions.respond(ticket, Ok(Call::blank_response(call.number()).unwrap()));
            self.calls.push((ticket.session, call));
        }
    }

    fn read(&mut self, connection: ConnectionId) -> Vec<Message> {
        let mut bytes = Vec::new();
        while let output @ [_, ..] = self.sessions.output(connection) {
            bytes.extend_from_slice(output);
            self.sessions.mark_sent(connection, output.len());
        }
        split(&bytes)
    }

    /// Opens a session with the first bytes of Pitch's client, or of MAK's if `last_received` is 0.
    fn open_as(&mut self, last_received: u32) -> Client {
        let (connection, mut bytes) = (self.dial(), Vec::new());
        words([0x1c, 0, 0, 0, last_received, 1, 1])(&mut bytes);
        self.feed(connection, &bytes);
        let [(header, status)] = &self.read(connection)[..] else { panic!("one message is expected") };
        assert_eq!((header.kind, header.sequence.0, &status[..]), (2, 1, &[0; 4][..]));
        Client { connection, key: header.key, sent: 0, received: last_received }
    }

    /// A client that has connected and read the response, which is message 2.
    fn connect_as(&mut self, last_received: u32) -> (Client, SessionId) {
        let mut client = self.open_as(last_received);
        self.call(&mut client, Call::Connect).unwrap();
        (client, self.calls.pop().unwrap().0)
    }

    fn send(&mut self, client: &mut Client, kind: u32, payload: impl FnOnce(&mut Vec<u8>)) {
        let bytes = client.message(kind, payload);
        self.feed(client.connection, &bytes);
    }

    fn call(&mut self, client: &mut Client, call: Call) -> Result<Response, Exception> {
        self.send(client, kind::CALL, |out| call.encode(out));
        let (header, payload) = self.read(client.connection).remove(0);
        assert_eq!((header.kind, word(&payload, 0)), (kind::CALL_RESPONSE, Some(client.sent)));
        client.received = header.sequence.0;
        decode_outcome(&payload[4..]).unwrap()
    }

    /// Returns the status, the last message that the server has, and what it sends again.
    fn resume(&mut self, client: &mut Client, oldest: u32) -> (u32, u32, Vec<Message>) {
        client.connection = self.dial();
        let mut bytes = Vec::new();
        let header = Header { sequence: Sequence::NONE, key: client.key, last_received: Sequence::NONE, kind: 10 };
        header.write(&mut bytes, words([client.received, oldest]));
        self.feed(client.connection, &bytes);
        let mut messages = self.read(client.connection);
        let (header, status) = messages.remove(0);
        assert_eq!(header.kind, kind::RESUME_STATUS);
        (word(&status, 0).unwrap(), word(&status, 1).unwrap(), messages)
    }

    fn wait(&mut self, period: Duration) {
        self.now += period;
        while self.sessions.next_deadline() <= self.now {
            self.sessions.on_time(self.sessions.next_deadline().max(Time::ZERO + SECOND));
        }
    }

    fn ending(&mut self) -> Option<Ending> {
        self.sessions.take_ended().map(|(_, ending)| ending)
    }
}

impl Client {
    fn message(&mut self, kind: u32, payload: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        self.sent = Sequence(self.sent).next().0;
        let (sequence, last_received, mut bytes) = (Sequence(self.sent), Sequence(self.received), Vec::new());
        Header { sequence, key: self.key, last_received, kind }.write(&mut bytes, payload);
        bytes
    }
}

fn split(mut bytes: &[u8]) -> Vec<Message> {
    let next = || Header::read(bytes.split_off(..Header::message_length(bytes)?).unwrap());
    std::iter::from_fn(next).map(|(header, payload)| (header, payload.to_vec())).collect()
}

fn note(text: impl ToString) -> Callback {
    Callback::InitiateFederateSave { label: text.to_string() }
}

fn last_words(messages: &[Message]) -> String {
    match Callback::decode(&messages.last().unwrap().1) {
        Ok(Callback::ConnectionLost { reason }) => reason,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_session_numbers_its_messages_without_a_gap_and_ends_in_order() {
    let mut rig = Rig::usual();
    let (mut client, session) = rig.connect_as(NONE);
    let mut bytes = client.message(kind::HEARTBEAT, |_| {});
    bytes.extend(client.message(kind::CALL, |out| Call::Disconnect.encode(out)));
    bytes.chunks(1).for_each(|byte| rig.feed(client.connection, byte));
    rig.sessions.callback(session, &Callback::FederationSaved);
    rig.send(&mut client, kind::TERMINATE, |_| {});

    let seen: Vec<_> =
        rig.read(client.connection).into_iter().map(|(it, rest)| (it.sequence.0, it.kind, rest)).collect();
    let expected =
        [(3, 4, vec![0, 0, 0, 2]), (4, 21, vec![0, 0, 0, 3, 0x32, 0]), (5, 22, vec![0x62, 0]), (6, 6, vec![])];
    assert_eq!(seen, expected);
    assert_eq!(rig.sessions.take_ended(), Some((session, Ending::Terminated)));
    assert_eq!(rig.sessions.standing(client.connection), Standing::Closing);
    rig.wait(LINGER);
    assert_eq!(rig.sessions.standing(client.connection), Standing::Dead);
    assert!(rig.sessions.take_faults().is_empty());
}

#[test]
fn maks_client_may_number_loosely_and_stay_silent_and_ends_with_its_socket() {
    let mut rig = Rig::usual();
    let (mut client, _) = rig.connect_as(0);
    rig.send(&mut Client { key: 0, sent: 40, ..client }, kind::CALLBACK_RESPONSE, |_| {});
    rig.wait(3600 * SECOND);
    assert!(rig.call(&mut client, Call::ListFederationExecutions).is_ok());
    rig.sessions.close(client.connection, rig.now);
    assert_eq!(rig.ending(), Some(Ending::Closed));
}

#[test]
fn silence_breaks_a_connection_and_the_window_then_ends_the_session() {
    let mut rig = Rig::usual();
    let (mut client, session) = rig.connect_as(NONE);
    rig.wait(179 * SECOND);
    rig.send(&mut client, kind::HEARTBEAT, |_| {});
    rig.wait(179 * SECOND);
    assert_eq!(rig.sessions.standing(client.connection), Standing::Open);
    rig.wait(30 * SECOND);
    assert_eq!((rig.sessions.standing(client.connection), rig.ending()), (Standing::Dead, None));
    assert!(rig.sessions.is_backed_up(session));
    rig.wait(SECOND);
    assert_eq!(rig.ending(), Some(Ending::NotResumed(30 * SECOND)));
    assert_eq!(rig.resume(&mut client, 1).0, 1);
}

#[test]
fn however_connections_break_no_call_runs_twice_and_no_message_is_lost() {
    for seed in 0..50 {
        let (mut rig, mut random) = (Rig::usual(), fastrand::Rng::with_seed(seed));
        let mut client = rig.open_as(NONE);
        // The numbers wrap on the way.
        for _ in 0..3 {
            client.sent += (1 << 31) / 3 - 20;
            rig.send(&mut client, kind::CALLBACK_RESPONSE, |_| {});
        }
        let (mut history, mut heard) = (Vec::new(), Vec::new());
        for round in 0..40 {
            for index in 0..3 {
                let call = Call::GetFederateHandle { name: (round * 3 + index).to_string() };
                history.push(client.message(kind::CALL, |out| call.encode(out)));
            }
            // It resends too much, and both directions are cut at any byte.
            let bytes = history.concat();
            let is_last = round == 39;
            rig.feed(client.connection, &bytes[..if is_last { bytes.len() } else { random.usize(..=bytes.len()) }]);
            let output = rig.sessions.output(client.connection).to_vec();
            let taken = if is_last { output.len() } else { random.usize(..=output.len()) };
            rig.sessions.mark_sent(client.connection, taken);
            let mut arrived = if is_last { taken } else { random.usize(..=taken) };
            for (header, payload) in split(&output) {
                let Some(rest) = arrived.checked_sub(Header::LENGTH + payload.len()) else { break };
                (arrived, client.received) = (rest, header.sequence.0);
                heard.push(header.sequence.0);
            }
            let old = client.connection;
            if random.bool() {
                rig.sessions.close(old, rig.now);
            }
            client.connection = rig.dial();
            let mut request = Vec::new();
            words([32, NONE, (client.key >> 32) as u32, client.key as u32, NONE, 10, client.received, NONE])(
                &mut request,
            );
            rig.feed(client.connection, &request);
            assert_eq!(word(rig.sessions.output(client.connection), 6), Some(0), "seed {seed}");
            rig.sessions.mark_sent(client.connection, 32);
        }
        let run: Vec<_> = rig.calls.into_iter().map(|(_, call)| call).collect();
        assert_eq!(
            run,
            Vec::from_iter((0..120).map(|n| Call::GetFederateHandle { name: n.to_string() })),
            "seed {seed}"
        );
        assert_eq!(heard, Vec::from_iter(2..122), "seed {seed}");
    }
}

#[test]
fn a_resume_replaces_an_open_connection_and_brings_what_was_missed() {
    for nothing in [NONE, 0] {
        let mut rig = Rig::usual();
        let (mut client, session) = rig.connect_as(NONE);
        rig.sessions.callback(session, &note("missed"));
        let old = client.connection;
        client.received = nothing;
        let (status, last, again) = rig.resume(&mut client, 1);
        assert_eq!((status, last), (0, 1));
        assert_eq!(Vec::from_iter(again.iter().map(|(header, _)| header.sequence.0)), [2, 3]);
        assert_eq!(rig.sessions.standing(old), Standing::Dead);
        rig.sessions.close(old, rig.now);
        rig.wait(60 * SECOND);
        assert!(rig.call(&mut client, Call::Disconnect).is_ok());
    }
}

#[test]
fn a_hole_in_either_history_refuses_the_resume() {
    for (callbacks, oldest) in [(100, 2), (0, 3)] {
        let mut rig = Rig::new(SessionSettings { most_history_bytes: 1000, ..Default::default() });
        let (mut client, session) = rig.connect_as(NONE);
        (0..callbacks).for_each(|n| rig.sessions.callback(session, &note(n)));
        rig.read(client.connection);
        assert_eq!(rig.resume(&mut client, oldest), (2, 1, Vec::new()));
        assert_eq!(rig.ending(), Some(Ending::HistoryTooShort));
    }
}

#[test]
fn a_federate_that_stops_reading_is_ended_at_its_bound_after_a_whole_message() {
    let mut rig = Rig::new(SessionSettings { most_queued_bytes: 4000, ..Default::default() });
    let ((client, session), (mut other, _)) = (rig.connect_as(NONE), rig.connect_as(NONE));
    rig.sessions.callback(session, &note("begun"));
    let mut bytes = rig.sessions.output(client.connection)[..10].to_vec();
    rig.sessions.mark_sent(client.connection, 10);
    let mut was_backed_up = false;
    while let Some(counts) = rig.sessions.counts(session) {
        assert!(counts.queued_bytes < 4100);
        was_backed_up = rig.sessions.is_backed_up(session);
        rig.sessions.callback(session, &note("more"));
    }
    assert!(was_backed_up);
    assert_eq!(rig.ending(), Some(Ending::QueueFull(4000)));
    bytes.extend(rig.sessions.output(client.connection));
    let messages = split(&bytes);
    assert_eq!(Vec::from_iter(messages.iter().map(|(header, _)| header.sequence.0)), [3, 4]);
    assert!(last_words(&messages).contains("stopped reading"));
    assert!(rig.call(&mut other, Call::Disconnect).is_ok());
}

#[test]
fn a_bad_message_ends_only_its_session_with_the_reason() {
    type Bytes = fn(&mut Client) -> Vec<u8>;
    let cases: [(Bytes, &str); 7] = [
        (|_| vec![0x7f, 0, 0, 0], "claims 2130706432 bytes"),
        (|_| vec![0, 0, 0, 23], "claims 23 bytes"),
        (|it| it.message(kind::CALL, |out| out.extend([0x0a, 5, 1])), "cut short"),
        (|it| it.message(kind::CALL, |_| {}), "is empty"),
        (|it| it.message(kind::NEW_SESSION, words([1])), "type 1 is out of turn"),
        (|it| it.message(kind::CALLBACK, |_| {}), "type 22 is out of turn"),
        (|it| Client { key: 7, ..*it }.message(kind::HEARTBEAT, |_| {}), "another session"),
    ];
    let mut rig = Rig::usual();
    let (mut bystander, _) = rig.connect_as(NONE);
    for (bytes, reason) in cases {
        let (mut client, session) = rig.connect_as(NONE);
        let bytes = [bytes(&mut client), client.message(kind::CALL, |out| Call::Disconnect.encode(out))].concat();
        rig.feed(client.connection, &bytes);
        assert!(last_words(&rig.read(client.connection)).contains(reason), "{reason}");
        assert_eq!((rig.sessions.take_ended().unwrap().0, rig.calls.len()), (session, 0));
    }
    assert!(rig.call(&mut bystander, Call::Disconnect).is_ok());
    assert_eq!(rig.sessions.take_faults().len(), cases.len());
}

#[test]
fn a_sound_call_that_makes_no_sense_gets_an_exception() {
    let mut rig = Rig::usual();
    let (mut client, _) = rig.connect_as(NONE);
    for (bytes, name) in [(&[0x9a, 1, 2, 8, 9][..], "InvalidResignAction"), (&[0xc2, 0x3e, 0], "RTIinternalError")] {
        rig.send(&mut client, kind::CALL, |out| out.extend(bytes));
        assert_eq!(decode_outcome(&rig.read(client.connection)[0].1[4..]).unwrap().unwrap_err().name, name);
    }
    assert_eq!(rig.ending(), None);
}

#[test]
fn connections_are_refused_with_a_status_or_for_their_silence() {
    let mut rig = Rig::new(SessionSettings { most_sessions: 1, ..Default::default() });
    rig.open_as(NONE);
    for (version, status) in [(2, 1), (1, 2)] {
        let (connection, mut bytes) = (rig.dial(), Vec::new());
        words([28, 0, 0, 0, NONE, 1, version])(&mut bytes);
        rig.feed(connection, &bytes);
        assert_eq!(rig.read(connection)[0].1, [0, 0, 0, status]);
    }
    let (browser, _silent) = (rig.dial(), rig.dial());
    rig.feed(browser, b"GET / HTTP/1.1\r\n");
    rig.wait(OPENING_TIME);
    let faults: Vec<_> = rig.sessions.take_faults().into_iter().map(|(_, ending)| ending).collect();
    let http = Ending::OtherProtocol("HTTP or WebSocket");
    assert_eq!(faults, [Ending::Version(2), Ending::TooManySessions(1), http, Ending::NeverOpened]);
}

#[test]
fn strangers_make_way_for_each_other_and_keep_no_federate_out() {
    let password = Password::new("sesame");
    let connect = || Call::ConnectWithCredentials { credentials: password.credentials() };
    let mut rig =
        Rig::new(SessionSettings { most_sessions: 2, password: Some(password.clone()), ..Default::default() });
    let mut first = rig.open_as(NONE);
    rig.call(&mut first, connect()).unwrap();
    let stranger = |number| if number % 2 == 0 { rig.dial() } else { rig.open_as(NONE).connection };
    let strangers: Vec<_> = (0..SPARE_CONNECTIONS + 9).map(stranger).collect();
    let (mut second, mut third) = (rig.open_as(NONE), rig.open_as(NONE));
    let living = strangers.iter().map(|&it| rig.sessions.standing(it) == Standing::Open);
    assert!(living.eq((0..strangers.len()).map(|number| number >= 10)));
    assert!(rig.sessions.take_faults().iter().map(|(_, ending)| *ending).eq([Ending::Displaced; 10]));

    rig.call(&mut second, connect()).unwrap();
    rig.call(&mut first, Call::ListFederationExecutions).unwrap();
    rig.send(&mut third, kind::CALL, |out| connect().encode(out));
    assert_eq!(last_words(&rig.read(third.connection)), Ending::TooManySessions(2).to_string());
}

#[test]
fn nothing_reaches_the_rti_before_the_password() {
    let mut rig = Rig::new(SessionSettings { password: Some(Password::new("pé")), ..Default::default() });
    let with = |password| Call::ConnectWithCredentials { credentials: Password::new(password).credentials() };
    assert_eq!(Password::new("pé").credentials().data, [0, 0, 0, 2, 0, b'p', 0, 0xe9]);

    let mut guesser = rig.open_as(NONE);
    assert_eq!(rig.call(&mut guesser, Call::ListFederationExecutions).unwrap_err().name, "NotConnected");
    for call in [Call::Connect, with("p"), with("pe")] {
        assert_eq!(rig.call(&mut guesser, call).unwrap_err().name, "Unauthorized");
    }
    assert_eq!((rig.ending(), rig.calls.len()), (Some(Ending::Unauthorized), 0));
    let bulky = rig.open_as(NONE);
    rig.feed(bulky.connection, &[0, 2, 0, 0]);
    assert!(matches!(rig.ending(), Some(Ending::BadLength { .. })));

    let (mut client, mut evolved, _idle) = (rig.open_as(NONE), rig.open_as(NONE), rig.open_as(NONE));
    assert!(rig.call(&mut client, with("pé")).is_ok());
    let additional_settings = "API.version=IEEE 1516-2010\nsimfed.password=pé".into();
    let configuration = Configuration { additional_settings, ..Default::default() };
    assert!(rig.call(&mut evolved, Call::ConnectWithConfiguration { configuration }).is_ok());
    rig.wait(OPENING_TIME);
    assert_eq!((rig.ending(), rig.ending()), (Some(Ending::Unauthorized), None));
}

#[test]
fn mangled_traffic_never_panics() {
    let (mut rig, mut random) = (Rig::usual(), fastrand::Rng::with_seed(1));
    for _ in 0..3000 {
        let mut client = rig.open_as(if random.bool() { NONE } else { 0 });
        let values = [(crate::hla::messages::AttributeHandle(1), b"value")].into_iter().collect();
        let call = Call::UpdateAttributeValues { object: Default::default(), values, tag: Default::default() };
        let mut bytes = [(); 2].map(|()| client.message(kind::CALL, |out| call.encode(out))).concat();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            bytes[at] = random.u8(..);
        }
        rig.feed(client.connection, &bytes);
        rig.read(client.connection);
        rig.sessions.close(client.connection, rig.now);
        rig.wait(60 * SECOND);
    }
    assert_eq!(rig.sessions.totals().open, 0);
    assert!(rig.sessions.totals().endings[Ending::WrongSession.index()] > 500);
}
