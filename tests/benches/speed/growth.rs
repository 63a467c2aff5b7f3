//! The cost of each unit of work at the usual size and at ten times that.
//!
//! The protocol logic runs in this thread with no sockets and a virtual clock, and is charged the thread's CPU time.

pub mod gateway;
mod hla;
pub mod native;

use crate::machine::{self, sized};
use crate::table::{self, Target, number};

const ROUNDS: usize = 3;
/// Ten times the data no longer fits the same caches. A cost that follows the size would rise tenfold.
const TARGET: Target = Target::AtMost(2.5);

/// What grows, the unit of work, the usual size, and the nanoseconds that a unit takes at a size.
type Case = (&'static str, &'static str, usize, fn(usize) -> f64);

pub fn run() {
    let cases: &[Case] = &[
        ("Entities", "PDU relayed", sized(10_000), gateway::relaying),
        ("Entities", "entity that appears and times out", sized(10_000), gateway::turnover),
        ("Filter terms", "term judged", 10, gateway::filter_terms),
        ("Values in a filter's list", "PDU relayed", 100, gateway::filter_list),
        ("WebSocket clients", "PDU relayed, for each client", 20, gateway::watched_relaying),
        ("WebSocket clients", "state written", 20, gateway::states_written),
        ("Capture length, PDUs", "PDU in `check` and `export`", sized(50_000), gateway::capture_length),
        ("HLA federates, all subscribed", "reflection", 20, hla::reflections),
        ("HLA federates, all subscribed", "discovery or removal", 20, hla::discoveries),
        ("HLA federates, one subscribed", "update", 20, hla::updates),
        ("HLA federates, one subscribed", "interaction", 20, hla::interactions),
        ("HLA federates in step", "time advance", 20, hla::advances_in_step),
        ("HLA federates that take turns", "time advance", 20, hla::advances_in_turn),
        ("HLA federates that wait for messages", "time advance", 20, hla::advances_to_messages),
        ("HLA federates", "ownership transfer", 20, hla::transfers),
        ("HLA objects", "discovery by a late joiner", sized(10_000), hla::late_join),
        ("Regions", "move of an object's region, and its update", sized(1000), hla::update_regions),
        ("Regions", "move of a subscriber's region", sized(1000), hla::subscription_regions),
        ("FOM classes", "class merged", sized(200), hla::merging),
        ("FOM classes", "update", sized(200), hla::updates_in_fom),
        ("Native peers", "update received", 10, native::peers),
        ("Native entities", "entity fetched by a late joiner", sized(10_000), native::late_join),
        ("Requests open between two nodes", "ownership transfer", sized(1000), native::transfers),
    ];
    table::heading("Growth", &["What grows", "CPU ns for each", "Usual size", "There", "At ten times", "Ratio"]);
    for &(label, unit, usual, measure) in cases {
        let nanos = table::medians(sized(ROUNDS), &[usual, 10 * usual], |&size| measure(size));
        let ratio = TARGET.judge(nanos[1] / nanos[0]);
        table::row(label, &[unit.into(), usual.to_string(), number(nanos[0]), number(nanos[1]), ratio]);
    }
    table::end();
}

/// Nanoseconds of this thread for each of the units that `work` does.
fn cost(units: usize, work: impl FnOnce()) -> f64 {
    machine::thread_time_of(work).as_nanos() as f64 / units as f64
}
