//! The rate at which Entity States become HLA reflections, and HLA updates become Entity States.
//!
//! One thread is the simulator and the federate. It keeps two windows of updates on their way, which is fewer than any
//! buffer holds and than there are entities, so nothing is lost or merged. It checks that each one arrives.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use simfed_bridges::hla::messages::{AttributeHandle, Call, Callback, ObjectClassHandle, Response, Tag};
use simfed_federation::federate::Pose;
use simfed_federation::net::{Inbox, Listener, Outbox, Sender};
use simfed_federation::rpr::typed;
use simfed_pdus::dis::PduView;
use simfed_tests::free_port;
use simfed_tests::hla::{Federate, HlaGateway};

use crate::machine::{self, sized};
use crate::relay::lossless;
use crate::table::{self, Target, number, quantile};
use crate::traffic::{FOR_AN_HOUR, Traffic, stamp};

const ENTITIES: usize = 10_000;
const WINDOW: usize = 250;
const MEASURED: usize = sized(200_000);
const ROUNDS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(5);

pub fn run() {
    let plain_loop = lossless::of_plain_loop();
    let title = format!("DIS and HLA; the plain loop is lossless to {} thousand a second", number(plain_loop / 1e3));
    table::heading(&title, &["10,000 entities", "Thousand a second", "Times plain loop", "Gateway's CPU µs"]);
    for (label, [rate, micros]) in [
        ("DIS to HLA, a `send` for each PDU", dis_to_hla(false)),
        ("DIS to HLA, source with GSO", dis_to_hla(true)),
        ("HLA to DIS, a `recv` for each PDU", hla_to_dis(false)),
        ("HLA to DIS, sink with GRO", hla_to_dis(true)),
    ] {
        table::row(label, &[number(rate / 1e3), Target::AtLeast(1.0).judge(rate / plain_loop), number(micros)]);
    }
    table::end();
}

fn start(bridge: &str) -> (HlaGateway, Federate) {
    let rti = machine::on_core(1, || HlaGateway::start(&format!("[[dis]]\n{bridge}")));
    let federate = rti.join("benchmark");
    (rti, federate)
}

fn class_with<const N: usize>(
    federate: &mut Federate,
    class: &str,
    attributes: [&str; N],
) -> (ObjectClassHandle, [AttributeHandle; N]) {
    let class = federate.object_class(class);
    (class, attributes.map(|name| federate.attribute(class, name)))
}

/// Gives updates a second and the gateway's microseconds for each. `exchange` sends a window and awaits the one before.
fn measure(rti: &HlaGateway, mut exchange: impl FnMut(usize)) -> [f64; 2] {
    let (mut windows, process) = (1.., rti.gateway.process.id());
    let mut pass = |updates: usize| {
        let (start, cpu) = (Instant::now(), machine::cpu_time(process));
        machine::on_core(0, || windows.by_ref().take(updates / WINDOW).for_each(&mut exchange));
        let cpu = machine::cpu_time(process) - cpu;
        [updates as f64 / start.elapsed().as_secs_f64(), cpu.as_secs_f64() * 1e6 / updates as f64]
    };
    pass(2 * ENTITIES);
    let passes = [MEASURED; ROUNDS].map(pass);
    [0, 1].map(|index| quantile(&passes.map(|pass| pass[index]), 0.5))
}

fn dis_to_hla(is_offloaded: bool) -> [f64; 2] {
    let address = SocketAddr::from(([127, 0, 0, 1], free_port()));
    let (rti, mut federate) = start(&format!("listen = '{address}'\n{FOR_AN_HOUR}"));
    let (class, attributes @ [spatial, _]) = class_with(&mut federate, "BaseEntity", ["Spatial", "EntityType"]);
    federate.subscribe(class, &attributes);
    let mut traffic = Traffic::entity_states(ENTITIES as u32, 3 * ENTITIES + ROUNDS * MEASURED).datagrams;
    // An entity's end is no reflection.
    traffic.retain(|it| !PduView::new(it).unwrap().entity_state().unwrap().appearance().is_deactivated());
    let (mut senders, mut outbox) = ([Sender::open(address, None, None).unwrap()], Outbox::default());
    if !is_offloaded {
        senders[0].use_portable_path();
    }
    let started = Instant::now();
    let mut send = |window: usize| {
        for datagram in &traffic[window * WINDOW..][..WINDOW] {
            outbox.push(datagram).unwrap();
            stamp(datagram, outbox.last_mut().unwrap(), started.elapsed());
        }
        outbox.send(&mut senders, |outcome| assert!(outcome.error.is_none()));
    };
    send(0);
    measure(&rti, |window| {
        send(window);
        for datagram in &traffic[(window - 1) * WINDOW..][..WINDOW] {
            let motion = federate.await_callback(|callback| match callback {
                Callback::ReflectAttributeValues { values, .. } => {
                    values.get(spatial).map(|it| it[8..32] == datagram[48..72])
                }
                _ => None,
            });
            assert!(motion, "each reflection has its PDU's location");
        }
    })
}

fn hla_to_dis(is_offloaded: bool) -> [f64; 2] {
    let (mut sink, mut inbox) = (Listener::open("127.0.0.1:0".parse().unwrap(), None).unwrap(), Inbox::new());
    sink.set_timestamps(false).unwrap();
    if !is_offloaded {
        sink.use_portable_path().unwrap();
    }
    let (rti, mut federate) = start(&format!("send = ['{}']", sink.local_address()));
    let (class, attributes @ [spatial, kind, id]) = class_with(
        &mut federate,
        "BaseEntity.PhysicalEntity.Platform.Aircraft",
        ["Spatial", "EntityType", "EntityIdentifier"],
    );
    federate.publish(class, &attributes);
    let register = |number: usize| {
        let (object, [high, low]) = (federate.register(class), (number as u16 + 1).to_be_bytes());
        federate.update(object, &[(kind, &[1, 2, 0, 225, 1, 3, 3, 0]), (id, &[0, 1, 0, 2, high, low])]);
        object
    };
    let objects: Vec<_> = (0..ENTITIES).map(register).collect();
    federate.callbacks();

    // An update's number is in its position, by which it is told from a heartbeat.
    let mut motion = Pose::at(40.0, 10.0, 3000.0).moving(200.0);
    let (origin, mut heard) = (motion.position.x, 0);
    let mut send = |federate: &mut Federate, window: usize| {
        for number in window * WINDOW..(window + 1) * WINDOW {
            motion.position.x = origin + number as f64;
            let values = [(spatial, typed::SPATIAL.encode(&motion))].into_iter().collect();
            federate.send(&Call::UpdateAttributeValues { object: objects[number % ENTITIES], values, tag: Tag::new() });
        }
        federate.flush().unwrap();
    };
    send(&mut federate, 0);
    measure(&rti, |window| {
        send(&mut federate, window);
        (0..WINDOW).for_each(|_| assert_eq!(federate.response(), Ok(Response::Done)));
        let deadline = Instant::now() + PATIENCE;
        while heard < window * WINDOW {
            assert!(Instant::now() < deadline, "update {heard} never came");
            sink.receive(&mut inbox, PATIENCE).unwrap();
            for state in inbox.iter().filter_map(|it| PduView::new(it.payload).unwrap().entity_state()) {
                heard += usize::from(state.location()[0] == origin + heard as f64);
            }
        }
    })
}
