//! Places and poses as scripts give and get them, and the `geo` library.

use glam::DVec3;
use mlua::{Error, FromLua, Lua, Result, Table, Value};

use super::api::with;
use super::handle::Handle;
use crate::federate::Pose;
use crate::geodesy::{Attitude, Geodetic, LocalFrame};
use crate::motion::Kinematics;

const FIELDS: [&str; 7] = ["latitude", "longitude", "height", "heading", "pitch", "roll", "speed"];

/// The fields that a script has given of a pose, in the order of [`FIELDS`].
pub(super) struct Wish([Option<f64>; FIELDS.len()]);

impl FromLua for Wish {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        let mut given = [None; FIELDS.len()];
        Table::from_lua(value, lua)?.for_each(|name: mlua::LuaString, value: Value| {
            let Some(index) = FIELDS.iter().position(|field| name == *field) else {
                let (name, fields) = (super::vm::shortened(&name.as_bytes()), FIELDS.join(", "));
                return Err(Error::runtime(format!("a pose has no {name:?}; it has {fields}")));
            };
            given[index] = Some(checked(FIELDS[index], &value)?);
            Ok(())
        })?;
        Ok(Self(given))
    }
}

fn checked(name: &str, value: &Value) -> Result<f64> {
    let most = if name == "latitude" { 90.0 } else { 1e9 };
    let number = value.as_f64().or(value.as_i64().map(|number| number as f64));
    let refusal = || Error::runtime(format!("{name} must be a number from -{most} to {most}"));
    number.filter(|number| number.abs() <= most).ok_or_else(refusal)
}

impl Wish {
    /// What is not given stays as it is `now`, except that pitch and roll are level.
    pub fn motion(self, now: Option<Kinematics>) -> Result<Kinematics> {
        let [latitude, longitude, height, heading, pitch, roll, speed] = self.0;
        let old = match now {
            Some(motion) => Pose::from(motion),
            None if latitude.is_some() && longitude.is_some() => Pose::at(0.0, 0.0, 0.0),
            None => return Err(Error::runtime("it has no position yet, so give its latitude and longitude")),
        };
        let position = Geodetic {
            latitude: latitude.unwrap_or(old.position.latitude),
            longitude: longitude.unwrap_or(old.position.longitude),
            height: height.unwrap_or(old.position.height),
        };
        let heading = heading.unwrap_or(old.attitude.heading);
        let attitude = Attitude { heading, pitch: pitch.unwrap_or(0.0), roll: roll.unwrap_or(0.0) };
        Ok(Pose { position, attitude }.moving(speed.or(now.as_ref().map(speed_of)).unwrap_or(0.0)))
    }
}

fn speed_of(motion: &Kinematics) -> f64 {
    if motion.is_stationary() { 0.0 } else { motion.velocity.length() }
}

/// The direction in which it moves over the ground, or its heading if it does not.
pub(super) fn course(motion: Kinematics) -> f64 {
    let pose = Pose::from(motion);
    let local = pose.position.local_to_world().conjugate() * motion.world_velocity();
    if motion.is_stationary() || local.truncate().length() < 0.01 { pose.attitude.heading } else { bearing_of(local) }
}

/// Of a vector that points north, east and down.
fn bearing_of(local: DVec3) -> f64 {
    local.y.atan2(local.x).to_degrees().rem_euclid(360.0)
}

pub(super) fn pose_table(lua: &Lua, motion: Kinematics) -> Result<Table> {
    let Pose { position: Geodetic { latitude, longitude, height }, attitude } = motion.into();
    let numbers = [latitude, longitude, height, attitude.heading, attitude.pitch, attitude.roll, speed_of(&motion)];
    lua.create_table_from(FIELDS.into_iter().zip(numbers))
}

/// An object that has a position, or a table with a latitude, a longitude and perhaps a height.
pub(super) struct Place(pub Geodetic);

impl FromLua for Place {
    fn from_lua(value: Value, lua: &Lua) -> Result<Self> {
        let table = match value {
            Value::Table(table) => table,
            Value::UserData(_) => {
                let Handle(id) = Handle::from_lua(value, lua)?;
                let motion = with(lua, |context| context.scene.motion(id));
                let motion = motion.ok_or_else(|| Error::runtime("the object has no position, or is gone"))?;
                return Ok(Self(Geodetic::from_ecef(motion.position)));
            }
            _ => return Err(Error::runtime("a place is an object, or a table with a latitude and a longitude")),
        };
        let number = |name| match table.raw_get(name)? {
            Value::Nil if name == "height" => Ok(0.0),
            value => checked(name, &value),
        };
        Ok(Self(Geodetic { latitude: number("latitude")?, longitude: number("longitude")?, height: number("height")? }))
    }
}

impl Place {
    /// The world position of the ground below it.
    pub fn ground(&self) -> DVec3 {
        Geodetic { height: 0.0, ..self.0 }.to_ecef()
    }

    fn frame(&self) -> LocalFrame {
        LocalFrame::at(Geodetic { height: 0.0, ..self.0 })
    }
}

/// The Earth's mean radius, in metres.
const RADIUS: f64 = 6_371_008.8;

/// The distance along the ground between two points on it.
pub(super) fn ground_distance(from: DVec3, to: DVec3) -> f64 {
    2.0 * RADIUS * (from.distance(to) / (2.0 * RADIUS)).min(1.0).asin()
}

pub(super) fn library(lua: &Lua) -> Result<Table> {
    let distance = |_: &Lua, (from, to): (Place, Place)| Ok(ground_distance(from.ground(), to.ground()));
    let bearing = |_: &Lua, (from, to): (Place, Place)| Ok(bearing_of(from.frame().to_local(to.ground())));
    let travel = |lua: &Lua, (from, bearing, metres): (Place, f64, f64)| {
        let ((east, north), (out, down)) = (bearing.to_radians().sin_cos(), (metres / RADIUS).sin_cos());
        let local = DVec3::new(north * out, east * out, 1.0 - down) * RADIUS;
        let Geodetic { latitude, longitude, .. } = Geodetic::from_ecef(from.frame().to_world(local));
        lua.create_table_from(FIELDS.into_iter().zip([latitude, longitude, from.0.height]))
    };
    lua.create_table_from([
        ("distance", lua.create_function(distance)?),
        ("bearing", lua.create_function(bearing)?),
        ("travel", lua.create_function(travel)?),
    ])
}
