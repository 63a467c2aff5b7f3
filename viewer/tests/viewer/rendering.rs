//! The program's screenshots, with no display: where known things appear, and in what colour.

use glam::Vec2;
use image::RgbImage;
use simfed_pdus::dis::{Appearance, PduType, PduView, patch};

use crate::models::glb;
use crate::rig::*;

const SIZE: Vec2 = Vec2::new(400.0, 300.0);
const FROM_ABOVE: &str = "--camera top-down --look-at 36.8,-121.5";

type Colour = fn([i32; 3]) -> bool;
const BLUE: Colour = |[red, green, blue]| blue > 130 && blue > red + 70 && blue > green + 30;
const RED: Colour = |[red, green, blue]| red > 130 && red > 2 * green && red > 2 * blue;
const GREEN: Colour = |[red, green, blue]| green > 130 && green > red + 60 && green > blue + 40;
const MAGENTA: Colour = |[red, green, blue]| red > 130 && blue > 130 && green < blue - 60;
const FIRE: Colour = |[red, green, blue]| red > 220 && green > 110 && blue < green;
const SEA: Colour = |[red, green, blue]| blue > green + 10 && green > red + 10;
const LAND: Colour = |[red, green, blue]| green > blue && red.abs_diff(green) < 30;

fn shoot(capture: &Capture, arguments: &str) -> RgbImage {
    let fixed = "test.pcap --size 400x300 --hide panels,labels,grid --screenshot shot.png --force";
    let output =
        program().current_dir(capture.0.path()).args(fixed.split(' ').chain(arguments.split(' '))).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    image::open(capture.0.path().join("shot.png")).unwrap().into_rgb8()
}

/// The middle and the size of the box around the pixels of a colour.
fn find(image: &RgbImage, colour: Colour) -> Option<(Vec2, Vec2)> {
    let found = image.enumerate_pixels().filter(|(.., pixel)| colour(pixel.0.map(i32::from)));
    let corners = found.map(|(x, y, _)| Vec2::new(x as f32, y as f32)).map(|at| (at, at + 1.0));
    corners.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).map(|(low, high)| (low.midpoint(high), high - low))
}

