//! What the operator sees: the log and the status line. Both are written away from the world's thread, so a
//! terminal that stops reading does not stop forwarding.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use simfed_bridges::counters::{Counters, DropReason};
use simfed_federation::codelets::News;
use simfed_federation::net::Interfaces;
use simfed_federation::replication::Rejection;
use simfed_federation::text::printable;
use tokio::time::MissedTickBehavior;

use super::{Handle, Snapshot, Station, Stopped, federation};
use crate::http::SenderTable;
use crate::hub::Federation;

type Count = fn(&Counters) -> u64;

const TICK: Duration = Duration::from_millis(500);
/// A lasting trouble is logged this often.
const REMIND_AFTER: Duration = Duration::from_secs(60);

/// Logs findings and troubles, draws the status line, publishes the senders and has the sockets follow their interfaces,
/// until the gateway stops.
pub async fn watch(gateway: &Handle, senders: &SenderTable) -> Stopped {
    let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("the template is valid");
    let line = ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear);
    let mut ticks = tokio::time::interval(TICK);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut logged: HashMap<String, Instant> = HashMap::new();
    let mut before: Option<(Instant, Snapshot)> = None;
    loop {
        ticks.tick().await;
        // The system may be slow to list them, so that is not left to the world's thread.
        let interfaces = Interfaces::list().ok();
        let Ok(moves) = gateway.ask(|station| interfaces.map(|it| station.follow(&it))).await else { return Stopped };
        let senders = senders.clone();
        let report = gateway.ask(move |station| {
            senders.publish(&station.hub.dis);
            let news = station.hub.federation.as_mut().map(Federation::take_news).unwrap_or_default();
            let news = (news, station.take_site_news());
            (station.snapshot(), station.hub.dis.checker_mut().take_news(), news, station.take_troubles())
        });
        let Ok((snapshot, findings, (news, site_news), mut troubles)) = report.await else { return Stopped };
        let Ok(lines) = gateway.ask(|station| station.hub.codelets.take_news()).await else { return Stopped };
        if !lines.is_empty() {
            line.suspend(|| lines.iter().for_each(log_codelet));
        }
        let now = Instant::now();
        troubles.extend(losses(&snapshot, before.as_ref().map(|(_, earlier)| earlier)));
        let mut changes = changes_of_duty(&snapshot, before.as_ref().map(|(_, earlier)| earlier));
        changes.extend(moves.into_iter().flatten());
        if let Some((then, earlier)) = &before {
            line.set_message(summary(&snapshot, earlier, now - *then));
            line.tick();
        }
        logged.retain(|_, at| now - *at < REMIND_AFTER);
        troubles.retain(|trouble| !logged.contains_key(trouble) && logged.insert(trouble.clone(), now).is_none());
        if !findings.is_empty()
            || !news.is_empty()
            || !site_news.is_empty()
            || !changes.is_empty()
            || !troubles.is_empty()
        {
            line.suspend(|| {
                news.iter().for_each(federation::log);
                site_news.iter().for_each(super::sites::log);
                changes.iter().for_each(|change| tracing::info!("{change}"));
                for finding in findings {
                    tracing::warn!(
                        "bridge {}: {} from {}: {}",
                        finding.bridge,
                        finding.rule.name(),
                        finding.sender,
                        finding.message
                    );
                }
                troubles.iter().for_each(|trouble| tracing::warn!("{trouble}"));
            });
        }
        before = Some((now, snapshot));
    }
}

fn log_codelet(News { codelet, text, is_trouble }: &News) {
    let line = printable(&format!("codelet {codelet}: {text}"));
    if *is_trouble { tracing::warn!("{line}") } else { tracing::info!("{line}") }
}

