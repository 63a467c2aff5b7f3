//! Links between sites: one gateway of each speaks for its site to the others, and for them at home.
//!
//! [`Sites`] has no sockets and no clock. Its driver hands it [messages](Sites::receive), calls
//! [`on_time`](Sites::on_time) at the [next deadline](Sites::next_deadline) and [`deliver`](Sites::deliver) before the
//! end of each turn, and carries away what is in its [outbox](Sites::take_outbox). [`Transport`] carries it over Zenoh.
//!
//! Every pair of sites has a stream each way, whatever the routes between them, and each site sends only what its own
//! nodes answer for. So nothing loops or comes twice, and each stream is filtered, thinned and paced for its receiver.

mod difference;
mod far_objects;
mod incoming;
mod items;
#[cfg_attr(not(feature = "sites"), expect(dead_code, reason = "only the transport subscribes"))]
mod keys;
mod link;
mod outgoing;
mod round;
mod screen;
mod settings;
mod status;
mod stream;
#[cfg(all(test, feature = "sites"))]
mod tests;
#[cfg(feature = "sites")]
mod transport;
mod window;
mod wire;

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

pub use keys::Envelope;
pub use settings::{LEAST_BUDGET, Settings};
use simfed_federation::replication::{Delegate, Happening, Merging, Rejection, Replica};
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, ObjectId, World};
use simfed_pdus::native::Record;
pub use status::{Counters, Dropped, News, State, Status};
pub use stream::{MESSAGE_OVERHEAD, PACKET_OVERHEAD};
#[cfg(feature = "sites")]
pub use transport::{Endpoint, Endpoints, Keys, Transport, TransportError, tls_provider};

use self::items::Item;
use self::keys::Address;
use self::link::{Intake, Link, Profile};
use self::outgoing::Site;
use self::screen::Screen;
use self::wire::{Message, Piece};

/// The most gateways that one knows at once, those that have gone included.
const MOST_LINKS: usize = 256;
/// A gateway that has gone is reported as down for this long.
const REMEMBERED: Duration = Duration::from_secs(3600);
/// How often a gateway calls out: while it hears no other, and once it does.
const BEACON_EVERY: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(2));
/// In a federation, the role of speaking for the site: "sites" in ASCII.
const ROLE: u64 = 0x73_6974_6573;
/// News that nobody takes is dropped beyond this.
const MOST_NEWS: usize = 256;

/// A gateway's links to other sites.
#[derive(Debug)]
pub struct Sites {
    us: Profile,
    delegate: Delegate,
    links: BTreeMap<NodeId, Link>,
    /// How many sessions we have named.
    sessions: u64,
    far_objects: far_objects::Watch,
    is_leaving: bool,
    /// When another gateway that speaks for this site was last heard.
    rival_heard_at: Time,
    batch_at: Time,
    beacon_at: Time,
    outbox: VecDeque<Envelope>,
    /// Messages that belong to no link and cannot be read, or for whose sender there is no room.
    strays: u64,
    news: Vec<News>,
}

