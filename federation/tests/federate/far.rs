//! A federate beside a gateway that speaks for another site.

use std::future::poll_fn;
use std::task::Poll;

use simfed_federation::link::Link;
use simfed_federation::net::Inbox;
use simfed_federation::replication::{Delegate, Happening, Replica, Settings};
use simfed_federation::time::Clock;
use simfed_federation::world::{FederateId, NodeId, Voice, Voices, World};

use super::*;

const FAR: FederateId = FederateId { node: NodeId(9), number: 1 };

/// Speaks for the far node until an interaction comes, and returns whom that is for.
async fn gateway(mut link: Link) -> Option<FederateId> {
    let (clock, mut world, mut inbox) = (Clock::start(), World::new(NodeId::random()), Inbox::new());
    let mut replica = Replica::new(&mut world, Settings::default(), clock.now());
    let (mut delegate, mut addressee, end) = (Delegate::new(&mut world), None, clock.now() + PATIENCE);
    let voices = Voices::from_iter([(FAR.node, Voice { through: FAR.node, is_stale: false })]);
    delegate.speak_for(&mut world, Some(&mut replica), voices, clock.now());
    while addressee.is_none() && clock.now() < end {
        let _ = tokio::time::timeout(Duration::from_millis(5), poll_fn(|cx| link.poll_receive(cx, &mut inbox))).await;
        let now = clock.now();
        inbox.iter().for_each(|datagram| replica.receive(&mut world, datagram.payload, now));
        replica.on_time(&mut world, now);
        delegate.read(&mut world, now, |_, _, happening, _| {
            if let Happening::Interaction(interaction) = happening {
                addressee = interaction.to;
            }
        });
        replica.deliver(&mut world, now);
        world.end_turn();
        let _ = poll_fn(|cx| Poll::Ready(link.poll_send(cx, &mut replica, &world, now))).await;
    }
    addressee
}

#[test]
fn an_interaction_can_be_sent_to_a_federate_of_another_site() {
    let link = Link::open(&loopback()).unwrap();
    let addresses = link.addresses().clone();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let gateway = std::thread::spawn(move || runtime.block_on(gateway(link)));
    let federate = join("caller", &addresses, |_| {});
    federate.publish("Event", All).unwrap();
    frame_where(&federate, |_| federate.send_to(FAR, "Event", ()).ok());
    assert_eq!(gateway.join().unwrap(), Some(FAR));
}
