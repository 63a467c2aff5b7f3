//! The gateway's behaviour, driven through `Playback`: no sockets and no sleeping.

mod checking;
mod codelets;
mod configuration;
mod federates;
mod filtering;
mod forwarding;
mod large;
mod loops;
mod rig;
mod rpr;
mod standby;
mod thinning;
mod timing;
mod transfers;
mod why;
