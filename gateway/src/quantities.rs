//! Periods and sizes, as options and settings give them.

use std::time::Duration;

use anyhow::{Context, ensure};
use simfed_federation::time::parse_duration;

pub fn parse_period(text: &str) -> anyhow::Result<Duration> {
    let period = parse_duration(text).map_err(anyhow::Error::msg)?;
    ensure!(!period.is_zero(), "it must be longer than zero");
    Ok(period)
}

pub fn parse_size(text: &str) -> anyhow::Result<u64> {
    let size = parse_size::parse_size(text).ok().filter(|&size| size >= 1000);
    size.context("a size is at least 1kB, and is written as in 500MB or 2GiB")
}
