//! Federate Protocol sessions, through the RTI into a world with DIS networks. Two federates have joined and a third
//! has yet to. A step is a call, any bytes on a connection, a broken connection, a DIS datagram or a wait.

mod calls;

use std::time::Duration;

use simfed_bridges::hla::messages::{Call, Callback, FomModule, Response, decode_outcome};
use simfed_bridges::hla::session::frame::{Header, Sequence, VERSION, kind, word, words};
use simfed_bridges::hla::session::{ConnectionId, SessionSettings, Sessions, Standing};

use self::calls::Known;
use crate::dis;
use crate::node::{Node, address};
use crate::steps::{self, Choices, step};

const CARTS: &str = include_str!("carts.xml");
const CLIENTS: u8 = 3;
const WAITS_MILLIS: [u64; 5] = [1, 600, 6000, 40_000, 200_000];

/// With choices for its fields.
const CALL: u8 = 0;
const PROTOBUF: u8 = 10;
const MESSAGE: u8 = 11;
const BYTES: u8 = 12;
const RECONNECT: u8 = 13;
const DIS: u8 = 14;
const WAIT: u8 = 15;

#[derive(Clone, Copy)]
struct Client {
    connection: ConnectionId,
    /// Of the last message sent.
    header: Header,
    /// It has sent bytes that may have left a message unfinished, or numbered one wrongly.
    is_wild: bool,
}

struct Rig {
    node: Node,
    clients: Vec<Client>,
    known: Known,
    successes: usize,
}

/// Each seed has calls from one group of services, among some from the others.
pub fn seeds() -> Vec<Vec<u8>> {
    let (mut random, pdus) = (fastrand::Rng::with_seed(1), dis::pdus());
    let groups = [1..=22, 23..=34, 35..=77, 78..=88, 89..=108, 109..=123, 124..=178];
    let mut seeds = Vec::new();
    for group in groups.iter().cycle().take(groups.len() * 4) {
        let mut seed = vec![step(&[DIS, 0], &pdus[random.usize(..pdus.len())])];
        for _ in 0..100 {
            let number = if random.u8(..4) == 0 { random.u8(56..=72) } else { random.u8(group.clone()) };
            let choices = [(); 8].map(|()| if random.u8(..3) == 0 { random.u8(..8) } else { 0 });
            seed.push(step(&[CALL, random.u8(..CLIENTS), number - 1], &choices));
        }
        let mut call = Vec::new();
        Call::ReserveMultipleObjectInstanceNames { names: vec!["a".into(), "b".into()] }.encode(&mut call);
        seed.extend([step(&[PROTOBUF, 0], &call), vec![WAIT, 0, 1], vec![RECONNECT, 1, 0], vec![MESSAGE, 1, 3]]);
        seeds.push(steps::join(&seed));
    }
    seeds
}

pub fn check(input: &[u8]) -> usize {
    let mut rig = Rig::new();
    steps::split(input).for_each(|step| rig.step(Choices(step)));
    for client in std::mem::take(&mut rig.clients) {
        let now = rig.node.now;
        rig.sessions().close(client.connection, now);
    }
    rig.node.wait(SessionSettings::default().resume_window);
    rig.node.settle();
    let (rti, sessions) = rig.node.hla.as_ref().unwrap();
    assert_eq!((rti.federates().count(), sessions.totals().open), (0, 0), "a federate outlives its connection");
    rig.successes
}

impl Rig {
    fn new() -> Self {
        let node = Node::with_rti(SessionSettings::default());
        let mut rig = Self { node, clients: Vec::new(), known: Known::default(), successes: 0 };
        for who in 0..usize::from(CLIENTS) {
            let client = rig.open();
            rig.clients.push(client);
            rig.send(who, kind::NEW_SESSION, words([VERSION]));
            rig.ask(who, Call::Connect);
        }
        for who in 0..2 {
            let modules = vec![FomModule::File { name: "carts".into(), content: CARTS.into() }];
            let (federate_type, federation) = ("test".into(), "world".into());
            rig.ask(who, Call::JoinFederationExecutionWithModules { federate_type, federation, modules });
        }
        rig.known = Known::asking(|call| rig.ask(0, call));
        for who in 0..2 {
            // Publish and subscribe to carts and horns, and to aircraft; register a cart; make a region.
            for (number, class) in [(35, 0), (43, 0), (38, 0), (49, 0), (35, 1), (43, 1), (60, 0), (109, 0)] {
                rig.step(Choices(&[CALL, who, number - 1, class]));
            }
        }
        assert_eq!(std::mem::take(&mut rig.successes), 16, "the federates are not ready");
        rig
    }

    fn sessions(&mut self) -> &mut Sessions {
        &mut self.node.hla.as_mut().unwrap().1
    }

    fn open(&mut self) -> Client {
        let now = self.node.now;
        let header = Header { sequence: Sequence(0), key: 0, last_received: Sequence::NONE, kind: 0 };
        Client { connection: self.sessions().open(address(1), now), header, is_wild: false }
    }