impl Sites {
    /// Joins the world. In a federation, pass its replica to each call that takes one.
    pub fn new(world: &mut World, settings: Settings, now: Time) -> Self {
        Self {
            us: Profile { node: world.node(), is_active: false, settings, edition: 1 },
            delegate: Delegate::new(world),
            links: BTreeMap::new(),
            sessions: 0,
            far_objects: Default::default(),
            is_leaving: false,
            rival_heard_at: Time::ZERO,
            batch_at: now,
            beacon_at: now,
            outbox: VecDeque::new(),
            strays: 0,
            news: Vec::new(),
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.us.settings
    }

    /// Changes the settings without breaking any link, and undoes [`Self::leave`].
    pub fn reconfigure(&mut self, settings: Settings) {
        self.us.edition += u64::from(settings.terms() != self.us.settings.terms());
        (self.us.settings, self.is_leaving) = (settings, false);
        for link in self.links.values_mut() {
            link.apply(&self.us.settings);
            link.hurry();
        }
    }

    /// Whether this gateway speaks for its site.
    pub fn is_active(&self) -> bool {
        self.us.is_active
    }

    /// Sends what waits, and tells the other sites and gateways that this one speaks for its site no more.
    pub fn leave(&mut self, world: &mut World, replica: Option<&mut Replica>, now: Time) {
        self.send_batches(world, now);
        self.is_leaving = true;
        self.review(world, replica, now);
        self.links.values_mut().for_each(|link| link.greet(&self.us, now + Duration::from_nanos(1), &mut self.outbox));
    }

    /// Follows the federation: who is in it, and which of its gateways speaks for it. Call it when the replica has news.
    pub fn review(&mut self, world: &mut World, replica: Option<&mut Replica>, now: Time) {
        let Some(replica) = replica else { return self.set_active(world, None, !self.is_leaving, now) };
        if self.delegate.follow(replica) {
            // Another gateway of this site is no other site, though it may have seemed so while it was cut off.
            self.links.retain(|node, _| !self.delegate.site().contains(node));
            self.links.values_mut().flat_map(|link| &mut link.outgoing).for_each(|it| it.send_nodes(&self.delegate));
        }
        // Only a gateway that reaches another site offers to speak, and one that does is not displaced.
        let rival_heard_at = replica.peers().filter(|it| it.roles().contains(&ROLE)).map(|it| it.heard_at).max();
        let has_rival = rival_heard_at.is_some();
        if let Some(at) = rival_heard_at.filter(|&at| at > self.rival_heard_at) {
            self.rival_heard_at = at;
            self.links.values_mut().for_each(|link| link.uncovered = 0);
        }
        let reaches = !self.is_leaving && self.links.values().any(|link| link.is_in_touch(&self.us.settings, now));
        replica.offer_role(ROLE, reaches && (!has_rival || replica.holds_role(ROLE, now)));
        let is_active = replica.holds_role(ROLE, now) || (self.us.is_active && !has_rival && !self.is_leaving);
        self.set_active(world, Some(replica), is_active, now);
    }

    fn set_active(&mut self, world: &mut World, replica: Option<&mut Replica>, is_active: bool, now: Time) {
        if std::mem::replace(&mut self.us.is_active, is_active) == is_active {
            return;
        }
        for link in self.links.values_mut() {
            link.end_sessions();
            link.hurry();
            link.counters.drop_many(Dropped::LinkDown, std::mem::take(&mut link.uncovered));
        }
        let Some(replica) = replica else { return };
        tell(&mut self.news, News::Active(is_active));
        if !is_active {
            self.links.values_mut().for_each(|link| link.nodes.clear());
            self.delegate.stand_by(world, replica, now);
        }
    }

    /// Takes a message, and returns the far gateway whose changes it has brought into the world, if any.
    pub fn receive(
        &mut self,
        world: &mut World,
        replica: Option<&mut Replica>,
        message: &[u8],
        now: Time,
    ) -> Option<NodeId> {
        let (node, hello) = match Message::decode(message) {
            Ok(Message::Piece(piece)) => return self.receive_piece(world, replica, piece, message.len(), now),
            Ok(Message::Beacon(node)) => (node, None),
            Ok(Message::Hello(hello)) => (hello.from, Some(hello)),
            Err(_) => {
                self.strays += 1;
                return None;
            }
        };
        if self.delegate.site().contains(&node) || !self.make_room_for(node) {
            return None;
        }
        let link = self.links.entry(node).or_insert_with(|| Link::new(node, now));
        let site = Site { world, delegate: &self.delegate, forward: self.us.settings.forward.as_ref(), now };
        match hello {
            Some(hello) => {
                link.counters.bytes_received += message.len() as u64;
                if let Err(cause) = link.hear(&hello, &self.us, site, &mut self.sessions) {
                    tell(&mut self.news, News::Trouble(link.site.clone(), cause));
                }
            }
            None if link.is_in_touch(&self.us.settings, now) => {}
            None => link.hurry(),
        }
        link.greet(&self.us, now, &mut self.outbox);
        self.follow_speakers(world, replica, now);
        self.batch_at = self.batch_at.min(now + self.us.settings.batch);
        None
    }

    fn make_room_for(&mut self, node: NodeId) -> bool {
        if self.links.len() < MOST_LINKS || self.links.contains_key(&node) {
            return true;
        }
        let idle = self.links.values().filter(|link| link.nodes.is_empty() && link.intake.is_none());
        let longest_gone = idle.min_by_key(|link| link.heard.1).map(|link| link.node);
        self.strays += u64::from(longest_gone.is_none());
        longest_gone.is_some_and(|node| self.links.remove(&node).is_some())
    }

    fn receive_piece(
        &mut self,
        world: &mut World,
        mut replica: Option<&mut Replica>,
        piece: Piece<'_>,
        length: usize,
        now: Time,
    ) -> Option<NodeId> {
        // After a stall of our own, what is waiting may be old.
        let is_for = |link: &&Link| {
            link.intake.as_ref().is_some_and(|it| it.stream.session == piece.session)
                && link.is_in_touch(&self.us.settings, now)
        };
        let node = self.links.values().find(is_for)?.node;
        let link = self.links.get_mut(&node)?;
        link.counters.bytes_received += length as u64;
        let (mut intake, offset) = (link.intake.take()?, link.best_exchange().1);
        let Intake { stream, context, incoming } = &mut intake;
        let taken = stream.take(piece, |items| {
            context.read(items, |item| match item {
                Item::Record(Record::Ask(ask)) => self.restate(world, node, ask.object, now),
                Item::Record(record) if self.may_take(world, &record) => {
                    match incoming.take(world, &mut self.delegate, record, offset, now) {
                        Merging::Done => {}
                        other => self.note(node, other),
                    }
                }
                Item::Record(_) => {
                    self.links.get_mut(&node).into_iter().for_each(|it| it.counters.drop(Dropped::Forward))
                }
                Item::Nodes(nodes) => self.hear_nodes(world, replica.as_deref_mut(), node, nodes, now),
                Item::Thinned(is_thinned) => incoming.set_thinned(world, is_thinned),
                Item::WholeWorld => incoming.has_whole_world = true,
            })
        });
        let link = self.links.get_mut(&node)?;
        link.intake = Some(intake);
        if taken.is_err() {
            link.counters.drop(Dropped::Malformed);
            link.end_intake();
            tell(
                &mut self.news,
                News::Trouble(link.site.clone(), "its stream cannot be read, and starts again".into()),
            );
        }
        link.greet(&self.us, now, &mut self.outbox);
        self.follow_speakers(world, replica, now);
        Some(node)
    }

    /// Sends a far gateway all that we know of an object.
    fn restate(&mut self, world: &World, to: NodeId, id: ObjectId, now: Time) {
        let site = Site { world, delegate: &self.delegate, forward: self.us.settings.forward.as_ref(), now };
        let outgoing = self.links.get_mut(&to).and_then(|link| link.outgoing.as_mut());
        outgoing.zip(world.object(id)).into_iter().for_each(|(outgoing, object)| outgoing.restate(site, object));
    }

    /// What may not leave this site may not be asked for either.
    #[inline]
    fn may_take(&self, world: &World, record: &Record<'_>) -> bool {
        let (Record::Negotiation(request), Some(filter)) = (record, &self.us.settings.forward) else { return true };
        world.object(request.object).is_none_or(|object| Screen { world, filter }.shows(object))
    }

    fn note(&mut self, node: NodeId, merging: Merging) {
        let Some(link) = self.links.get_mut(&node) else { return };
        match merging {
            Merging::Done | Merging::Ended(..) => {}
            Merging::Rejected(Rejection::NoRoom) => link.counters.drop(Dropped::NoRoom),
            Merging::Rejected(Rejection::Forbidden) => link.counters.drop(Dropped::Forbidden),
            Merging::Rejected(Rejection::Duplicate) => link.counters.drop(Dropped::Duplicate),
            Merging::Rejected(_) => link.counters.drop(Dropped::Malformed),
            Merging::Conflict(cause) => {
                tell(&mut self.news, News::Trouble(link.site.clone(), format!("its classes were not taken: {cause}")));
            }
        }
    }

    /// Takes what this site has changed. Call it before each [`World::end_turn`].
    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time) {
        let Self { delegate, links, us, .. } = self;
        if let Some(json) = delegate.take_new_classes(world) {
            links.values_mut().flat_map(|link| &mut link.outgoing).for_each(|it| it.send_classes(&json, false));
        }
        let forward = us.settings.forward.as_ref();
        delegate.read(world, now, |delegate, world, happening, tag| {
            let mut verdict = None;
            let may_leave = || {
                forward.map(|filter| Screen { world, filter }).is_none_or(|screen| {
                    screen.passes(&happening) && !matches!(happening, Happening::Interaction(it) if screen.betrays(it))
                })
            };
            for link in links.values_mut() {
                if let (Happening::Removed(object, cause, _), Some(intake)) = (happening, &mut link.intake) {
                    intake.incoming.forget(world, object, cause);
                }
                if let Some(outgoing) = &mut link.outgoing {
                    let (site, may_leave) =
                        (Site { world, delegate, forward, now }, *verdict.get_or_insert_with(may_leave));
                    outgoing.take(site, &happening, tag, may_leave, &mut link.counters);
                } else if let Happening::Interaction(interaction) = happening
                    && link.is_foremost
                    && *verdict.get_or_insert_with(may_leave)
                {
                    link.miss(us, world, interaction);
                }
            }
        });
    }

