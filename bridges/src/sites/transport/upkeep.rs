//! Making up for a fault in the routing of Zenoh 1.10, which has no setting for it.

use std::time::{Duration, Instant};

use simfed_federation::world::NodeId;
use zenoh::pubsub::Subscriber;
use zenoh::{Session, Wait};

use crate::sites::keys;

const PERIOD: Duration = Duration::from_secs(2);

pub(super) struct Upkeep<'a> {
    session: &'a Session,
    spare_keys: [String; 2],
    spares: Vec<Subscriber<()>>,
    due: Instant,
}

impl<'a> Upkeep<'a> {
    pub fn new(session: &'a Session, root: &str, node: NodeId) -> Self {
        let spare_keys = keys::spare_subscriptions(node).map(|key| format!("{root}/{key}"));
        Self { session, spare_keys, spares: Vec::new(), due: Instant::now() + PERIOD }
    }

    /// Returns the time until it is next due.
    pub fn run_if_due(&mut self) -> Duration {
        let now = Instant::now();
        if now >= self.due {
            self.due = now + PERIOD;
            self.subscribe_anew();
        }
        self.due - now
    }

    /// A router passes subscriptions only to neighbours that are new in its routing trees (`Network::compute_trees`).
    /// It works those out at most every 100 ms, and knows neighbours by an index that it reuses. So one that comes just
    /// as another goes is taken for that one, and gets none. No router can tell that this has happened further on, but
    /// a subscription that is made anew reaches them all.
    fn subscribe_anew(&mut self) {
        self.spares.clear();
        let declare = |key: &String| self.session.declare_subscriber(key.clone()).callback(drop).wait();
        self.spares.extend(self.spare_keys.iter().flat_map(declare));
    }
}

#[cfg(test)]
mod tests {
    use std::task::{Context, Waker};
    use std::thread::sleep;

    use super::*;
    use crate::sites::keys::{Address, Envelope};
    use crate::sites::{Endpoints, Transport};

    fn listening() -> Endpoints {
        Endpoints { listen: vec!["tcp/127.0.0.1:0".to_owned().try_into().unwrap()], ..Default::default() }
    }

    fn dialling(router: &Transport) -> Endpoints {
        Endpoints { connect: vec![router.listening()[0].clone().try_into().unwrap()], ..Default::default() }
    }

    fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
        let end = Instant::now() + Duration::from_secs(60);
        while !is_so() {
            assert!(Instant::now() < end, "{what}");
            sleep(Duration::from_millis(5));
        }
    }

    fn await_route(from: &Transport, to: &mut Transport, node: NodeId) {
        let payload = fastrand::u64(..).to_be_bytes().to_vec();
        eventually("a message arrives", || {
            from.send(Envelope { address: Address::Hello(node), payload: payload.clone() });
            std::iter::from_fn(|| to.poll_receive(&mut Context::from_waker(Waker::noop()))).any(|it| it == payload)
        });
    }

    #[test]
    fn a_router_that_comes_just_as_another_goes_reaches_the_first() {
        let mut hub = Transport::open(&listening(), "world", NodeId(1)).unwrap();
        let endpoints = dialling(&hub);
        let open = |node| Transport::open(&endpoints, "world", NodeId(node)).unwrap();
        let leaver = open(2);
        await_route(&leaver, &mut hub, NodeId(1));
        sleep(Duration::from_millis(300));
        // This has the hub work out its trees, so the next two changes are seen as one.
        let _third = open(3);
        sleep(Duration::from_millis(20));
        drop(leaver);
        sleep(Duration::from_millis(10));
        await_route(&open(4), &mut hub, NodeId(1));
    }
}
