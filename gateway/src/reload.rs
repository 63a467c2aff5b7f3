//! SIGHUP: reading the configuration again, and saying what came of it.

use std::convert::Infallible;

use anyhow::ensure;
use tokio::runtime::Runtime;

use crate::config::Config;
use crate::live::{Handle, Plan};

/// Makes the configuration anew, from its file and the command line.
pub type Reread<'a> = &'a dyn Fn() -> anyhow::Result<Config>;

/// Reloads a gateway at each SIGHUP.
pub struct Reloader<'a> {
    reread: Reread<'a>,
    /// What is in force.
    running: Config,
    hangups: tokio::signal::unix::Signal,
}

impl<'a> Reloader<'a> {
    /// From here on SIGHUP no longer ends the process.
    pub fn new(running: &Config, reread: Reread<'a>, runtime: &Runtime) -> std::io::Result<Self> {
        let _context = runtime.enter();
        Ok(Self {
            reread,
            running: running.clone(),
            hangups: tokio::signal::unix::signal(tokio::signal::unix::SignalKind::hangup())?,
        })
    }

    pub async fn serve(mut self, gateway: &Handle) -> Infallible {
        loop {
            self.hangups.recv().await;
            let outcome = self.reload(gateway).await;
            let awaiting_restart = outcome.as_ref().ok().map(|(_, unapplied)| unapplied.len());
            // A gateway that has stopped has no metrics to keep.
            _ = gateway.ask(move |station| station.reloads.count(awaiting_restart)).await;
            match outcome {
                Ok((changes, unapplied)) => report(&changes, &unapplied),
                Err(error) => tracing::error!("reload refused, and the gateway goes on as it was: {error:#}"),
            }
        }
    }

    /// Returns what changed, and the settings that cannot.
    async fn reload(&mut self, gateway: &Handle) -> anyhow::Result<(Vec<String>, Vec<String>)> {
        let file = (self.reread)()?;
        // An editor may have emptied it and not yet written it.
        ensure!(!file.is_blank() || self.running.is_blank(), "the file has no settings at all");
        let mut next = self.running.reloaded_from(&file)?;
        let plan = Plan::new(&self.running, &next)?;
        next.dis = plan.bridges();
        let (timeouts, has_new_timeouts) = (next.timeouts, next.timeouts != self.running.timeouts);
        let has_new_scripts = (&next.scripts, &next.rights) != (&self.running.scripts, &self.running.rights);
        let for_codelets = has_new_scripts.then(|| next.clone());
        let (sites, world) = (next.sites.clone(), next.name.clone());
        let applied = gateway.ask(move |station| {
            let sites = station.reconfigure_sites(sites.as_ref(), &world)?;
            for_codelets.iter().for_each(|config| station.hub.configure_codelets(config, station.clock.now()));
            station.hub.world.set_timeouts(timeouts);
            anyhow::Ok(station.rearrange(plan).into_iter().chain(sites).collect::<Vec<_>>())
        });
        let mut changes = applied.await??;
        changes.extend(has_new_timeouts.then(|| "changed [timeouts]".into()));
        changes.extend(has_new_scripts.then(|| "changed the scripts, or whose are trusted".into()));
        self.running = next;
        Ok((changes, self.running.needs_restart_for(&file)))
    }
}

fn report(changes: &[String], unapplied: &[String]) {
    changes.iter().for_each(|change| tracing::info!("reload: {change}"));
    if !unapplied.is_empty() {
        tracing::warn!("reload: a restart is needed for {}", unapplied.join(", "));
    }
    match changes.len() {
        0 => tracing::info!("reloaded, with no change to what is running"),
        1 => tracing::info!("reloaded, with 1 change"),
        count => tracing::info!("reloaded, with {count} changes"),
    }
}
