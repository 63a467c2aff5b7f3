//! The strip along the top, and the help.

use kiss3d::egui::{self, Align, Align2, Context, Id, Layout, Order, RichText, Ui};

use super::{FAINT, WARNING, brief, frame};
use crate::camera::Mode;
use crate::picture::Layer;
use crate::source::Stage;
use crate::viewer::{KEYS, LAYER_KEYS, Viewer};

/// A narrower strip leaves the layers to their keys.
const WIDTH_FOR_LAYERS: f32 = 1100.0;

pub fn show(ui: &mut Ui, viewer: &mut Viewer, stage: &Stage) {
    let has_room = ui.available_width() >= WIDTH_FOR_LAYERS;
    ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        ui.toggle_value(&mut viewer.shows_help, "Keys");
        ui.separator();
        for &(layer, _, name) in LAYER_KEYS.iter().rev().filter(|it| has_room && it.0 != Layer::Panels) {
            let is_on = viewer.layers.has(layer);
            let text = if is_on { RichText::new(name).strong() } else { RichText::new(name).color(FAINT) };
            if ui.add(egui::Button::new(text).frame_when_inactive(is_on)).clicked() {
                viewer.layers.set(layer, !is_on);
            }
        }
        ui.separator();
        if ui.selectable_label(viewer.rig.is_automatic, "Frame all").clicked() {
            viewer.rig.frame_all();
        }
        for mode in Mode::ALL.into_iter().rev() {
            if ui.selectable_label(viewer.rig.mode() == mode, mode.name()).clicked() {
                viewer.set_camera(&stage.scene, mode);
            }
        }
        ui.with_layout(Layout::left_to_right(Align::Center), |ui| {
            ui.spacing_mut().item_spacing.x = 12.0;
            ui.label(RichText::new("simfed").size(18.0).strong());
            if let Some(participant) = &viewer.participant {
                ui.label(format!("as {}", brief(&participant.name, 24)));
            }
            if stage.scene.left_out() > 0 {
                ui.colored_label(WARNING, format!("full: {} states left out", stage.scene.left_out()));
            }
            ui.add(egui::Label::new(RichText::new(&viewer.source.name).color(FAINT)).truncate());
        });
    });
}

pub fn help(context: &Context) {
    let area = egui::Area::new(Id::new("help")).anchor(Align2::CENTER_CENTER, [0.0; 2]).order(Order::Foreground);
    area.fade_in(false).show(context, |ui| {
        frame(8).inner_margin(20).stroke((1.0, FAINT)).show(ui, |ui| {
            ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
            egui::Grid::new("keys").spacing([18.0, 4.0]).show(ui, |ui| {
                for pair in KEYS.chunks(2) {
                    for (heading, _) in pair {
                        ui.label(RichText::new(*heading).size(16.0).strong());
                        ui.label("");
                    }
                    ui.end_row();
                    for row in 0..=pair.iter().map(|(_, keys)| keys.len()).max().unwrap_or(0) {
                        for (key, action) in pair.iter().map(|(_, keys)| keys.get(row).copied().unwrap_or_default()) {
                            ui.colored_label(WARNING, key);
                            ui.label(action);
                        }
                        ui.end_row();
                    }
                }
            });
            ui.colored_label(FAINT, "Coastlines are made with Natural Earth. There is no terrain.");
        });
    });
}
