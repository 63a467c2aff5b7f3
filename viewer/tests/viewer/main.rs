//! The viewer, from its sources to its pixels.

mod completions;
mod controls;
mod live;
mod models;
mod rendering;
mod rig;
mod seeking;
mod taking_part;
mod window;
