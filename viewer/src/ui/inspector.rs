//! The panel with all that is known of the selected object.

use kiss3d::egui::{self, Align, Layout, RichText, Ui, vec2};

use super::{FAINT, brief, colour_of};
use crate::facts;
use crate::scene::Scene;
use crate::viewer::Viewer;

const NAME_WIDTH: f32 = 134.0;

pub fn show(ui: &mut Ui, viewer: &mut Viewer, scene: &Scene, index: usize) {
    let entity = &scene.entities()[index];
    ui.label(RichText::new(brief(&entity.label(), 40)).size(20.0).color(colour_of(scene.tracks()[index].side)));
    ui.label(facts::kind(entity));
    ui.separator();
    egui::ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        ui.spacing_mut().item_spacing.y = 2.0;
        for (heading, rows) in facts::sections(scene, index, viewer.now).iter().filter(|(_, rows)| !rows.is_empty()) {
            heading_row(ui, heading);
            rows.iter().for_each(|(name, value)| row(ui, name, value));
        }
        let relatives = facts::relatives(scene, index);
        if !relatives.is_empty() {
            heading_row(ui, "Tree");
        }
        for (relation, relative) in relatives {
            ui.horizontal(|ui| {
                ui.colored_label(FAINT, relation);
                if ui.link(brief(&relative.label(), 32)).clicked() {
                    viewer.select(scene, Some(relative.id));
                }
            });
        }
    });
}

fn heading_row(ui: &mut Ui, heading: &str) {
    ui.add_space(6.0);
    ui.label(RichText::new(heading).size(13.0).strong());
}

fn row(ui: &mut Ui, name: &str, value: &str) {
    ui.with_layout(Layout::left_to_right(Align::Min), |ui| {
        ui.allocate_ui_with_layout(vec2(NAME_WIDTH, 14.0), Layout::left_to_right(Align::Min), |ui| {
            ui.set_min_width(NAME_WIDTH);
            ui.add(egui::Label::new(RichText::new(brief(name, 80)).color(FAINT).size(12.0)).truncate());
        });
        ui.add(egui::Label::new(RichText::new(brief(value, 2000)).size(12.0)).wrap());
    });
}
