//! The panels and the labels, in egui. It needs a context, but no window.

mod inspector;
mod list;
mod overlay;
mod timeline;
mod toolbar;

use std::time::Duration;

use glam::Vec2;
use kiss3d::egui::{self, Color32, Context, Id, Order, Rect, Ui, pos2};

use crate::camera::Viewport;
use crate::picture::Layer;
use crate::picture::labels::Labels;
use crate::scene::Side;
use crate::source::Stage;
use crate::viewer::Viewer;

const GAP: f32 = 10.0;
const TOOLBAR_HEIGHT: f32 = 44.0;
const TIMELINE_HEIGHT: f32 = 52.0;
const LIST_WIDTH: f32 = 236.0;
const INSPECTOR_WIDTH: f32 = 320.0;
/// A narrower window has no room for the list and the inspector.
const LEAST_WIDTH: f32 = 760.0;

const PANEL: Color32 = Color32::from_rgb(17, 22, 30);
const TEXT: Color32 = Color32::from_rgb(226, 232, 240);
const FAINT: Color32 = Color32::from_rgb(138, 151, 168);
const ACCENT: Color32 = Color32::from_rgb(42, 96, 160);
const WARNING: Color32 = Color32::from_rgb(255, 184, 92);

/// What the panels keep from frame to frame.
#[derive(Debug)]
pub struct Panels {
    list: list::List,
    pub labels: Labels,
}

impl Panels {
    pub fn new(context: &Context, viewer: &Viewer) -> Self {
        context.set_theme(egui::Theme::Dark);
        context.all_styles_mut(|style| {
            style.animation_time = 0.0;
            style.interaction.selectable_labels = false;
            style.spacing.button_padding = egui::vec2(8.0, 3.0);
            let visuals = &mut style.visuals;
            (visuals.selection.bg_fill, visuals.selection.stroke.color) = (ACCENT, Color32::WHITE);
            (visuals.extreme_bg_color, visuals.weak_text_color) = (Color32::from_rgb(9, 12, 17), Some(FAINT));
            visuals.widgets.noninteractive.fg_stroke.color = TEXT;
            visuals.widgets.noninteractive.bg_stroke.color = Color32::from_rgb(42, 50, 62);
            visuals.widgets.inactive.weak_bg_fill = Color32::from_rgb(36, 44, 57);
        });
        Self { list: list::List::new(viewer), labels: Labels::default() }
    }

    /// A window of this size, less what the panels cover. The inspector counts only while the camera is on the
    /// selection, or else every click would shift the view.
    pub fn viewport(viewer: &Viewer, size: Vec2) -> Viewport {
        let mut viewport = Viewport::whole(size);
        if viewer.layers.has(Layer::Panels) {
            let is_wide = f32::from(size.x >= LEAST_WIDTH);
            viewport.clear[0] = Vec2::new((LIST_WIDTH + GAP) * is_wide, TOOLBAR_HEIGHT.min(size.y / 3.0));
            viewport.clear[1].x -= (INSPECTOR_WIDTH + GAP) * is_wide * f32::from(viewer.rig.mode().needs_subject());
            viewport.clear[1].y -= TIMELINE_HEIGHT.min(size.y / 3.0) * f32::from(viewer.player.is_some());
        }
        viewport
    }

    /// Whether a panel is at a point of the window.
    pub fn cover(context: &Context, point: Vec2) -> bool {
        context.layer_id_at(to_egui(point)).is_some_and(|layer| layer.order != Order::Background)
    }

    pub fn show(&mut self, context: &Context, viewer: &mut Viewer, stage: &mut Stage) {
        let Viewport { size, clear } = viewer.view.viewport;
        overlay::draw(context, viewer, stage, &mut self.labels);
        if viewer.layers.has(Layer::Panels) {
            let strip = |top: f32, height: f32| Rect::from_x_y_ranges(0.0..=size.x, top..=top + height);
            panel(context, "toolbar", strip(0.0, TOOLBAR_HEIGHT), 0, |ui| toolbar::show(ui, viewer, stage));
            if let Some(player) = &mut viewer.player {
                let place = strip(size.y - TIMELINE_HEIGHT, TIMELINE_HEIGHT);
                panel(context, "timeline", place, 0, |ui| timeline::show(ui, player));
            }
            let rows = clear[0].y + GAP..=clear[1].y - GAP;
            if size.x >= LEAST_WIDTH {
                let place = Rect::from_x_y_ranges(GAP..=GAP + LIST_WIDTH, rows.clone());
                panel(context, "list", place, 6, |ui| self.list.show(ui, viewer, &mut stage.scene));
                if let Some(index) = viewer.selected.and_then(|id| stage.scene.index_of(id)) {
                    let place = Rect::from_x_y_ranges(size.x - GAP - INSPECTOR_WIDTH..=size.x - GAP, rows);
                    panel(context, "inspector", place, 6, |ui| inspector::show(ui, viewer, &stage.scene, index));
                }
            }
        }
        viewer.wants_search &= size.x >= LEAST_WIDTH && viewer.layers.has(Layer::Panels);
        if viewer.shows_help {
            toolbar::help(context);
        }
    }
}

fn frame(rounding: u8) -> egui::Frame {
    egui::Frame::new().fill(PANEL).corner_radius(rounding).inner_margin(GAP)
}

/// A panel that fills a rectangle.
fn panel(context: &Context, name: &str, place: Rect, rounding: u8, fill: impl FnOnce(&mut Ui)) {
    egui::Area::new(Id::new(name)).fixed_pos(place.min).constrain(false).fade_in(false).show(context, |ui| {
        ui.painter().rect_filled(place, rounding, PANEL);
        ui.set_clip_rect(place);
        fill(&mut ui.new_child(egui::UiBuilder::new().max_rect(place.shrink(GAP))));
        ui.advance_cursor_after_rect(place);
    });
}

fn to_egui(point: Vec2) -> egui::Pos2 {
    pos2(point.x, point.y)
}

fn colour_of(side: Side) -> Color32 {
    let [red, green, blue] = side.colour();
    Color32::from_rgb(red, green, blue)
}

/// Text from the network on one line, and no longer than so many characters.
fn brief(text: &str, most: usize) -> String {
    let mut letters = text.chars().map(|letter| if letter.is_control() { ' ' } else { letter });
    let start: String = letters.by_ref().take(most).collect();
    if letters.next().is_some() { start + "…" } else { start }
}

/// `1:02:03.4`, or `2:03.4` within the first hour.
pub fn clock(position: Duration) -> String {
    let tenths = (position.as_millis() + 1) / 100;
    let seconds = format!("{:02}.{}", tenths / 10 % 60, tenths % 10);
    match (tenths / 36_000, tenths / 600 % 60) {
        (0, minutes) => format!("{minutes}:{seconds}"),
        (hours, minutes) => format!("{hours}:{minutes:02}:{seconds}"),
    }
}
