//! Drawing a [`Picture`] in kiss3d's frame.
//!
//! The scene spans a few centimetres to the Moon, which kiss3d's scene graph cannot hold in one depth buffer. So this is
//! a custom renderer with reversed depth and no far plane, and the Earth is traced for each pixel and needs no mesh.

mod pipelines;
mod uniforms;

use bytemuck::Pod;
use foldhash::HashMap;
use kiss3d::camera::Camera3d;
use kiss3d::context::Context;
use kiss3d::renderer::Renderer3d;
use kiss3d::resource::RenderContext;
use simfed_federation::geodesy::Geodetic;
use wgpu::util::DeviceExt;

use crate::land::{self, Layer};
use crate::models::ModelId;
use crate::picture::Placement;
use crate::shapes::Mesh;
use crate::viewer::Viewer;
use pipelines::Pipelines;
use uniforms::{Anchor, Uniforms};

type PartId = (ModelId, usize);

/// A vertex buffer that is filled anew for each frame.
#[derive(Debug, Default)]
struct Stream {
    buffer: Option<wgpu::Buffer>,
    count: u32,
}

impl Stream {
    fn fill<T: Pod>(&mut self, items: &[T]) {
        let (gpu, bytes): (_, &[u8]) = (Context::get(), bytemuck::cast_slice(items));
        let usage = wgpu::BufferUsages::VERTEX | wgpu::BufferUsages::COPY_DST;
        let old = self.buffer.take().filter(|buffer| buffer.size() >= bytes.len() as u64);
        let buffer = old.unwrap_or_else(|| gpu.create_buffer_simple(None, bytes.len().max(4096) as u64 * 2, usage));
        gpu.write_buffer(&buffer, 0, bytes);
        (self.buffer, self.count) = (Some(buffer), items.len() as u32);
    }

    /// Says whether there is anything to draw.
    fn bind(&self, pass: &mut wgpu::RenderPass<'_>, pipeline: &wgpu::RenderPipeline) -> bool {
        let Some(buffer) = self.buffer.as_ref().filter(|_| self.count > 0) else { return false };
        pass.set_pipeline(pipeline);
        pass.set_vertex_buffer(0, buffer.slice(..));
        true
    }
}

/// The placements of a frame, in runs of one part each.
#[derive(Debug, Default)]
struct Batches {
    placements: Stream,
    runs: Vec<(PartId, u32)>,
}

impl Batches {
    fn fill(&mut self, parts: &[(PartId, Placement)]) {
        self.placements.fill(&parts.iter().map(|(_, placement)| *placement).collect::<Vec<_>>());
        self.runs = parts.chunk_by(|a, b| a.0 == b.0).map(|run| (run[0].0, run.len() as u32)).collect();
    }
}

#[derive(Debug)]
struct LoadedMesh {
    vertices: wgpu::Buffer,
    count: u32,
    texture: wgpu::BindGroup,
}

#[derive(Debug)]
pub struct Renderer {
    pipelines: Pipelines,
    uniforms: wgpu::Buffer,
    masks: wgpu::Texture,
    frame_group: wgpu::BindGroup,
    layers: [Layer; 3],
    anchor: Anchor,
    meshes: HashMap<PartId, LoadedMesh>,
    parts: Batches,
    shadows: Batches,
    lines: Stream,
    sprites: Stream,
}

impl Renderer {
    /// For a window that is open.
    pub fn new(samples: u32) -> Self {
        let (gpu, pipelines) = (Context::get(), Pipelines::new(samples));
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let uniforms = gpu.create_buffer_simple(None, size_of::<Uniforms>() as u64, usage);
        let masks =
            gpu.create_texture(&texture([land::SIZE as u32, land::SIZE as u32, 3], wgpu::TextureFormat::R8Unorm));
        let frame_group = pipelines.frame_group(&uniforms, &masks);
        let (layers, anchor, meshes, parts, shadows, lines, sprites) = Default::default();
        Self { pipelines, uniforms, masks, frame_group, layers, anchor, meshes, parts, shadows, lines, sprites }
    }

