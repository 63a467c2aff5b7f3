//! The simulators. Each PDU follows from its number, so whoever hears one can tell whether it is as it was sent.
//!
//! There is a seat for each entity, and the seats are sent in rounds. An entity leaves its seat after a minute, to one
//! with a new id. The bytes are laid out here, since an unoptimised encoder could not keep up.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use simfed_pdus::dis::Timestamp;
use simfed_tests::Peer;

const ROUND: Duration = Duration::from_secs(4);
const ROUNDS_IN_A_LIFE: u32 = 15;
pub const SITE: u8 = 1;
const CORNER: [f64; 3] = [-2_707_000.0, -4_353_000.0, 3_781_000.0];
const TANK: [u8; 8] = [1, 1, 0, 225, 1, 1, 0, 0];
const AIRCRAFT: [u8; 8] = [1, 2, 0, 225, 1, 3, 3, 0];

pub const ENTITY_STATE: u8 = 1;
pub const FIRE: u8 = 2;
pub const COMMENT: u8 = 22;

#[derive(Clone, Copy)]
pub struct Plan {
    pub seats: u32,
    pub states: u32,
}

#[derive(Default)]
pub struct Sent {
    pub states: u64,
    pub shots: u64,
    pub entities: u64,
    pub aircraft: u64,
    /// Deactivations apart.
    pub aircraft_states: u64,
    /// PDUs of an exercise that the bridge does not carry.
    pub strays: u64,
    /// Datagrams that end within a PDU.
    pub scraps: u64,
}

impl Plan {
    pub fn new(seats: u32, length: Duration) -> Self {
        assert!((100..65_000).contains(&seats), "from 100 to 64,999 entities");
        Self { seats, states: seats * length.div_duration_f64(ROUND) as u32 }
    }

    fn due(self, number: u32) -> Duration {
        Duration::from_nanos(u64::from(number) * ROUND.as_nanos() as u64 / u64::from(self.seats))
    }

    fn age(self, number: u32) -> u32 {
        (number / self.seats + number % self.seats) % ROUNDS_IN_A_LIFE
    }

    /// A quarter of the entities fall silent instead.
    fn deactivates(self, number: u32) -> bool {
        number >= self.seats && self.age(number) == ROUNDS_IN_A_LIFE - 1 && !(number % self.seats).is_multiple_of(4)
    }

    fn is_aircraft(self, number: u32) -> bool {
        (number % self.seats).is_multiple_of(23)
    }

    pub fn state(self, number: u32) -> [u8; 144] {
        let (round, seat) = (number / self.seats, number % self.seats);
        let mut pdu = header::<144>(ENTITY_STATE, 1);
        let timestamp = Timestamp::from_nanos_past_hour(self.due(number).as_nanos() as u64, false);
        pdu[4..8].copy_from_slice(&timestamp.0.to_be_bytes());
        pdu[13] = SITE;
        let application = 1 + (round + seat % ROUNDS_IN_A_LIFE) / ROUNDS_IN_A_LIFE;
        pdu[14..18].copy_from_slice(&(application << 16 | (seat + 1)).to_be_bytes());
        pdu[20..28].copy_from_slice(if self.is_aircraft(number) { &AIRCRAFT } else { &TANK });
        // A metre in each round, by dead-reckoning algorithm 2.
        pdu[44..48].copy_from_slice(&ROUND.as_secs_f32().recip().to_be_bytes());
        pdu[88] = 2;
        pdu[48..56].copy_from_slice(&(CORNER[0] + f64::from(seat % 250)).to_be_bytes());
        pdu[56..64].copy_from_slice(&(CORNER[1] + f64::from(seat / 250)).to_be_bytes());
        pdu[64..72].copy_from_slice(&(CORNER[2] + f64::from(round)).to_be_bytes());
        pdu[85] = u8::from(self.deactivates(number)) << 7;
        pdu[128..133].copy_from_slice(b"\x01SOAK");
        pdu
    }

    /// The number of the state that these bytes are, if they are exactly one of ours.
    pub fn number_of(self, pdu: &[u8]) -> Option<u32> {
        let seat = u32::from(u16::from_be_bytes([pdu[16], pdu[17]])).checked_sub(1)?;
        let round = (f64::from_be_bytes(*pdu[64..].first_chunk()?) - CORNER[2]) as u32;
        round.checked_mul(self.seats)?.checked_add(seat).filter(|&it| it < self.states && self.state(it)[..] == *pdu)
    }

    /// Sends it all in real time, from one to eight states in a datagram.
    pub fn play(self, to: SocketAddr) -> Sent {
        let (socket, start, mut random) = (Peer::new(), Instant::now(), fastrand::Rng::with_seed(1));
        let (mut sent, mut datagram) = (Sent::default(), Vec::new());
        let mut next = 0;
        while next < self.states {
            if self.due(next) > start.elapsed() {
                std::thread::sleep(Duration::from_millis(5));
                continue;
            }
            let end = self.states.min(next + random.u32(1..=8));
            datagram.clear();
            (next..end).for_each(|number| self.append(number, &mut datagram, &mut sent));
            if random.u8(..100) == 0 {
                datagram.extend_from_slice(&self.state(next)[..40]);
                sent.scraps += 1;
            }
            socket.send(to, &datagram);
            next = end;
        }
        sent
    }

    fn append(self, number: u32, datagram: &mut Vec<u8>, sent: &mut Sent) {
        let mut state = self.state(number);
        datagram.extend_from_slice(&state);
        let is_new = number < self.seats || self.age(number) == 0;
        sent.states += 1;
        sent.entities += u64::from(is_new);
        sent.aircraft += u64::from(is_new && self.is_aircraft(number));
        sent.aircraft_states += u64::from(self.is_aircraft(number) && !self.deactivates(number));
        if (number % self.seats).is_multiple_of(100) {
            datagram.extend_from_slice(&shot(&state, sent.shots as u32));
            sent.shots += 1;
        } else if number.is_multiple_of(997) {
            state[1] = 2;
            datagram.extend_from_slice(&state);
            sent.strays += 1;
        }
    }
}

fn header<const LENGTH: usize>(pdu_type: u8, family: u8) -> [u8; LENGTH] {
    let mut pdu = [0; LENGTH];
    (pdu[0], pdu[1], pdu[2], pdu[3], pdu[9]) = (7, 1, pdu_type, family, LENGTH as u8);
    pdu
}

/// Its fire mission is its number.
fn shot(shooter: &[u8; 144], number: u32) -> [u8; 96] {
    let mut pdu = header::<96>(FIRE, 2);
    pdu[4..8].copy_from_slice(&shooter[4..8]);
    pdu[12..18].copy_from_slice(&shooter[12..18]);
    pdu[30..34].copy_from_slice(&shooter[12..16]);
    pdu[34..36].copy_from_slice(&((number % 65_000) as u16 + 1).to_be_bytes());
    pdu[36..40].copy_from_slice(&number.to_be_bytes());
    pdu[40..64].copy_from_slice(&shooter[48..72]);
    pdu[64..72].copy_from_slice(&[2, 2, 0, 225, 2, 1, 0, 0]);
    pdu[77] = 1;
    pdu
}

pub fn fire_mission(pdu: &[u8]) -> &[u8] {
    &pdu[36..40]
}

/// What a simulator on another network says to show that it is heard.
pub fn comment() -> [u8; 32] {
    let mut pdu = header::<32>(COMMENT, 5);
    (pdu[13], pdu[15]) = (SITE + 1, 1);
    pdu
}
