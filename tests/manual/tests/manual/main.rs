//! The README, the pages under docs/, the example configuration and `--help`, against the programs.

mod commands;
mod configurations;
mod facts;
mod links;
mod pages;
