//! The metrics of reloads.

use super::Families;
use crate::live::Reloads;

pub(super) fn add(page: &mut Families, reloads: Reloads) {
    for (result, count) in [("applied", reloads.applied), ("refused", reloads.refused)] {
        page.counter("reloads", "Times that SIGHUP had the configuration read again.", &[("result", result)], count);
    }
    page.gauge("reload_failed", "1 if the last reload was refused.", &[], reloads.has_failed.into());
    let help = "Settings of the last applied file that are not in force until a restart.";
    page.gauge("settings_awaiting_restart", help, &[], reloads.awaiting_restart);
}
