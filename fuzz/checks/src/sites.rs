//! A site link, into the node that the native target uses. A step is a run of items from the far gateway, a whole
//! message, the far gateway's terms, or one of the native target's steps.

use flate2::{Decompress, FlushDecompress};
use prost::encoding::{decode_varint, encode_varint};
use simfed_bridges::sites::{Settings, Sites};
use simfed_pdus::native::NodeId;

use crate::dis;
use crate::native::{self, DEED, DEEDS, DIS, PEERS, US, WAIT};
use crate::steps::{self, Choices, step};

const FAR: NodeId = NodeId(9);
const PLAIN_TERMS: &[u8] = br#"{"site":"far"}"#;
const THIN_TERMS: &[u8] =
    br#"{"site":"far","accept":"not frozen","thin":[1,3],"budget":90000,"stale_after":{"secs":5,"nanos":0}}"#;

const ITEMS: u8 = 0;
const MESSAGE: u8 = 1;
const TERMS: u8 = 2;
const LOCAL: u8 = 3;

// The first bytes of messages, as `docs/sites.md` gives them.
const HELLO: [u8; 2] = [1, 1];
const PIECE: u8 = 4;
const DEFLATED: u8 = 1;

/// A gateway, and as much of a far one as keeps their link up.
struct Rig {
    near: native::Rig,
    far: NodeId,
    /// The time in the near gateway's last hello, and the session under which it takes our stream.
    heard: u64,
    session: u64,
    next_piece: u64,
    hellos: u64,
    terms_edition: u64,
    /// The pieces that it has sent.
    pieces: Vec<Vec<u8>>,
}

/// Each seed is what a far gateway sends as it hears two PDUs, hears them again moved on, and its federate acts.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(1);
    let seed = |(index, pdus): (usize, &[Vec<u8>])| {
        let (mut far, terms) = (Rig::new(FAR, NodeId(11), US), step(&[TERMS], [PLAIN_TERMS, THIN_TERMS][index % 2]));
        let mut seed = vec![terms.clone(), vec![LOCAL, DEED, 0], vec![LOCAL, WAIT, 1]];
        far.step(&terms);
        for round in 0..3 {
            let mut state = simfed_federation::rpr::blank_entity_state();
            simfed_pdus::dis::patch::set_entity_id(&mut state, simfed_pdus::dis::EntityId::new(1, 2, 3));
            simfed_pdus::dis::patch::set_location(&mut state, [6.4e6, f64::from(round) * 50.0, 0.0]);
            pdus.iter().chain([&state]).for_each(|pdu| far.step(&step(&[LOCAL, DIS, 0], pdu)));
            [round, random.u8(..DEEDS)].into_iter().for_each(|deed| far.step(&[LOCAL, DEED, deed]));
            far.step(&[LOCAL, WAIT, 2]);
        }
        match index % 3 {
            0 => seed.extend(far.pieces.iter().map(|piece| step(&[MESSAGE], piece))),
            _ => seed.extend(items_in(&far.pieces).map(|items| step(&[ITEMS], &items))),
        }
        steps::join(&seed)
    };
    dis::pdus().chunks(2).enumerate().map(seed).collect()
}

/// A mutation of deflated bytes seldom gets as far as the items.
fn items_in(pieces: &[Vec<u8>]) -> impl Iterator<Item = Vec<u8>> {
    let mut inflate = Decompress::new(false);
    pieces.iter().map(move |piece| {
        let (mut bytes, mut items) = (&piece[1..], Vec::with_capacity(1 << 16));
        let [_session, _sequence] = [(); 2].map(|()| decode_varint(&mut bytes).unwrap());
        if piece[0] & DEFLATED == 0 {
            return bytes.to_vec();
        }
        inflate.decompress_vec(&[bytes, &[0, 0, 0xff, 0xff]].concat(), &mut items, FlushDecompress::Sync).unwrap();
        items
    })
}

pub fn check(input: &[u8]) -> usize {
    let mut rig = Rig::new(US, PEERS[0], FAR);
    steps::split(input).for_each(|step| rig.step(step));
    let now = rig.near.node.now;
    let received = rig.sites().links(now).iter().map(|link| link.objects_received).sum();
    rig.near.finish();
    received
}

impl Rig {
    fn new(id: NodeId, peer: NodeId, far: NodeId) -> Self {
        let mut near = native::Rig::new(id, peer);
        let settings = Settings { forward: "not frozen".parse().ok(), ..Settings::default() };
        near.node.sites = Some(Sites::new(&mut near.node.world, settings, near.node.now));
        let mut rig =
            Self { near, far, heard: 0, session: 0, next_piece: 0, hellos: 0, terms_edition: 0, pieces: Vec::new() };
        rig.step(&step(&[TERMS], PLAIN_TERMS));
        let is_up = (0..20).any(|_| {
            rig.step(&[LOCAL, WAIT, 3]);
            rig.session > 0
        });
        assert!(is_up, "the gateway names no session");
        rig
    }

    fn sites(&mut self) -> &mut Sites {
        self.near.node.sites.as_mut().unwrap()
    }

    fn step(&mut self, step: &[u8]) {
        let mut choices = Choices(step);
        match choices.byte() % 4 {
            ITEMS => {
                let piece = message(&[PIECE], &[self.session, self.next_piece], choices.0);
                self.next_piece += 1;
                self.hear(&piece);
            }
            MESSAGE => self.hear(choices.0),
            TERMS => self.greet(choices.0),
            _ => {
                self.near.step(choices.0);
                self.collect();
                self.greet(&[]);
            }
        }
    }

    fn greet(&mut self, terms: &[u8]) {
        self.hellos += 1;
        self.terms_edition += u64::from(!terms.is_empty());
        // Times are in zigzag form, and each hello must be later than the last.
        let sent_at = (self.near.node.now.as_nanos().cast_unsigned() + self.hellos) << 1;
        let numbers = [sent_at, self.heard, 0, 1, self.pieces.len() as u64, 0, 0, 1, self.terms_edition];
        let start = [&HELLO[..], &self.far.0.to_be_bytes(), &[1]].concat();
        self.hear(&message(&start, &numbers, terms));
    }

    fn hear(&mut self, message: &[u8]) {
        self.near.node.hear_site(message);
        self.near.end_step();
        self.collect();
    }

    fn collect(&mut self) {
        let far = self.far;
        self.sites().take_news();
        let sent: Vec<_> = self.sites().take_outbox().filter(|it| it.to() == Some(far)).collect();
        for message in sent.into_iter().map(|it| it.payload) {
            let Some(hello) = message.strip_prefix(&HELLO) else {
                self.pieces.push(message);
                continue;
            };
            let mut numbers = &hello[9..];
            let [sent_at, _heard, _held, session] = [(); 4].map(|()| decode_varint(&mut numbers).unwrap());
            self.next_piece = if session == self.session { self.next_piece } else { 0 };
            (self.heard, self.session) = (sent_at, session);
        }
    }
}

fn message(start: &[u8], numbers: &[u64], rest: &[u8]) -> Vec<u8> {
    let mut message = start.to_vec();
    numbers.iter().for_each(|&number| encode_varint(number, &mut message));
    message.extend(rest);
    message
}
