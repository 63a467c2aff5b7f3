//! The station's links to other sites: its Zenoh router, its news and its figures.

use std::task::Context;
use std::time::Duration;

use simfed_bridges::sites::{Dropped, News, State, Status, Transport};
use simfed_federation::time::Time;
use simfed_federation::world::NodeId;

use super::Station;
use crate::config::{ConfigError, SitesConfig};

/// The messages that are taken before other sockets get a turn.
const MESSAGES_AT_ONCE: usize = 16;
/// A gateway that dials and has heard no site for this long says so.
const PATIENCE: Duration = Duration::from_secs(5);

/// A Zenoh router, and the configuration that it was started by.
#[derive(Debug)]
pub(super) struct Router {
    transport: Transport,
    config: SitesConfig,
    world: String,
    /// Since when it has heard no other site.
    alone_since: Option<Time>,
    /// How many events had been dropped when that was last logged.
    dropped_events: u64,
    /// What the queues of the routers that it replaced had dropped.
    earlier_overflows: u64,
}

impl Router {
    pub fn open(config: &SitesConfig, world: &str, node: NodeId) -> Result<Self, ConfigError> {
        let transport = Transport::open(&config.endpoints, world, node).map_err(|error| config.error(error))?;
        Ok(Self {
            transport,
            config: config.clone(),
            world: world.into(),
            alone_since: None,
            dropped_events: 0,
            earlier_overflows: 0,
        })
    }

    fn overflows(&self) -> u64 {
        self.earlier_overflows + self.transport.overflows()
    }

    pub fn describe(&self, node: NodeId) -> String {
        let connect: Vec<_> = self.config.endpoints.connect.iter().map(ToString::to_string).collect();
        let doings = [("listens on", self.transport.listening()), ("connects to", &connect[..])];
        let doings =
            doings.iter().filter(|(_, all)| !all.is_empty()).map(|(verb, all)| format!("{verb} {}", all.join(", ")));
        format!("sites: {:?} {}", self.config.settings(node).site, doings.collect::<Vec<_>>().join(" and "))
    }
}

/// The site links' figures at one instant.
#[derive(Clone, Debug)]
pub struct SitesSnapshot {
    pub site: String,
    pub node: NodeId,
    pub is_active: bool,
    pub links: Vec<Status>,
    pub strays: u64,
    pub overflows: u64,
}

impl Station {
    pub(super) fn start_sites(&mut self, router: Router) {
        self.hub.link_sites(router.config.settings(self.hub.world.node()), self.clock.now());
        self.sites = Some(router);
    }

    /// Moves to another `[sites]` table, or to none. Returns a line if anything changed. After an error the old
    /// table is still in force.
    ///
    /// New endpoints or certificates restart Zenoh, which holds up the world's thread for a moment. The streams carry
    /// on where they were if the other sites are reached again before they go stale.
    pub fn reconfigure_sites(&mut self, new: Option<&SitesConfig>, world: &str) -> Result<Option<String>, ConfigError> {
        let Some(new) = new else {
            let line = self.sites.is_some().then(|| "removed [sites]".into());
            self.leave_sites();
            return Ok(line);
        };
        let node = self.hub.world.node();
        let is_alike = |old: &mut Router| old.config.endpoints == new.endpoints;
        if let Some(router) = self.sites.take_if(is_alike) {
            let line = (router.config.settings(node) != new.settings(node)).then(|| "changed [sites]".into());
            self.start_sites(Router { config: new.clone(), ..router });
            return Ok(line);
        }
        // The links and their counts go on.
        let (dropped_events, earlier_overflows) =
            self.sites.as_ref().map_or((0, 0), |it| (it.dropped_events, it.overflows()));
        let open = |config: &SitesConfig, world: &str| {
            Router::open(config, world, node).map(|router| Router { dropped_events, earlier_overflows, ..router })
        };
        // The new one may need the old one's ports.
        let old = self.sites.take().map(|Router { config, world, .. }| (config, world));
        let opened = open(new, world);
        if let (Err(_), Some((config, world))) = (&opened, old) {
            self.sites = Some(open(&config, &world)?);
        }
        let router = opened?;
        let line = router.describe(node);
        self.start_sites(router);
        Ok(Some(line))
    }

    /// Passes on some messages from other sites, and says whether there were any.
    pub(super) fn receive_sites(&mut self, cx: &mut Context<'_>) -> bool {
        let Some(Router { transport, .. }) = &mut self.sites else { return false };
        let messages = std::iter::from_fn(|| transport.poll_receive(cx)).take(MESSAGES_AT_ONCE);
        let is_busy = messages.map(|message| self.hub.receive_from_site(&message, self.clock.now())).count() > 0;
        if is_busy {
            self.send(cx);
        }
        is_busy
    }

    pub(super) fn send_sites(&mut self) {
        for envelope in self.hub.sites.iter_mut().flat_map(|sites| sites.take_outbox()) {
            if let Some(router) = &self.sites {
                router.transport.send(envelope);
            }
        }
    }

    /// Says goodbye, and stops Zenoh.
    pub(super) fn leave_sites(&mut self) {
        if self.sites.is_some() {
            self.hub.leave_sites(self.clock.now());
            self.send_sites();
            self.sites = None;
        }
    }

    pub fn sites_snapshot(&self) -> Option<SitesSnapshot> {
        let (sites, router) = self.hub.sites.as_ref().zip(self.sites.as_ref())?;
        Some(SitesSnapshot {
            site: sites.settings().site.clone(),
            node: self.hub.world.node(),
            is_active: sites.is_active(),
            links: sites.links(self.clock.now()),
            strays: sites.strays(),
            overflows: router.overflows(),
        })
    }

    pub(super) fn take_site_news(&mut self) -> Vec<News> {
        self.hub.sites.as_mut().map(|sites| sites.take_news()).unwrap_or_default()
    }

    pub(super) fn site_troubles(&mut self) -> Vec<String> {
        let (Some(sites), Some(router), now) = (&self.hub.sites, &mut self.sites, self.clock.now()) else {
            return Vec::new();
        };
        let links = sites.links(now);
        let mut troubles: Vec<_> = router.transport.take_troubles().map(|it| format!("sites: {it}")).collect();
        let is_alone = links.iter().all(|link| matches!(link.state, State::Down | State::Stale));
        router.alone_since = is_alone.then(|| router.alone_since.unwrap_or(now));
        if router.alone_since.is_some_and(|since| now.since(since) > PATIENCE)
            && !router.config.endpoints.connect.is_empty()
        {
            troubles
                .push("sites: no other site answers. Check `connect`, and that the worlds have the same `name`".into());
        }
        let dropped = links.iter().map(|link| link.counters.dropped(Dropped::Backlog)).sum();
        if dropped > std::mem::replace(&mut router.dropped_events, dropped) {
            troubles.push("sites: events or voice are dropped, as a link or its `budget` is too slow for them".into());
        }
        troubles
    }
}

pub(super) fn log(news: &News) {
    if news.is_bad() {
        tracing::warn!("sites: {news}");
    } else {
        tracing::info!("sites: {news}");
    }
}