    fn ask(&mut self, who: usize, call: Call) -> Response {
        let successes = self.successes;
        let response = self.send(who, kind::CALL, |out| call.encode(out));
        self.successes = successes;
        response.unwrap_or_else(|| panic!("{call:?} failed"))
    }

    fn step(&mut self, mut choices: Choices<'_>) {
        let (action, who) = (choices.byte() % 16, usize::from(choices.byte() % CLIENTS));
        match action {
            PROTOBUF => self.call(who, choices.0),
            MESSAGE => _ = self.send(who, choices.byte().into(), |out| out.extend(choices.0)),
            BYTES => {
                self.clients[who].is_wild = true;
                self.feed(who, choices.0);
            }
            RECONNECT => self.reconnect(who, choices),
            DIS => self.node.hear_dis(0, &dis::with_length(choices.0)),
            WAIT => self.node.wait(Duration::from_millis(choices.one(&WAITS_MILLIS))),
            _ => self.call(who, &self.known.call(choices)),
        }
        self.node.end_turn();
    }

    fn call(&mut self, who: usize, message: &[u8]) {
        if let Ok(call) = Call::decode(message) {
            let mut encoded = Vec::new();
            call.encode(&mut encoded);
            assert_eq!(Call::decode(&encoded), Ok(call));
        }
        self.send(who, kind::CALL, |out| out.extend(message));
    }

    fn reconnect(&mut self, who: usize, mut choices: Choices<'_>) {
        let (Client { connection, header, .. }, now) = (self.clients[who], self.node.now);
        self.sessions().close(connection, now);
        self.clients[who] = self.open();
        match choices.byte() % 4 {
            0 | 1 => {
                self.clients[who].header = header;
                let last = header.last_received.0.wrapping_add_signed((choices.byte() as i8).into());
                self.send(who, kind::RESUME, words([last, choices.byte().into()]));
            }
            2 => _ = self.send(who, kind::NEW_SESSION, words([VERSION])),
            _ => {
                // As MAK's client does.
                self.clients[who].header.last_received = Sequence(0);
                self.send(who, kind::NEW_SESSION, words([VERSION]));
            }
        }
        self.clients[who].is_wild = true;
    }

    /// Gives the response, if it is a call that succeeds.
    fn send(&mut self, who: usize, kind: u32, payload: impl FnOnce(&mut Vec<u8>)) -> Option<Response> {
        let (client, mut message) = (&mut self.clients[who], Vec::new());
        client.header = Header { sequence: client.header.sequence.next(), kind, ..client.header };
        client.header.write(&mut message, payload);
        let Client { connection, header, is_wild } = *client;
        let mut responses = self.feed(who, &message);
        if kind == kind::CALL && !is_wild && self.sessions().standing(connection) == Standing::Open {
            let answered: Vec<_> = responses.iter().map(|(sequence, _)| *sequence).collect();
            assert_eq!(answered, [header.sequence], "a call gets one response");
        }
        responses.pop()?.1
    }

    fn feed(&mut self, who: usize, bytes: &[u8]) -> Vec<(Sequence, Option<Response>)> {
        let (connection, now) = (self.clients[who].connection, self.node.now);
        self.sessions().receive(connection, bytes, now);
        while let Some((ticket, call)) = self.sessions().next_call(connection, now) {
            let (rti, sessions) = self.node.hla.as_mut().unwrap();
            let (blank, name) = (Call::blank_response(call.number()).unwrap(), call.name());
            let outcome = rti.call(&mut self.node.world, ticket.session, call, now);
            if let Ok(response) = &outcome {
                assert_eq!(std::mem::discriminant(response), std::mem::discriminant(&blank), "{name}");
                self.known.learn(response);
                self.successes += 1;
            }
            sessions.respond(ticket, outcome);
            self.node.end_turn();
        }
        self.node.end_turn();
        let mut responses: Vec<_> = (0..self.clients.len()).map(|each| self.read(each)).collect();
        responses.swap_remove(who)
    }

    /// Checks that a client can read all that waits for it.
    fn read(&mut self, who: usize) -> Vec<(Sequence, Option<Response>)> {
        let (connection, mut responses) = (self.clients[who].connection, Vec::new());
        loop {
            let output = self.sessions().output(connection);
            let Some(length) = Header::message_length(output) else { return responses };
            let (header, payload) = Header::read(&output[..length]).unwrap();
            match header.kind {
                kind::CALLBACK => drop(Callback::decode(payload).unwrap()),
                kind::CALL_RESPONSE => {
                    responses.push((Sequence(word(payload, 0).unwrap()), decode_outcome(&payload[4..]).unwrap().ok()));
                }
                _ => {}
            }
            self.sessions().mark_sent(connection, length);
            let ours = &mut self.clients[who].header;
            ours.key = header.key;
            if header.sequence.is_valid() {
                ours.last_received = header.sequence;
            }
        }
    }
}