impl Station {
    fn take_troubles(&mut self) -> Vec<String> {
        let sites = self.site_troubles();
        let hla = self.hla.as_mut().map(|sockets| sockets.take_troubles(&mut self.hub)).into_iter().flatten();
        let links = self.hub.dis.bridges().iter().zip(&mut self.links);
        let sockets = links
            .filter_map(|(bridge, link)| Some(format!("bridge {}: {}", bridge.settings().name, link.trouble.take()?)));
        let recording = self.recorder.as_ref().and_then(|recorder| recorder.status().present_failure());
        let sockets =
            sockets.chain(sites).chain(hla).chain(self.native.iter_mut().flat_map(federation::Sockets::take_troubles));
        let store = self.hub.store.as_ref().and_then(|store| store.progress().failure);
        let sockets = sockets.chain(store.map(|error| format!("{error}; changes are kept in memory until it can be")));
        sockets.chain(recording.map(|error| format!("the recording is interrupted: {error}"))).collect()
    }
}

/// Every bridge of a federation stands by while it starts, which is no news.
fn changes_of_duty(now: &Snapshot, earlier: Option<&Snapshot>) -> Vec<String> {
    let stands_by = |snapshot: &Snapshot, name: &str| {
        snapshot.federation.as_ref().is_some_and(|it| it.is_ready)
            && snapshot.bridge(name).is_some_and(|it| it.stands_by)
    };
    let change = |name| match (earlier.is_some_and(|earlier| stands_by(earlier, name)), stands_by(now, name)) {
        (false, true) => Some("stands by, as another gateway works its network"),
        (true, false) => Some("has taken over its network"),
        _ => None,
    };
    now.bridges.iter().filter_map(|it| Some(format!("bridge {}: {}", it.name, change(&it.name)?))).collect()
}

fn losses(now: &Snapshot, earlier: Option<&Snapshot>) -> Vec<String> {
    let kinds: [(Count, &str); 3] = [
        (
            |it| it.dropped(DropReason::Kernel),
            "the kernel is dropping datagrams; raise net.core.rmem_max, or lighten the load",
        ),
        (
            |it| it.dropped(DropReason::QueueFull),
            "the network is slower than the traffic for it, and PDUs are being dropped",
        ),
        (|it| it.untracked, "the world is full, so new entities are forwarded but not listed; raise `max_objects`"),
    ];
    let mut losses = Vec::new();
    for bridge in &now.bridges {
        let before = |count: &Count| earlier.and_then(|it| it.bridge(&bridge.name)).map_or(0, |it| count(&it.counters));
        let grown = kinds.iter().filter(|(count, _)| count(&bridge.counters) > before(count));
        losses.extend(grown.map(|(_, words)| format!("bridge {}: {words}", bridge.name)));
    }
    let kernel_drops = |snapshot: &Snapshot| snapshot.federation.as_ref().map_or(0, |it| it.kernel_drops);
    let refused = |snapshot: &Snapshot| {
        snapshot.federation.as_ref().map_or(0, |it| it.counters.rejected(Rejection::Unauthenticated))
    };
    if kernel_drops(now) > earlier.map_or(0, kernel_drops) {
        losses.push(format!("federation: {}", kinds[0].1));
    }
    if refused(now) > earlier.map_or(0, refused) {
        losses.push("federation: datagrams are being refused; every node needs the same key, or none".into());
    }
    losses
}

fn summary(now: &Snapshot, earlier: &Snapshot, interval: Duration) -> String {
    let total = |snapshot: &Snapshot, count: Count| snapshot.bridges.iter().map(|it| count(&it.counters)).sum::<u64>();
    let rate = |count| {
        HumanCount(
            (total(now, count).saturating_sub(total(earlier, count)) as f64 / interval.as_secs_f64()).round() as u64
        )
    };
    let lost = total(now, |it| {
        DropReason::ALL.iter().filter(|reason| reason.is_loss()).map(|&reason| it.dropped(reason)).sum()
    });
    format!(
        "entities {} | senders {} | PDU/s in {}, out {} | lost {} | findings {}{}",
        HumanCount(now.entities as u64),
        now.bridges.iter().map(|bridge| bridge.senders).sum::<usize>(),
        rate(|it| it.received.pdus()),
        rate(|it| it.sent.pdus()),
        HumanCount(lost),
        now.findings.iter().map(|(_, senders, _)| senders).sum::<usize>(),
        now.federation.as_ref().map(|it| format!(" | federates {}", it.peers)).unwrap_or_default(),
    )
}
