//! The time that a seek takes, and the viewer's own CPU time in a frame. It needs no GPU.
//!
//! `cargo bench -p simfed-view -- [MINUTES [ENTITIES]]`: the length of the capture of 5,000 entities that is sought in,
//! and the entities in a frame. The defaults are 60 and 50000, which take about 2 GB of temporary files.

use std::time::{Duration, Instant};

use glam::Vec2;
use kiss3d::egui;
use simfed_captures::Datagram;
use simfed_captures::synthetic::{Exercise, Scenario};
use simfed_federation::time::Time;
use simfed_view::camera::Mode;
use simfed_view::recording::{Indexer, Recording, Traffic};
use simfed_view::scene::Scene;
use simfed_view::source::{Source, Status};
use simfed_view::ui::Panels;
use simfed_view::viewer::{Opening, Viewer};

const FRAMES: usize = 300;
const WINDOW: Vec2 = Vec2::new(1920.0, 1080.0);

fn main() -> anyhow::Result<()> {
    let mut numbers = std::env::args().skip(1).filter_map(|argument| argument.parse::<u32>().ok());
    let (minutes, entities) = (numbers.next().unwrap_or(60), numbers.next().unwrap_or(50_000));
    println!("| Case | Median | 99th percentile | Longest |\n|---|---|---|---|");
    seek(minutes)?;
    frames(entities)
}

fn record(entities: u32, length: Duration) -> anyhow::Result<(Recording, u64)> {
    let mut exercise = Exercise::new(Scenario { entities, ..Scenario::default() })?;
    let (mut traffic, mut indexer, mut frame) = (Traffic::new(None, None), Indexer::new()?, 0);
    let (source, destination) = ("192.0.2.1:3000".parse()?, "239.1.2.3:3000".parse()?);
    while let Some((time, payload)) = exercise.poll(Time::ZERO + length) {
        frame += 1;
        traffic.take(&Datagram { frame, time, source, destination, payload }, &mut indexer);
    }
    Ok((indexer.finish(length)?, frame))
}

fn report(case: &str, mut times: Vec<Duration>) {
    times.sort();
    let at = |share: f64| format!("{:.2} ms", times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3);
    println!("| {case} | {} | {} | {} |", at(0.5), at(0.99), at(1.0));
}

fn seek(minutes: u32) -> anyhow::Result<()> {
    let (length, started) = (Duration::from_secs(60) * minutes, Instant::now());
    let (mut recording, pdus) = record(5000, length)?;
    let (indexing, megabytes) = (started.elapsed().as_secs_f64(), recording.disk_used() / 1_000_000);
    let (mut scene, mut random) = (Scene::default(), fastrand::Rng::with_seed(1));
    let times = (0..if cfg!(debug_assertions) { 5 } else { 200 }).map(|_| {
        let started = Instant::now();
        recording.seek(&mut scene, Time::ZERO + length.mul_f64(random.f64())).map(|()| started.elapsed())
    });
    let case = format!(
        "Seek in {minutes} min of 5,000 entities ({pdus} PDUs, made and indexed in {indexing:.0} s, {megabytes} MB)"
    );
    report(&case, times.collect::<Result<_, _>>()?);
    Ok(())
}

/// A frame applies a sixtieth of a second of the capture, composes the picture, and lays out and tessellates the panels.
fn frames(entities: u32) -> anyhow::Result<()> {
    let source = Source::empty("bench".into());
    let shared = source.shared.clone();
    let stage = &mut *shared.lock();
    (stage.recording, stage.status) = (Some(record(entities, Duration::from_secs(40))?.0), Status::Ready);
    let opening = Opening { at: Some(Duration::from_secs(20)), ..Opening::default() };
    let mut viewer = Viewer::new(source, Default::default(), opening, None);
    let context = egui::Context::default();
    let mut panels = Panels::new(&context, &viewer);
    for (case, mode) in [("all in view", Mode::Orbit), ("following a tank", Mode::Follow)] {
        if mode == Mode::Follow {
            viewer.select(&stage.scene, stage.scene.entities().first().map(|tank| tank.id));
            viewer.set_camera(&stage.scene, mode);
        }
        let (mut times, mut whole) = (Vec::new(), Vec::new());
        for _ in 0..if cfg!(debug_assertions) { 20 } else { FRAMES } {
            let started = Instant::now();
            viewer.advance(stage, Panels::viewport(&viewer, WINDOW), 1.0 / 60.0, &[])?;
            times.push(started.elapsed());
            let screen_rect = Some(egui::Rect::from_min_max(egui::Pos2::ZERO, egui::pos2(WINDOW.x, WINDOW.y)));
            context.begin_pass(egui::RawInput { screen_rect, ..Default::default() });
            panels.show(&context, &mut viewer, stage);
            let mut output = context.end_pass();
            output.textures_delta.clear();
            std::hint::black_box(context.tessellate(std::mem::take(&mut output.shapes), 1.0));
            whole.push(started.elapsed());
            viewer.player.iter_mut().filter(|player| !player.is_playing()).for_each(|player| player.toggle());
        }
        // The first frames seek, and draw the fonts.
        report(
            &format!(
                "Frame of {entities} entities, {case} ({} seen): updates, camera and picture",
                viewer.picture.seen.len()
            ),
            times.split_off(3),
        );
        report("The same with the labels and the panels", whole.split_off(3));
    }
    Ok(())
}