fn is(image: &RgbImage, x: u32, y: u32, colour: Colour) -> bool {
    colour(image.get_pixel(x, y).0.map(i32::from))
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn entities_appear_where_they_are_in_their_forces_colours() {
    // The jet flies east for 5 s, by dead reckoning alone.
    let capture = Capture::of(&standing(&[
        state(1, TANK, 1, pose(2000.0, -3000.0, 0.0), 0.0),
        state(2, JET, 2, pose(-1500.0, 1000.0, 0.0).heading(90.0), 300.0),
        state(3, "1.3.225.4.1.0.0", 3, pose(1000.0, 3000.0, 0.0), 0.0),
    ]));
    for (distance, slack, largest) in [(10_000.0, 5.0, 60.0), (300_000.0, 1.0, 9.9)] {
        let image = shoot(&capture, &format!("{FROM_ABOVE} --at 5s --distance {distance} --hide trails"));
        let scale = pixels_per_metre(SIZE.y, distance);
        let places = [
            (BLUE, Vec2::new(-3000.0, -2000.0)),
            (RED, Vec2::new(2500.0, 1500.0)),
            (GREEN, Vec2::new(3000.0, -1000.0)),
        ];
        // From far away the last two points overlap.
        for (colour, metres) in places.into_iter().take(if largest < 10.0 { 1 } else { 3 }) {
            let (middle, size) = find(&image, colour).unwrap();
            assert!(
                middle.distance(SIZE / 2.0 + metres * scale) < slack && size.max_element() < largest,
                "{metres}: {middle} {size}"
            );
        }
    }
    let filtered = shoot(&capture, &format!("{FROM_ABOVE} --at 5s --distance 10000 --filter domain==air"));
    assert_eq!([BLUE, RED, GREEN].map(|colour| find(&filtered, colour).is_some()), [false, true, false]);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_users_model_is_drawn_to_scale_and_to_the_decimetre() {
    // Facing east, and 30 cm north: less than an f32 can tell at the Earth's surface.
    let capture = Capture::of(&standing(&[state(1, TANK, 0, pose(0.3, 0.0, 0.0).heading(90.0), 0.0)]));
    std::fs::write(capture.0.path().join("arrow.glb"), glb(|_| ())).unwrap();
    let image = shoot(&capture, &format!("{FROM_ABOVE} --distance 26 --model 1.2=arrow.glb --model 1.1.225=arrow.glb"));
    let ((middle, size), scale) = (find(&image, MAGENTA).unwrap(), pixels_per_metre(SIZE.y, 25.0));
    assert!(
        (middle.y - (150.0 - 0.3 * scale)).abs() < 1.0 && size.distance(Vec2::new(20.0, 12.0) * scale) < 6.0,
        "{middle} {size}"
    );
    assert!(is(&image, 60, 90, MAGENTA) && !is(&image, 340, 90, MAGENTA), "its wide end is to the west");
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn the_globe_has_its_coasts_and_a_sky() {
    let capture = Capture::of(&standing(&[state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0)]));
    // The shore at Moss Landing runs north and south.
    let bay = shoot(&capture, "--camera top-down --look-at 36.8,-121.79 --distance 40000");
    assert!(is(&bay, 160, 150, SEA) && is(&bay, 240, 150, LAND));
    let africa = shoot(&capture, "--camera top-down --look-at 0,10 --distance 20000000");
    assert!(is(&africa, 175, 160, SEA) && is(&africa, 225, 150, LAND) && is(&africa, 185, 110, LAND));
    assert!(is(&africa, 10, 10, |space| space.iter().all(|&part| part < 30)));
    let level = shoot(&capture, "--select UNIT1 --camera cockpit");
    assert!(is(&level, 200, 140, |[red, _, blue]| blue > 180 && blue > red) && is(&level, 200, 170, LAND));
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn damage_and_detonations_show() {
    let sound = state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0);
    let mut burning = sound.clone();
    patch::set_appearance(&mut burning, Appearance(1 << 15).with_damage(3));
    let is_detonation = |(_, pdu): &(f64, Vec<u8>)| PduView::new(pdu).unwrap().pdu_type() == PduType::DETONATION;
    let (_, mut detonation) = synthetic(12, 60.0).into_iter().find(is_detonation).unwrap();
    let location = pose(0.0, 60.0, 0.0).position.to_ecef().to_array().map(f64::to_be_bytes);
    detonation[48..72].copy_from_slice(location.as_flattened());
    let capture = Capture::of(&vec![(0.0, sound), (10.0, detonation), (20.0, burning.clone()), (30.0, burning)]);

    let [before, hit, after] =
        ["9s", "10500ms", "25s"].map(|at| shoot(&capture, &format!("{FROM_ABOVE} --distance 200 --at {at}")));
    assert!(find(&before, FIRE).is_none() && find(&before, BLUE).is_some());
    let blast = SIZE / 2.0 + Vec2::X * 60.0 * pixels_per_metre(SIZE.y, 200.0);
    assert!(find(&hit, FIRE).unwrap().0.distance(blast) < 5.0);
    assert!(find(&after, BLUE).is_none() && find(&after, FIRE).unwrap().0.distance(SIZE / 2.0) < 5.0);
}

#[test]
#[ignore = "needs a Vulkan driver"]
fn a_screenshot_that_cannot_be_taken_says_why_and_writes_nothing() {
    let capture = Capture::of(&standing(&[state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0)]));
    std::fs::write(capture.0.path().join("notes.txt"), "no capture at all").unwrap();
    let no_drivers =
        [("VK_ICD_FILENAMES", "none"), ("VK_DRIVER_FILES", "none"), ("__EGL_VENDOR_LIBRARY_FILENAMES", "none")];
    let cases = [
        ("test.pcap", &no_drivers[..], "no graphics driver"),
        ("notes.txt", &[], "not a pcap"),
        ("test.pcap --at 2h", &[], "past the capture's end"),
        ("test.pcap --select GHOST", &[], "no entity has"),
    ];
    for (arguments, environment, message) in cases {
        let mut command = program();
        command.current_dir(capture.0.path()).envs(environment.iter().copied()).args(arguments.split(' '));
        let output = command.args(["--size", "64x64", "--screenshot", "shot.png"]).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains(message) && !said.contains("panicked"),
            "{arguments}: {said}"
        );
        assert!(!capture.0.path().join("shot.png").exists());
    }
}
