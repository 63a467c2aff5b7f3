//! Links between sites: on a virtual clock, between real gateways, and between hosts that are network namespaces.

mod carrying;
mod faults;
mod filtering;
mod gateways;
mod hosts;
mod rig;
mod speed;
mod thinning;
