//! The panel with the search, the filter and the entities.

use kiss3d::egui::{self, Align2, Color32, FontId, Key, Sense, TextEdit, Ui, vec2};
use simfed_federation::filter::Filter;

use super::{ACCENT, FAINT, TEXT, WARNING, brief, colour_of};
use crate::listing::Listing;
use crate::scene::{Scene, Side};
use crate::viewer::Viewer;

const ROW_HEIGHT: f32 = 21.0;

#[derive(Debug, Default)]
pub struct List {
    listing: Listing,
    search: String,
    filter: String,
    /// What is wrong with the filter's text.
    mistake: Option<String>,
}

impl List {
    pub fn new(viewer: &Viewer) -> Self {
        Self { filter: viewer.filter.as_ref().map(Filter::to_string).unwrap_or_default(), ..Self::default() }
    }

    pub fn show(&mut self, ui: &mut Ui, viewer: &mut Viewer, scene: &mut Scene) {
        let mut field = |text, hint: &str| {
            ui.add(
                TextEdit::singleline(text)
                    .hint_text(hint.to_owned())
                    .desired_width(f32::INFINITY)
                    .margin(vec2(6.0, 4.0)),
            )
        };
        let (search, filter) =
            (field(&mut self.search, "Search"), field(&mut self.filter, "Filter, such as domain == air"));
        // A panel that has just appeared cannot take the keyboard until its second frame.
        viewer.wants_search &= !search.has_focus() && !search.lost_focus();
        if viewer.wants_search {
            search.request_focus();
        }
        if filter.changed() {
            let parsed = (!self.filter.trim().is_empty()).then(|| self.filter.parse::<Filter>()).transpose();
            let checked = parsed.and_then(|it| it.iter().try_for_each(|it| it.check(scene.schema())).map(|()| it));
            self.mistake = checked.as_ref().err().map(ToString::to_string);
            if let Ok(filter) = checked {
                scene.set_filter(filter.clone());
                viewer.filter = filter;
            }
        }
        if let Some(mistake) = &self.mistake {
            ui.label(egui::RichText::new(brief(mistake, 240)).color(WARNING).size(11.0));
        }
        self.listing.refresh(scene, &self.search);
        if search.lost_focus() && ui.input(|input| input.key_pressed(Key::Enter)) {
            viewer.select(scene, self.listing.rows.first().copied());
        }
        self.show_counts(ui);
        ui.separator();
        ui.spacing_mut().item_spacing.y = 0.0;
        egui::ScrollArea::vertical().auto_shrink(false).show_rows(
            ui,
            ROW_HEIGHT,
            self.listing.rows.len(),
            |ui, rows| {
                rows.for_each(|row| self.show_row(ui, viewer, scene, row));
            },
        );
    }

    fn show_counts(&self, ui: &mut Ui) {
        ui.add_space(2.0);
        ui.horizontal_wrapped(|ui| {
            let total: usize = self.listing.counts.iter().sum();
            ui.label(format!("{total} {}", if total == 1 { "entity" } else { "entities" }));
            for (side, count) in Side::ALL.into_iter().zip(self.listing.counts).filter(|(_, count)| *count > 0) {
                ui.colored_label(colour_of(side), count.to_string()).on_hover_text(side.name());
            }
        });
    }

    fn show_row(&mut self, ui: &mut Ui, viewer: &mut Viewer, scene: &Scene, row: usize) {
        let (place, response) = ui.allocate_exact_size(vec2(ui.available_width(), ROW_HEIGHT), Sense::click());
        let id = self.listing.rows[row];
        let Some(index) = scene.index_of(id) else { return };
        let (entity, track, painter) = (&scene.entities()[index], &scene.tracks()[index], ui.painter());
        let is_selected = viewer.selected == Some(id);
        if is_selected || response.hovered() {
            painter.rect_filled(place, 3, if is_selected { ACCENT } else { Color32::from_rgb(36, 44, 57) });
        }
        let (colour, start) = (colour_of(track.side), place.left_center());
        painter.circle(
            start + vec2(8.0, 0.0),
            3.2,
            if track.is_destroyed { Color32::TRANSPARENT } else { colour },
            (1.0, colour),
        );
        let ink = if track.is_destroyed && !is_selected { FAINT } else { TEXT };
        let label = brief(&entity.label(), 22);
        let label = painter.text(start + vec2(18.0, 0.0), Align2::LEFT_CENTER, label, FontId::proportional(12.5), ink);
        let kind = brief(self.listing.kind(entity), ((place.right() - label.right() - 22.0) / 6.2) as usize);
        let ink = if is_selected { TEXT } else { FAINT };
        painter.text(
            place.right_center() - vec2(6.0, 0.0),
            Align2::RIGHT_CENTER,
            kind,
            FontId::proportional(11.0),
            ink,
        );
        if response.clicked() {
            viewer.select(scene, Some(id));
        }
        if let Some(subject) = response.double_clicked().then(|| viewer.subject(scene)).flatten() {
            viewer.rig.approach(subject);
        }
    }
}
