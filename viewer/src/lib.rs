//! A 3D stealth viewer for DIS captures, live networks and simfed federations. `docs/viewer.md` is its manual.
//!
//! A [`source`] or a [`recording`] keeps a [`scene`] up to date. For each frame the [`viewer`] moves its [`camera`] and
//! composes a [`picture`]. Only `render` and `window` need a GPU.

pub mod camera;
pub mod command;
pub mod facts;
mod guard;
mod land;
pub mod listing;
pub mod models;
pub mod participant;
pub mod picture;
pub mod recording;
mod render;
pub mod scene;
pub mod shapes;
pub mod source;
pub mod ui;
pub mod viewer;
mod window;
