//! What is written over the scene: labels, the selection, the compass, and what the user must know.

use glam::Vec2;
use kiss3d::egui::{self, Align2, Color32, Context, FontId, LayerId, Painter, Pos2, Rect, vec2};
use simfed_federation::geodesy::{Attitude, Euler, Geodetic};

use super::{ACCENT, FAINT, GAP, PANEL, TEXT, WARNING, brief, colour_of, to_egui};
use crate::picture::Layer;
use crate::picture::labels::Labels;
use crate::scene::{Entity, Scene};
use crate::source::{Stage, Status};
use crate::viewer::Viewer;

const BEARINGS_HEIGHT: f32 = 28.0;
const PADDING: Vec2 = Vec2::new(4.0, 1.0);
const BACKING: Color32 = Color32::from_rgba_premultiplied(9, 12, 17, 170);

pub fn draw(context: &Context, viewer: &Viewer, stage: &Stage, labels: &mut Labels) {
    let painter = context.layer_painter(LayerId::background());
    draw_labels(&painter, viewer, &stage.scene, labels);
    let [low, high] = viewer.view.viewport.clear;
    let clear = Rect::from_min_max(to_egui(low), to_egui(high));
    if viewer.layers.has(Layer::Panels) {
        draw_bearings(&painter, viewer, clear.shrink(GAP).left_bottom());
    }
    let mut top = clear.center_top() + vec2(0.0, 14.0);
    let status = status(viewer, stage);
    for (text, colour) in status.iter().map(|it| (it, TEXT)).chain(viewer.notices.iter().map(|it| (&it.0, WARNING))) {
        let galley =
            painter.layout(brief(text, 400), FontId::proportional(14.0), colour, (clear.width() * 0.6).max(200.0));
        let place = Align2::CENTER_TOP.anchor_size(top, galley.size() + vec2(24.0, 16.0));
        painter.rect_filled(place, 6, PANEL);
        painter.galley(place.min + vec2(12.0, 8.0), galley, colour);
        if let Status::Indexing(share) = stage.status {
            painter.hline(place.left()..=place.left() + place.width() * share, place.bottom() - 2.0, (4.0, ACCENT));
        }
        top.y = place.bottom() + 6.0;
    }
}

/// Why there is nothing to see, if that is so.
fn status(viewer: &Viewer, stage: &Stage) -> Option<String> {
    let (name, tracks) = (&viewer.source.name, stage.scene.tracks());
    Some(match &stage.status {
        Status::Starting => format!("Opening {name}"),
        Status::Indexing(share) => format!("Indexing {name}: {:.0}%", share * 100.0),
        Status::Retrying(cause) | Status::Failed(cause) => format!("Lost the {name}: {cause}. Trying again."),
        Status::Ready if tracks.is_empty() && viewer.player.is_some() => "There are no entities at this time.".into(),
        Status::Ready if tracks.is_empty() => format!("No entities yet on {name}. `simfed scan` finds who is sending."),
        Status::Ready if !tracks.iter().any(|track| track.passes) => "Nothing passes the filter.".into(),
        Status::Ready => format!("Waiting for {}", viewer.opening.as_ref()?.select.as_ref()?),
    })
}

fn draw_labels(painter: &Painter, viewer: &Viewer, scene: &Scene, labels: &mut Labels) {
    let [selected, hovered] = [viewer.selected, viewer.hovered].map(|id| scene.index_of(id?));
    let lay_out =
        |entity: &Entity| painter.layout_no_wrap(brief(&entity.label(), 28), FontId::proportional(11.5), TEXT);
    let urgent: Vec<_> = selected.into_iter().chain(hovered).collect();
    let mut room = viewer.view.viewport;
    room.clear[1].y -= if viewer.layers.has(Layer::Panels) { BEARINGS_HEIGHT + GAP } else { 0.0 };
    labels.place((&viewer.picture, scene, &room), &urgent, viewer.layers.has(Layer::Labels), |entity| {
        let size = lay_out(entity).size();
        Vec2::new(size.x, size.y) + PADDING * 2.0
    });
    for label in &labels.placed {
        let (seen, colour) = (label.seen, colour_of(scene.tracks()[label.seen.index].side));
        let is_selected = Some(seen.index) == selected;
        let place = Rect::from_min_max(to_egui(label.corners[0].round()), to_egui(label.corners[1].round()));
        painter.line_segment(label.leader.map(to_egui), (1.0, colour.gamma_multiply(0.7)));
        painter.rect_filled(place, 3, if is_selected { ACCENT } else { BACKING });
        let ink = match scene.tracks()[seen.index].is_destroyed {
            _ if is_selected => Color32::WHITE,
            true => FAINT,
            false => colour.lerp_to_gamma(Color32::WHITE, 0.5),
        };
        painter.galley_with_override_text_color(
            place.min + vec2(PADDING.x, PADDING.y),
            lay_out(&scene.entities()[seen.index]),
            ink,
        );
    }
    let is_small = |radius: f32| radius < viewer.view.viewport.size.y / 12.0;
    if let Some(seen) =
        selected.and_then(|index| viewer.picture.seen.iter().find(|it| it.index == index && is_small(it.radius)))
    {
        for corner in [vec2(1.0, 1.0), vec2(1.0, -1.0), vec2(-1.0, 1.0), vec2(-1.0, -1.0)] {
            let tip = to_egui(seen.at) + corner * (seen.radius + 5.0);
            painter.line(
                vec![tip - vec2(corner.x * 6.0, 0.0), tip, tip - vec2(0.0, corner.y * 6.0)],
                (1.5, Color32::WHITE),
            );
        }
    }
}

/// A north arrow, with where the camera looks and the size of the grid.
fn draw_bearings(painter: &Painter, viewer: &Viewer, corner: Pos2) {
    let (place, rotation) = (Geodetic::from_ecef(viewer.rig.target), viewer.view.rotation);
    // Between the camera's front and its top, which has a heading even when it looks straight down.
    let leaning = Euler::from_rotation(rotation * glam::DQuat::from_rotation_y(0.7));
    let north = egui::Vec2::angled(-(Attitude::from_euler(leaning, &place).heading as f32 + 90.0).to_radians());
    let mut text = format!("{:.4}°, {:.4}°", place.latitude, place.longitude);
    if viewer.layers.has(Layer::Grid) && viewer.view.range < 200_000.0 {
        let metres = viewer.grid_spacing();
        text +=
            &if metres < 1000.0 { format!("    grid {metres} m") } else { format!("    grid {} km", metres / 1000.0) };
    }
    if viewer.layers.has(Layer::Reckoning) {
        text += "    diamond: reported    ring: extrapolated";
    }
    let galley = painter.layout_no_wrap(text, FontId::proportional(11.5), TEXT);
    let strip = Align2::LEFT_BOTTOM.anchor_size(corner, vec2(galley.size().x + 44.0, BEARINGS_HEIGHT));
    painter.rect_filled(strip, 6, PANEL);
    let centre = strip.left_center() + vec2(16.0, 0.0);
    for (tip, colour) in [(north, Color32::from_rgb(255, 110, 96)), (-north, TEXT)] {
        let points = vec![centre + tip * 10.0, centre + tip.rot90() * 3.5, centre - tip.rot90() * 3.5];
        painter.add(egui::Shape::convex_polygon(points, colour, egui::Stroke::NONE));
    }
    painter.galley(centre + vec2(18.0, -galley.size().y / 2.0), galley, TEXT);
}
