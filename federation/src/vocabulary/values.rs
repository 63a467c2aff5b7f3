//! The Rust types of the vocabulary's values, and their HLA encoding.

use glam::{DQuat, DVec3};

use crate::geodesy::{Euler, Geodetic};
use crate::resources::ResourceId;
use crate::rights::{Rules, User};
use crate::rpr::{Counted, Encoding, records};
use crate::schema::{Cursor, ValueError, pad};
use crate::world::ObjectId;

/// Where an object is in its parent's body axes: metres forward, right and down, and degrees.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transform {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    pub heading: f64,
    pub pitch: f64,
    pub roll: f64,
}

impl Transform {
    pub fn offset(&self) -> DVec3 {
        DVec3::new(self.x, self.y, self.z)
    }

    /// Takes the object's body axes to its parent's.
    pub fn rotation(&self) -> DQuat {
        Euler { psi: self.heading.to_radians(), theta: self.pitch.to_radians(), phi: self.roll.to_radians() }
            .to_rotation()
    }
}

/// The nodes on which a codelet runs, by whether they own its host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RunsOn {
    #[default]
    Owner,
    Others,
    Everywhere,
}

/// An `HLAunicodeString`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text(pub String);

impl<T: Into<String>> From<T> for Text {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

records! {
    Transform(8) { x, y, z, heading, pitch, roll }
    Geodetic(8) { latitude, longitude, height }
    ResourceId(1) { 0 }
    User(1) { 0 }
    Rules(4) { extend, change, administer }
}

impl Encoding for ObjectId {
    const ALIGNMENT: usize = 1;

    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.node.to_be_bytes().into_iter().chain(self.serial.to_be_bytes()));
    }

    fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
        let mut half = || Encoding::get(input).map(u64::from_be_bytes);
        Ok(Self { node: half()?, serial: half()? })
    }
}

impl Encoding for RunsOn {
    const ALIGNMENT: usize = 1;

    fn put(&self, out: &mut Vec<u8>) {
        out.push(*self as u8);
    }

    fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
        let found = [Self::Owner, Self::Others, Self::Everywhere].get(usize::from(u8::get(input)?)).copied();
        found.ok_or_else(|| ValueError::new("expected Owner, Others or Everywhere"))
    }
}

impl Encoding for Text {
    const ALIGNMENT: usize = 4;

    fn put(&self, out: &mut Vec<u8>) {
        Counted(self.0.encode_utf16().collect()).put(out);
    }

    fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
        Counted::get(input).map(|units| Self(String::from_utf16_lossy(&units.0)))
    }
}

/// An id or no bytes at all, and a counted array of ids.
macro_rules! ids {
    ($($id:ty),*) => {$(
        impl Encoding for Option<$id> {
            const ALIGNMENT: usize = 1;

            fn put(&self, out: &mut Vec<u8>) {
                self.iter().for_each(|id| id.put(out));
            }

            fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
                (!input.rest().is_empty()).then(|| Encoding::get(input)).transpose()
            }
        }

        impl Encoding for Vec<$id> {
            const ALIGNMENT: usize = 4;

            fn put(&self, out: &mut Vec<u8>) {
                Counted(self.clone()).put(out);
            }

            fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
                Counted::get(input).map(|ids| ids.0)
            }
        }
    )*};
}
ids!(ObjectId, ResourceId, User);