    /// When [`Self::on_time`] next has something to do.
    pub fn next_deadline(&self) -> Time {
        self.batch_at.min(self.next_removal())
    }

    /// Sends a batch on each link, makes heartbeats, and deals with links that have fallen silent.
    pub fn on_time(&mut self, world: &mut World, replica: Option<&mut Replica>, now: Time) {
        if now >= self.batch_at {
            self.tend_links(world, replica, now);
        }
        self.go_on_removing(world, now);
    }

    fn tend_links(&mut self, world: &mut World, mut replica: Option<&mut Replica>, now: Time) {
        self.review(world, replica.as_deref_mut(), now);
        self.links.retain(|_, link| now.since(link.heard.1) < REMEMBERED || !link.nodes.is_empty());
        for link in self.links.values_mut().filter(|link| !link.is_in_touch(&self.us.settings, now)) {
            link.end_sessions();
        }
        self.choose_foremost();
        // A batch goes by the objects as they are, so the changes that led there must come first.
        self.deliver(world, now);
        self.send_batches(world, now);
        self.tend_far_objects(world, replica, now);
        let is_heard = |link: &Link| {
            now.since(link.heard.1) < self.us.settings.timeout || link.is_in_touch(&self.us.settings, now)
        };
        self.links
            .values_mut()
            .filter(|link| is_heard(link))
            .for_each(|link| link.greet(&self.us, now, &mut self.outbox));
        let is_alone = !self.links.values().any(|link| link.is_in_touch(&self.us.settings, now));
        if now >= self.beacon_at && !self.is_leaving {
            self.beacon_at = now + if is_alone { BEACON_EVERY.0 } else { BEACON_EVERY.1 };
            self.outbox.push_back(Envelope { address: Address::All, payload: Message::Beacon(self.us.node).encode() });
        }
        self.batch_at = now + if is_alone { BEACON_EVERY.0 } else { self.us.settings.batch };
    }

