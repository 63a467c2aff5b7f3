//! The strip along the bottom, which plays a capture.

use std::time::Duration;

use kiss3d::egui::{self, Align2, Color32, FontId, Rect, Sense, Shape, Ui, pos2, vec2};
use simfed_federation::time::Time;

use super::{ACCENT, FAINT, TEXT, WARNING, clock};
use crate::recording::Player;

const KILL: Color32 = Color32::from_rgb(255, 82, 70);
const DETONATION: Color32 = Color32::from_rgb(176, 128, 70);
/// The points that one bar of marks takes.
const COLUMN: f32 = 3.0;

pub fn show(ui: &mut Ui, player: &mut Player) {
    ui.horizontal_centered(|ui| {
        ui.spacing_mut().item_spacing.x = 4.0;
        let button = |ui: &mut Ui, text: &str, width, hint: &str| {
            ui.add(egui::Button::new(text).min_size(vec2(width, 26.0))).on_hover_text(hint).clicked()
        };
        if button(ui, "⏮", 28.0, "Step back") {
            player.step(-0.1);
        }
        if button(ui, if player.is_playing() { "⏸" } else { "▶" }, 36.0, "Play or pause") {
            player.toggle();
        }
        if button(ui, "⏭", 28.0, "Step on") {
            player.step(0.1);
        }
        ui.add_space(8.0);
        if button(ui, "−", 26.0, "Slower") {
            player.scale_speed(0.5);
        }
        text(ui, 46.0, format!("{}×", player.speed()));
        if button(ui, "+", 26.0, "Faster") {
            player.scale_speed(2.0);
        }
        text(ui, 150.0, format!("{} / {}", clock(player.position()), clock(player.recording.length)));
        bar(ui, player);
    });
}

/// In a fixed width, so that nothing shifts as the digits change.
fn text(ui: &mut Ui, width: f32, text: String) {
    let (place, _) = ui.allocate_exact_size(vec2(width, 26.0), Sense::hover());
    ui.painter().text(place.center(), Align2::CENTER_CENTER, text, FontId::proportional(13.0), TEXT);
}

fn bar(ui: &mut Ui, player: &mut Player) {
    let (place, response) = ui.allocate_exact_size(ui.available_size().max(vec2(20.0, 20.0)), Sense::click_and_drag());
    let (place, length) = (place.shrink2(vec2(6.0, 0.0)), player.recording.length.as_secs_f64().max(1e-3));
    let seconds_at = |x: f32| f64::from(((x - place.left()) / place.width()).clamp(0.0, 1.0)) * length;
    if let Some(pointer) = response.interact_pointer_pos() {
        player.go_to(seconds_at(pointer.x));
    }
    let x_of = |time: Time| place.left() + place.width() * (time.seconds_since(Time::ZERO) / length) as f32;

    let mut columns = vec![[0.0_f32; 3]; (place.width() / COLUMN) as usize + 1];
    for mark in player.recording.marks.iter() {
        let column = (((x_of(mark.time) - place.left()) / COLUMN) as usize).min(columns.len() - 1);
        let counts = [mark.shots, mark.detonations, mark.kills];
        columns[column].iter_mut().zip(counts).for_each(|(sum, count)| *sum += count as f32);
    }
    let most = columns.iter().map(|[shots, detonations, _]| shots.max(*detonations)).fold(1.0, f32::max);
    let (painter, rail) = (ui.painter(), place.bottom() - 6.0);
    for (column, &[shots, detonations, kills]) in columns.iter().enumerate() {
        let x = place.left() + column as f32 * COLUMN;
        for (count, colour) in [(shots, FAINT.gamma_multiply(0.6)), (detonations, DETONATION)] {
            let top = rail - 4.0 - 16.0 * (count / most).sqrt();
            painter.extend(
                (count > 0.0)
                    .then(|| Shape::rect_filled(Rect::from_x_y_ranges(x..=x + 2.0, top..=rail - 4.0), 0, colour)),
            );
        }
        painter.extend((kills > 0.0).then(|| Shape::circle_filled(pos2(x + 1.0, place.top() + 2.0), 2.0, KILL)));
    }
    let now = x_of(player.now());
    painter.hline(place.x_range(), rail, (4.0, Color32::from_rgb(44, 53, 67)));
    painter.hline(place.left()..=now, rail, (4.0, ACCENT));
    painter.vline(now, place.top()..=rail, (1.0, TEXT));
    painter.circle_filled(pos2(now, rail), 5.5, TEXT);
    if let Some(pointer) = response.hover_pos() {
        response.on_hover_ui_at_pointer(|ui| {
            ui.label(clock(Duration::from_secs_f64(seconds_at(pointer.x))));
            for (colour, name) in [(FAINT, "shots"), (WARNING, "detonations"), (KILL, "kills")] {
                ui.colored_label(colour, name);
            }
        });
    }
}