    /// Sends the viewer's frame to the GPU. One that `waits` has the coastlines in full detail at once.
    pub fn prepare(&mut self, viewer: &Viewer, waits: bool) {
        let (gpu, picture) = (Context::get(), &viewer.picture);
        let wanted = Layer::patches(Geodetic::from_ecef(viewer.rig.target), viewer.view.range);
        for (z, (layer, wanted)) in (0..).zip(self.layers.iter_mut().zip(wanted)) {
            let Some(mask) = layer.update(wanted, waits || layer.patch.is_none()) else { continue };
            let place =
                wgpu::TexelCopyTextureInfo { origin: wgpu::Origin3d { x: 0, y: 0, z }, ..self.masks.as_image_copy() };
            let rows = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(land::SIZE as u32), ..Default::default() };
            gpu.write_texture(place, &mask, rows, wgpu::Extent3d { depth_or_array_layers: 1, ..self.masks.size() });
        }
        let patches = [0, 1, 2].map(|index| self.layers[index].patch.unwrap_or(wanted[index]));
        gpu.write_buffer(&self.uniforms, 0, bytemuck::bytes_of(&Uniforms::new(viewer, &mut self.anchor, patches)));

        self.parts.fill(&picture.parts);
        self.shadows.fill(&picture.shadows);
        self.lines.fill(&picture.lines);
        self.sprites.fill(&picture.sprites);
        for &((model, part), _) in &self.parts.runs {
            let mesh = &viewer.library.model(model).parts[part].mesh;
            self.meshes.entry((model, part)).or_insert_with(|| load(mesh, &self.pipelines));
        }
    }

    fn draw_batches(&self, pass: &mut wgpu::RenderPass<'_>, batches: &Batches, pipeline: &wgpu::RenderPipeline) {
        batches.placements.bind(pass, pipeline);
        let mut first = 0;
        for (part, count) in &batches.runs {
            let mesh = &self.meshes[part];
            pass.set_bind_group(1, &mesh.texture, &[]);
            pass.set_vertex_buffer(1, mesh.vertices.slice(..));
            pass.draw(0..mesh.count, first..first + count);
            first += count;
        }
    }
}

impl Renderer3d for Renderer {
    fn render(&mut self, _: usize, _: &mut dyn Camera3d, pass: &mut wgpu::RenderPass<'_>, _: &RenderContext) {
        pass.set_bind_group(0, &self.frame_group, &[]);
        pass.set_pipeline(&self.pipelines.earth);
        pass.draw(0..3, 0..1);
        self.draw_batches(pass, &self.shadows, &self.pipelines.shadows);
        self.draw_batches(pass, &self.parts, &self.pipelines.models);
        for (stream, pipeline) in [(&self.lines, &self.pipelines.lines), (&self.sprites, &self.pipelines.sprites)] {
            if stream.bind(pass, pipeline) {
                pass.draw(0..4, 0..stream.count);
            }
        }
    }
}

fn texture([width, height, layers]: [u32; 3], format: wgpu::TextureFormat) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
    }
}

fn load(mesh: &Mesh, pipelines: &Pipelines) -> LoadedMesh {
    let gpu = Context::get();
    let white = image::RgbaImage::from_pixel(1, 1, [255; 4].into());
    let image = mesh.texture.as_deref().unwrap_or(&white);
    let descriptor = texture([image.width(), image.height(), 1], wgpu::TextureFormat::Rgba8UnormSrgb);
    let texture = gpu.device.create_texture_with_data(&gpu.queue, &descriptor, Default::default(), image);
    LoadedMesh {
        vertices: gpu.create_buffer_init(None, bytemuck::cast_slice(&mesh.vertices), wgpu::BufferUsages::VERTEX),
        count: mesh.vertices.len() as u32,
        texture: pipelines.texture_group(&texture),
    }
}
