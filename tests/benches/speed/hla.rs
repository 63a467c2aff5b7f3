//! The CPU time that the RTI spends on each update, with calls pipelined.

use simfed_bridges::hla::messages::{Call, Callback, Response, Tag};
use simfed_tests::hla::{HlaGateway, module};

use crate::machine;
use crate::relay::Kind;
use crate::relay::load::{Load, Sending};
use crate::table::{self, Target, number};
use crate::traffic::{RATE, Traffic};

const FOM: &str = "<objectModel><objects><objectClass><name>HLAobjectRoot</name><objectClass><name>Sample</name>\
    <attribute><name>Value</name><dataType>HLAopaqueData</dataType><transportation>HLAreliable</transportation>\
    <order>Receive</order></attribute></objectClass></objectClass></objects></objectModel>";
const VALUE_BYTES: usize = 100;
const OBJECTS: usize = 100;
const WARM_UP: usize = 10_000;
const MEASURED: usize = 100_000;
const PLAIN_LOOP_PDUS: usize = 40_000;
const ROUNDS: usize = 3;

/// Subscribers, calls sent before waiting for their responses, and the share of the plain loop's CPU per PDU.
const ROWS: [(usize, usize, Target); 5] = [
    (1, 250, Target::AtMost(0.45)),
    (4, 250, Target::AtMost(1.15)),
    (1, 25, Target::None),
    (4, 25, Target::None),
    (1, 1, Target::None),
];

pub fn run() {
    let columns = ["CPU µs per update", "simfed", "Plain loop, per PDU", "Share of plain loop"];
    table::heading("HLA updates of one reliable 100-byte attribute", &columns);
    let traffic = Traffic::entity_states(OBJECTS as u32, PLAIN_LOOP_PDUS);
    for (subscribers, window, target) in ROWS {
        let contestants = [Kind::Simfed, Kind::PlainLoop];
        let micros = table::medians(ROUNDS, &contestants, |&kind| match kind {
            Kind::Simfed => measure(subscribers, window),
            _ => {
                Load::new(kind, &traffic, Sending::Batched).offer(PLAIN_LOOP_PDUS, RATE).micros_per_pdu(PLAIN_LOOP_PDUS)
            }
        });
        let label = format!("Subscribers: {subscribers}, calls in flight: {window}");
        table::row(&label, &[number(micros[0]), number(micros[1]), target.judge(micros[0] / micros[1])]);
    }
    table::end();
}

/// One thread is all the federates. Subscribers check every value and answer every callback, as Pitch's client does.
fn measure(subscribers: usize, window: usize) -> f64 {
    let rti = machine::on_core(1, || HlaGateway::start(""));
    let mut federates: Vec<_> = (0..=subscribers).map(|_| rti.connect()).collect();
    for (index, federate) in federates.iter_mut().enumerate() {
        federate.join("simfed", &format!("federate {index}"), [module(FOM)]);
    }
    let (publisher, readers) = federates.split_first_mut().unwrap();
    let class = publisher.object_class("Sample");
    let attribute = publisher.attribute(class, "Value");
    publisher.publish(class, &[attribute]);
    readers.iter_mut().for_each(|reader| reader.subscribe(class, &[attribute]));
    let objects: Vec<_> = (0..OBJECTS).map(|_| publisher.register(class)).collect();

    let value = |number: usize| [number as u8; VALUE_BYTES];
    let mut exchange = |count: usize| {
        for numbers in (0..count).step_by(window).map(|first| first..first + window) {
            for number in numbers.clone() {
                let values = [(attribute, value(number))].into_iter().collect();
                publisher.send(&Call::UpdateAttributeValues {
                    object: objects[number % OBJECTS],
                    values,
                    tag: Tag::new(),
                });
            }
            numbers.clone().for_each(|_| assert_eq!(publisher.response(), Ok(Response::Done)));
            for reader in &mut *readers {
                for number in numbers.clone() {
                    let values = reader.await_callback(|callback| match callback {
                        Callback::ReflectAttributeValues { values, .. } => Some(values),
                        _ => None,
                    });
                    assert_eq!(values.get(attribute), Some(&value(number)[..]));
                }
            }
        }
    };
    let (process, count) = (rti.gateway.process.id(), MEASURED.min(window * WARM_UP));
    machine::on_core(0, || {
        exchange(WARM_UP);
        let before = machine::cpu_time(process);
        exchange(count);
        (machine::cpu_time(process) - before).as_secs_f64() * 1e6 / count as f64
    })
}
