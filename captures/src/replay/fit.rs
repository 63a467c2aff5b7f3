//! Fits a PDU's timestamp and rates to a replay.

use std::net::SocketAddr;
use std::time::Duration;

use foldhash::HashMap;
use simfed_federation::motion::Articulation;
use simfed_federation::sender_clock::SenderClock;
use simfed_federation::time::Time;
use simfed_pdus::dis::{PduType, PduView, SimulationAddress, Timestamp, patch};

/// Stamps one whole PDU as true at `time`, and scales what receivers dead-reckon with.
pub fn fit(bytes: &mut [u8], time: Time, speed: f64) {
    let Ok(pdu) = PduView::new(bytes) else { return };
    let (kind, is_absolute) = (pdu.pdu_type(), pdu.timestamp().is_absolute());
    patch::set_timestamp(bytes, Timestamp::from_nanos_past_hour(time.nanos_past_hour(), is_absolute));
    if speed == 1.0 {
        return;
    }
    match kind {
        PduType::ENTITY_STATE => {
            scale(bytes, 36, 3, speed); // velocity
            scale(bytes, 104, 3, speed * speed); // acceleration
            scale(bytes, 116, 3, speed); // angular velocity
            scale_articulations(bytes, 144, speed);
        }
        PduType::ENTITY_STATE_UPDATE => {
            scale(bytes, 20, 3, speed);
            scale_articulations(bytes, 72, speed);
        }
        PduType::AGGREGATE_STATE => scale(bytes, 112, 3, speed),
        PduType::DESIGNATOR => scale(bytes, 76, 3, speed * speed),
        _ => {}
    }
}

/// Scales `count` 32-bit floats, if the PDU is long enough to have them.
fn scale(bytes: &mut [u8], at: usize, count: usize, factor: f64) {
    for float in bytes.get_mut(at..at + 4 * count).unwrap_or_default().as_chunks_mut().0 {
        *float = ((f64::from(f32::from_be_bytes(*float)) * factor) as f32).to_be_bytes();
    }
}

fn scale_articulations(bytes: &mut [u8], at: usize, speed: f64) {
    let count = bytes.get(19).map_or(0, |&count| count.into());
    for record in bytes.get_mut(at..).unwrap_or_default().as_chunks_mut::<16>().0.iter_mut().take(count) {
        // Designator 0 is an articulated part, and the metric is in the last byte of its type.
        if record[0] == 0 && Articulation::is_rate(record[7].into()) {
            scale(record, 8, 1, speed);
        }
    }
}

/// A sender's clock may run slower than the capture's by one part in this many.
const DRIFT: i64 = 5000;
/// Beyond this many, all are learnt afresh.
const MAX_SENDERS: usize = 1 << 16;

/// Finds how long before its arrival each PDU was true, as a bridge would.
///
/// Stamping with the arrival alone would turn the recorded network's jitter into errors of position.
#[derive(Debug, Default)]
pub struct Lags {
    senders: HashMap<(SocketAddr, Option<SimulationAddress>), SenderClock<DRIFT>>,
}

impl Lags {
    pub fn lag(&mut self, pdu: PduView<'_>, source: SocketAddr, arrival: Time) -> Duration {
        if self.senders.len() > MAX_SENDERS {
            self.senders.clear();
        }
        // The arrival is a position in the capture, with which an absolute timestamp cannot be compared.
        let stamp = Timestamp::from_nanos_past_hour(pdu.timestamp().nanos_past_hour(), false);
        let clock = self.senders.entry((source, pdu.origin())).or_insert_with(|| SenderClock::new(stamp, arrival));
        arrival.since(clock.place(stamp, arrival).0)
    }
}