    /// Picks one of the links to each site's gateways, and moves the others' counts to it so that they outlast those.
    fn choose_foremost(&mut self) {
        let mut known: Vec<_> = self.links.values_mut().filter(|link| link.is_known()).collect();
        let rank = |link: &Link| (link.outgoing.is_none(), Reverse(link.heard.1));
        known.sort_by(|a, b| a.site.cmp(&b.site).then(rank(a).cmp(&rank(b))));
        for (first, others) in known.chunk_by_mut(|a, b| a.site == b.site).filter_map(|it| it.split_first_mut()) {
            first.is_foremost = true;
            for other in others {
                other.is_foremost = false;
                first.uncovered += std::mem::take(&mut other.uncovered);
                first.counters.add(std::mem::take(&mut other.counters));
            }
        }
    }

    fn send_batches(&mut self, world: &World, now: Time) {
        let site = Site { world, delegate: &self.delegate, forward: self.us.settings.forward.as_ref(), now };
        self.links.values_mut().for_each(|link| link.send_batch(site, now + self.us.settings.batch, &mut self.outbox));
    }

    /// The messages to send, in order. Any may be lost.
    pub fn take_outbox(&mut self) -> impl Iterator<Item = Envelope> {
        self.outbox.drain(..)
    }

    /// What has happened to the links since the last call.
    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// One link for each site, in order of name: of a site's gateways, the one in the best state.
    pub fn links(&self, now: Time) -> Vec<Status> {
        let known = self.links.values().filter(|link| link.is_known());
        let mut links: Vec<_> = known.map(|link| link.status(&self.us, now)).collect();
        links.sort_by(|a, b| (&a.site, a.state, a.age).cmp(&(&b.site, b.state, b.age)));
        links.dedup_by(|other, best| {
            let is_same_site = other.site == best.site;
            if is_same_site {
                best.counters.add(other.counters);
            }
            is_same_site
        });
        links
    }

    /// How many messages could not be read at all, or came from one gateway too many.
    pub fn strays(&self) -> u64 {
        self.strays
    }
}

fn tell(all: &mut Vec<News>, news: News) {
    if all.len() < MOST_NEWS {
        all.push(news);
    }
}
