//! The frame loop, in a window or with no display.

use std::time::{Duration, Instant};

use anyhow::{anyhow, bail, ensure};
use glam::Vec2;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use indicatif::{ProgressBar, ProgressStyle};
use kiss3d::event::{self, Action, MouseButton, WindowEvent};
use kiss3d::pollster::block_on;
use kiss3d::post_processing::Tonemap;
use kiss3d::renderer::Renderer3d;
use kiss3d::window::{CanvasSetup, Window};

use crate::guard::without_panics;
use crate::render::Renderer;
use crate::source::Status;
use crate::ui::Panels;
use crate::viewer::{Button, Input, Key, Viewer};

/// For displays that do not set the pace, and windows that are hidden.
const SHORTEST_FRAME: Duration = Duration::from_millis(8);
/// How long a screenshot waits for a gateway's objects, or for models.
const PATIENCE: Duration = Duration::from_secs(30);
const NO_DRIVER: &str =
    "no graphics driver works; install your GPU's Vulkan driver, or mesa-vulkan-drivers to draw in software";

/// The renderer comes first, so that it is dropped before the window's GPU.
struct Screen {
    renderer: Renderer,
    panels: Panels,
    window: Window,
    pointer: Vec2,
}

impl Screen {
    fn new(open: impl Future<Output = Window>, viewer: &Viewer) -> anyhow::Result<Self> {
        let opened = without_panics(|| {
            let mut window = block_on(open);
            window.set_tonemap(Tonemap::None);
            // kiss3d panics at the end if a window has never drawn.
            block_on(window.render(None, None, None, None, None, None));
            let panels = Panels::new(window.egui_context(), viewer);
            Self { renderer: Renderer::new(window.samples()), panels, window, pointer: Vec2::ZERO }
        });
        opened.map_err(|cause| match cause {
            _ if cause.contains("event loop") || cause.contains("create window") => {
                let cause = cause.rsplit('"').nth(1).filter(|quoted| !quoted.ends_with(".rs")).unwrap_or("no display answers");
                anyhow!("cannot open a window; check DISPLAY or WAYLAND_DISPLAY, or use --screenshot, which needs neither ({cause})")
            }
            _ if cause.contains("adapter") => anyhow!(NO_DRIVER),
            _ => anyhow!("cannot start the graphics: {cause}"),
        })
    }

    /// Moves the viewer on and lays the panels out. It gives the window's title.
    fn compose(&mut self, viewer: &mut Viewer, seconds: f64, inputs: &[Input]) -> anyhow::Result<String> {
        let size =
            Vec2::new(self.window.width() as f32, self.window.height() as f32) / self.window.scale_factor() as f32;
        let shared = viewer.source.shared.clone();
        let stage = &mut *shared.lock();
        viewer.advance(stage, Panels::viewport(viewer, size), seconds, inputs)?;
        self.window.draw_ui(|context| self.panels.show(context, viewer, stage));
        Ok(viewer.title(&stage.scene))
    }

    /// Says whether the window is still open.
    fn draw(&mut self, with_scene: bool) -> bool {
        let renderer = with_scene.then_some(&mut self.renderer as &mut dyn Renderer3d);
        block_on(self.window.render(None, None, None, None, renderer, None))
    }

    /// Read from the window and not from egui, which would put every click of a slow frame at the pointer's last place.
    fn inputs(&mut self, viewer: &Viewer) -> Vec<Input> {
        let (context, scale) = (self.window.egui_context(), self.window.scale_factor() as f32);
        let mut is_typing = context.egui_wants_keyboard_input() || viewer.wants_search;
        let mut inputs = Vec::new();
        for mut event in self.window.events().iter() {
            let input = match event.value {
                WindowEvent::CursorPos(x, y, _) => {
                    self.pointer = Vec2::new(x as f32, y as f32) / scale;
                    Some(Input::Moved { to: self.pointer, is_covered: Panels::cover(context, self.pointer) })
                }
                WindowEvent::MouseButton(MouseButton::Button1, Action::Press, _) => Some(Input::Pressed(Button::Left)),
                WindowEvent::MouseButton(_, Action::Press, _) => Some(Input::Pressed(Button::Other)),
                WindowEvent::MouseButton(..) => Some(Input::Released),
                WindowEvent::Scroll(_, y, _) => Some(Input::Scrolled((y as f32 / 10.0).clamp(-3.0, 3.0))),
                WindowEvent::Char(letter) if !is_typing => Some(Input::Key(Key::Text(letter))),
                WindowEvent::Key(key, Action::Press, _) if !is_typing => named_key(key).map(Input::Key),
                _ => None,
            };
            event.inhibited = matches!(input, Some(Input::Key(_)));
            is_typing |= input == Some(Input::Key(Key::Text('/')));
            inputs.extend(input);
        }
        inputs
    }
}

