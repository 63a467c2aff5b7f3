//! Interest, ownership, the tree, rights and resources, within one world and between replicas, on a virtual clock.

mod area;
mod cells;
mod large;
mod ownership;
#[cfg(feature = "store")]
mod persistence;
mod resources;
mod returning;
mod rig;
mod rights;
#[cfg(feature = "store")]
mod store_file;
mod tree;
