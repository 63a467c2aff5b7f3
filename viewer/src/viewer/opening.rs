//! The first view, as the command line sets it.

use std::time::Duration;

use simfed_federation::geodesy::Geodetic;
use simfed_federation::time::parse_duration;

use super::Viewer;
use crate::camera::{Mode, Viewport};
use crate::scene::Scene;

/// What is not given is chosen by the viewer.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "The first view")]
pub struct Opening {
    /// Start a capture paused at this time, such as 30s or 1h5m. A live screenshot is taken after this long
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub at: Option<Duration>,
    /// Select the entity with this marking, DIS id or name
    #[arg(long, value_name = "ENTITY")]
    pub select: Option<String>,
    /// The camera. Follow and cockpit need --select
    #[arg(long)]
    pub camera: Option<Mode>,
    /// Look at this place, in degrees and metres
    #[arg(long, value_name = "LAT,LON[,HEIGHT]", value_parser = parse_place, allow_hyphen_values = true)]
    pub look_at: Option<Geodetic>,
    /// The camera's distance from the place, or else from the selected entity
    #[arg(long, value_name = "METRES", value_parser = within(3.0, 2e8))]
    pub distance: Option<f64>,
    /// Degrees clockwise from north, or from the nose of the entity that is followed
    #[arg(long, value_name = "DEGREES", value_parser = within(-360.0, 360.0))]
    pub heading: Option<f64>,
    /// Degrees below the horizon
    #[arg(long, value_name = "DEGREES", value_parser = within(-30.0, 90.0))]
    pub tilt: Option<f64>,
}

fn within(least: f64, most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| format!("expected a number from {least} to {most}, not {text:?}"))
    }
}

fn parse_place(text: &str) -> Result<Geodetic, String> {
    let mut parts = text.splitn(3, ',');
    Ok(Geodetic {
        latitude: within(-90.0, 90.0)(parts.next().unwrap_or_default())?,
        longitude: within(-360.0, 360.0)(parts.next().unwrap_or_default())?,
        height: parts.next().map_or(Ok(0.0), within(-12_000.0, 1e8))?,
    })
}

impl Viewer {
    /// Sets the first view, once what it refers to is there.
    pub(super) fn open(&mut self, scene: &Scene, viewport: &Viewport) {
        let is_due = |opening: &mut Opening| match &opening.select {
            Some(name) => scene.find(name).is_some(),
            None => !scene.tracks().is_empty() || (opening.look_at.is_some() && opening.at.is_none()),
        };
        let Some(opening) = self.opening.take_if(is_due) else { return };
        self.selected = opening.select.and_then(|name| scene.find(&name)).map(|entity| entity.id);
        let subject = self.subject(scene);
        self.rig.set_mode(opening.camera.unwrap_or_default(), subject);
        self.rig.heading = opening.heading.unwrap_or(self.rig.heading);
        self.rig.frame(scene, self.now, viewport, 0.0);
        let target = subject.filter(|_| opening.distance.is_some()).map(|subject| subject.pose.position);
        opening.look_at.map(Geodetic::to_ecef).or(target).into_iter().for_each(|target| self.rig.look_at(target));
        self.rig.is_automatic &= opening.distance.or(opening.tilt).is_none();
        self.rig.distance = opening.distance.unwrap_or(self.rig.distance);
        self.rig.tilt = opening.tilt.unwrap_or(self.rig.tilt);
    }
}
