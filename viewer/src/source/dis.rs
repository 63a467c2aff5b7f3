//! A DIS network, heard through the gateway's own intake. There is no socket to send on.

use std::net::SocketAddr;
use std::time::Duration;

use simfed_bridges::dis::check::Checker;
use simfed_bridges::dis::{Arrival, Networks, Settings};
use simfed_federation::net::{Inbox, InterfaceChoice, InterfaceWatch, Listener};
use simfed_federation::time::Time;
use simfed_federation::world::{Member, NodeId, Notice, Object, World};

use super::{Sink, Source, Status, Translator, waiting};

/// Says whether an object is shown by another source.
type IsElsewhere<'a> = &'a dyn Fn(&Object) -> bool;

/// Timestamps, reordering, partial updates and timeouts, as a gateway treats them.
#[derive(Debug)]
pub struct DisNetwork {
    /// The time that is zero in the scene.
    pub origin: Time,
    world: World,
    networks: Networks,
    observer: Member,
    translator: Translator,
}

impl DisNetwork {
    pub fn new(origin: Time, translator: Translator) -> Self {
        let mut world = World::new(NodeId::random());
        let networks =
            Networks::new(&mut world, [Settings { sends: false, ..Settings::default() }], Checker::default());
        let observer = world.join("viewer");
        world.subscribe_as_dis(observer);
        Self { origin, world, networks, observer, translator }
    }

    pub fn receive(&mut self, arrival: Arrival<'_>, is_elsewhere: IsElsewhere<'_>, sink: &mut impl Sink) {
        self.networks.receive(&mut self.world, 0, arrival);
        self.end_turn(arrival.time, is_elsewhere, sink);
    }

    /// Times entities out, each at its own moment.
    pub fn pass_time(&mut self, now: Time, is_elsewhere: IsElsewhere<'_>, sink: &mut impl Sink) {
        let mut last = None;
        while let Some(due) = Some(self.networks.next_deadline()).filter(|&due| due <= now && Some(due) > last) {
            self.networks.on_time(&mut self.world, due);
            self.end_turn(due, is_elsewhere, sink);
            last = Some(due);
        }
    }

    fn end_turn(&mut self, now: Time, is_elsewhere: IsElsewhere<'_>, sink: &mut impl Sink) {
        let ahead = self.origin.since(Time::ZERO);
        self.networks.deliver(&mut self.world, now);
        self.world.read(self.observer, |world, notice| match notice {
            Notice::Discovered(object, _) | Notice::Updated(object, _) | Notice::Removed(object, ..)
                if is_elsewhere(object) => {}
            _ => self.translator.notice(world, notice, now - ahead, ahead, sink),
        });
        self.world.end_turn();
    }
}

impl Source {
    /// Listens on a multicast, broadcast or unicast address.
    pub fn dis(address: SocketAddr, interface: Option<&InterfaceChoice>, exercise: Option<u8>) -> anyhow::Result<Self> {
        let mut listener = Listener::open(address, interface)?;
        let mut drops = listener.kernel_drops();
        let source = Self::start(format!("DIS {}", listener.description()), move |shared, commands| {
            let (mut network, mut inbox) = (DisNetwork::new(Time::ZERO, Translator::new(exercise)), Inbox::new());
            shared.lock().status = Status::Ready;
            let mut watch = InterfaceWatch::default();
            while waiting(commands).is_some() {
                // While the interface is missing, entities time out as on any silent network.
                let _ = watch.look().map(|interfaces| listener.follow(&interfaces));
                listener.receive(&mut inbox, Duration::from_millis(100))?;
                if std::mem::replace(&mut drops, listener.kernel_drops()) < drops {
                    shared.lock().tell("The kernel is dropping datagrams; raise net.core.rmem_max".into());
                }
                let (time, scene) = (shared.now(), &mut shared.lock().scene);
                network.pass_time(time, &|_| false, scene);
                for received in inbox.iter() {
                    let arrival = Arrival { source: received.source, time, frame: None, payload: received.payload };
                    network.receive(arrival, &|_| false, scene);
                }
            }
            Ok(())
        });
        Ok(source.detached())
    }
}