fn named_key(key: event::Key) -> Option<Key> {
    Some(match key {
        event::Key::Return => Key::Enter,
        event::Key::Escape => Key::Escape,
        event::Key::Left => Key::Left,
        event::Key::Right => Key::Right,
        event::Key::Home => Key::Home,
        event::Key::End => Key::End,
        event::Key::PageUp => Key::PageUp,
        event::Key::PageDown => Key::PageDown,
        event::Key::F1 => Key::Text('?'),
        _ => return None,
    })
}

/// Shows the viewer until its window is closed.
pub fn run(mut viewer: Viewer, [width, height]: [u32; 2]) -> anyhow::Result<()> {
    let mut screen =
        Screen::new(Window::new_with_setup("simfed-view", width, height, CanvasSetup::default()), &viewer)?;
    let (mut last, mut title) = (Instant::now(), String::new());
    while !viewer.is_closed {
        let (inputs, seconds) = (screen.inputs(&viewer), std::mem::replace(&mut last, Instant::now()).elapsed());
        let new_title = screen.compose(&mut viewer, seconds.as_secs_f64(), &inputs)?;
        if new_title != title {
            screen.window.set_title(&new_title);
            title = new_title;
        }
        screen.renderer.prepare(&viewer, false);
        viewer.is_closed |= !screen.draw(true);
        std::thread::sleep(SHORTEST_FRAME.saturating_sub(last.elapsed()));
    }
    Ok(())
}

/// One frame as a PNG, once the source is ready and `wait` has passed. A capture with no time given shows its middle.
pub fn screenshot(mut viewer: Viewer, [width, height]: [u32; 2], wait: Duration) -> anyhow::Result<Vec<u8>> {
    let started = Instant::now();
    let mut screen = Screen::new(Window::new_headless_with_setup(width, height, CanvasSetup::default()), &viewer)?;
    wait_for_source(&mut viewer)?;
    std::thread::sleep(wait.saturating_sub(started.elapsed()));

    // Panels take frames to find their sizes, and the ground its height. A long step finishes every easing.
    let waiting = Instant::now();
    for frame in 0.. {
        screen.compose(&mut viewer, 100.0, &[])?;
        if frame >= 2 && (!viewer.library.is_waiting() || waiting.elapsed() > PATIENCE) {
            break;
        }
        screen.draw(false);
        std::thread::sleep(SHORTEST_FRAME * frame.min(12));
    }
    if let Some(name) = viewer.opening.take().and_then(|opening| opening.select) {
        bail!("no entity has the marking, DIS id or name {name:?} at that time");
    }
    viewer.notices.iter().for_each(|(notice, _)| eprintln!("warning: {}", notice.escape_debug()));
    screen.renderer.prepare(&viewer, true);
    screen.draw(true);
    let mut png = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Best, FilterType::Adaptive);
    screen.window.snap_image().write_with_encoder(encoder)?;
    Ok(png)
}

fn wait_for_source(viewer: &mut Viewer) -> anyhow::Result<()> {
    let style = ProgressStyle::with_template("indexing {wide_bar} {percent}%")?;
    let (progress, started) = (ProgressBar::new(1000).with_style(style), Instant::now());
    loop {
        let status = viewer.source.shared.lock().status.clone();
        match status {
            Status::Ready => break,
            Status::Failed(cause) | Status::Retrying(cause) => bail!("{cause}"),
            Status::Indexing(share) => progress.set_position((share * 1000.0) as u64),
            Status::Starting => ensure!(started.elapsed() < PATIENCE, "the {} sends nothing", viewer.source.name),
        }
        std::thread::sleep(SHORTEST_FRAME * 4);
    }
    progress.finish_and_clear();
    let length = viewer.source.shared.lock().recording.as_ref().map(|recording| recording.length);
    if let Some((length, opening)) = length.zip(viewer.opening.as_mut()) {
        let at = *opening.at.get_or_insert(length / 2);
        ensure!(
            at <= length + Duration::from_secs(1),
            "--at is past the capture's end, at {:.1} s",
            length.as_secs_f64()
        );
    }
    Ok(())
}
