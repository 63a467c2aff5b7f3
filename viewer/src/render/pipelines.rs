//! The five pipelines, and what they bind.

use kiss3d::context::Context;
use wgpu::{BindGroupLayout, BindingResource, BindingType, CompareFunction, RenderPipeline, TextureViewDimension};

use crate::picture::{Line, Placement, Sprite};
use crate::shapes::Vertex;

const SHADER: &str = concat!(include_str!("frame.wgsl"), include_str!("earth.wgsl"), include_str!("objects.wgsl"));

#[derive(Debug)]
pub struct Pipelines {
    pub earth: RenderPipeline,
    pub shadows: RenderPipeline,
    pub models: RenderPipeline,
    pub lines: RenderPipeline,
    pub sprites: RenderPipeline,
    frame_layout: BindGroupLayout,
    texture_layout: BindGroupLayout,
}

impl Pipelines {
    pub fn new(samples: u32) -> Self {
        let gpu = Context::get();
        let image = |view_dimension| {
            let sample_type = wgpu::TextureSampleType::Float { filterable: true };
            BindingType::Texture { sample_type, view_dimension, multisampled: false }
        };
        let sampler = BindingType::Sampler(wgpu::SamplerBindingType::Filtering);
        let uniform = BindingType::Buffer { ty: Default::default(), has_dynamic_offset: false, min_binding_size: None };
        let frame_layout = layout(&[image(TextureViewDimension::D2Array), sampler, uniform]);
        let texture_layout = layout(&[image(TextureViewDimension::D2), sampler]);
        let module = gpu.create_shader_module(None, SHADER);

        // Meshes are lists of triangles with a second buffer; the rest are strips.
        let pipeline = |[vertex, fragment]: [&str; 2], buffers: &[_], compare, writes_depth| {
            let groups = [Some(&frame_layout), Some(&texture_layout)];
            let (groups, topology) = match buffers.len() {
                2 => (&groups[..], wgpu::PrimitiveTopology::TriangleList),
                _ => (&groups[..1], wgpu::PrimitiveTopology::TriangleStrip),
            };
            let layout = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: groups, immediate_size: 0 };
            let blend =
                (fragment != "earth" && fragment != "model").then_some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING);
            gpu.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: Some(fragment),
                layout: Some(&gpu.create_pipeline_layout(&layout)),
                vertex: wgpu::VertexState {
                    module: &module,
                    entry_point: Some(vertex),
                    buffers,
                    compilation_options: Default::default(),
                },
                fragment: Some(wgpu::FragmentState {
                    module: &module,
                    entry_point: Some(fragment),
                    targets: &[Some(wgpu::ColorTargetState { blend, ..Context::render_format().into() })],
                    compilation_options: Default::default(),
                }),
                primitive: wgpu::PrimitiveState { topology, ..Default::default() },
                depth_stencil: Some(wgpu::DepthStencilState {
                    format: Context::depth_format(),
                    depth_write_enabled: Some(writes_depth),
                    depth_compare: Some(compare),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: wgpu::MultisampleState { count: samples, ..Default::default() },
                multiview_mask: None,
                cache: None,
            })
        };
        let placement =
            wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x3, 3 => Float32x3, 4 => Float32x4];
        let vertex = wgpu::vertex_attr_array![5 => Float32x3, 6 => Float32x3, 7 => Float32x4, 8 => Float32x2];
        let line =
            wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x4, 3 => Float32x4, 4 => Float32];
        let sprite = wgpu::vertex_attr_array![0 => Float32x3, 1 => Float32, 2 => Unorm8x4, 3 => Uint32];
        let per_vertex =
            wgpu::VertexBufferLayout { step_mode: wgpu::VertexStepMode::Vertex, ..instances::<Vertex>(&vertex) };
        let meshes = [Some(instances::<Placement>(&placement)), Some(per_vertex)];
        Self {
            earth: pipeline(["whole_window", "earth"], &[], CompareFunction::Always, true),
            shadows: pipeline(["place_model", "shadow"], &meshes, CompareFunction::Greater, true),
            models: pipeline(["place_model", "model"], &meshes, CompareFunction::Greater, true),
            lines: pipeline(["place_line", "line"], &[Some(instances::<Line>(&line))], CompareFunction::Greater, false),
            sprites: pipeline(
                ["place_sprite", "sprite"],
                &[Some(instances::<Sprite>(&sprite))],
                CompareFunction::Greater,
                false,
            ),
            frame_layout,
            texture_layout,
        }
    }

    pub fn frame_group(&self, uniforms: &wgpu::Buffer, masks: &wgpu::Texture) -> wgpu::BindGroup {
        group(&self.frame_layout, masks, wgpu::AddressMode::ClampToEdge, Some(uniforms))
    }

    pub fn texture_group(&self, texture: &wgpu::Texture) -> wgpu::BindGroup {
        group(&self.texture_layout, texture, wgpu::AddressMode::Repeat, None)
    }
}

fn instances<T>(attributes: &[wgpu::VertexAttribute]) -> wgpu::VertexBufferLayout<'_> {
    wgpu::VertexBufferLayout {
        array_stride: size_of::<T>() as u64,
        step_mode: wgpu::VertexStepMode::Instance,
        attributes,
    }
}

fn layout(types: &[BindingType]) -> BindGroupLayout {
    let visibility = wgpu::ShaderStages::VERTEX_FRAGMENT;
    let entries =
        (0..).zip(types).map(|(binding, &ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None });
    let entries: Vec<_> = entries.collect();
    Context::get().create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
}

fn group(
    layout: &BindGroupLayout,
    texture: &wgpu::Texture,
    edge: wgpu::AddressMode,
    uniforms: Option<&wgpu::Buffer>,
) -> wgpu::BindGroup {
    let (gpu, view) = (Context::get(), texture.create_view(&Default::default()));
    let sampler = gpu.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u: edge,
        address_mode_v: edge,
        mag_filter: wgpu::FilterMode::Linear,
        min_filter: wgpu::FilterMode::Linear,
        ..Default::default()
    });
    let resources = [BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)];
    let resources = resources.into_iter().chain(uniforms.map(wgpu::Buffer::as_entire_binding));
    let entries: Vec<_> =
        (0..).zip(resources).map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    gpu.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}
