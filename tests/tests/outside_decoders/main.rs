//! The DIS codec and the RPR mapping against bytes, FOMs and decoders that we did not write.

mod captures;
mod compare;
mod foms;
mod other_families;
mod tshark;
