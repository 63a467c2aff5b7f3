//! glTF 2.0 to a [`Model`]: triangles, base colours and their textures. A file may come from the network, so all is bounded.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use glam::{Mat3, Mat4, Vec3, Vec4};
use gltf::buffer::{Data, Source};
use image::RgbaImage;

use crate::shapes::{Joint, Mesh, Model, Part, Vertex};

const MOST_VERTICES: usize = 3_000_000;
const MOST_NODES: usize = 20_000;
/// Each part is placed for each entity in each frame, and all the placements must fit one buffer of the GPU.
const MOST_PARTS: usize = 1024;
const MOST_BYTES: usize = 400 << 20;
const LARGEST_TEXTURE: u32 = 4096;
/// How much of the side's colour a model takes on.
const TINT: f32 = 0.2;
/// glTF's front is +z and its top is +y.
const TO_BODY: Mat3 = Mat3::from_cols(Vec3::NEG_Y, Vec3::NEG_Z, Vec3::X);

/// Reads a `.glb` or a `.gltf`. Other files are read only if `folder` says where they are.
pub fn decode(bytes: &[u8], folder: Option<&Path>) -> anyhow::Result<Model> {
    // The library asserts what some malformed files get wrong.
    crate::guard::without_panics(|| read(bytes, folder)).map_err(|cause| anyhow!("it is malformed glTF: {cause}"))?
}

fn read(bytes: &[u8], folder: Option<&Path>) -> anyhow::Result<Model> {
    if let Some(length) = bytes.strip_prefix(b"glTF").and_then(|rest| rest.get(4..)?.first_chunk::<4>()) {
        ensure!(u32::from_le_bytes(*length) as usize <= bytes.len(), "it is cut short");
    }
    let gltf::Gltf { document, blob } = gltf::Gltf::from_slice(bytes).context("it is not glTF 2.0")?;
    let buffers = gltf::import_buffers(&document, folder, blob).context("its buffers cannot be read")?;
    let scene = document.default_scene().or_else(|| document.scenes().next()).context("it has no scene")?;

    let mut parts: Vec<(Option<usize>, Part)> = Vec::new();
    let mut pending: Vec<_> = scene.nodes().map(|node| (node, Mat4::from_mat3(TO_BODY), Joint::Fixed)).collect();
    let (mut nodes, mut vertices, mut texture_bytes) = (0, 0, 0);
    while let Some((node, above, joint)) = pending.pop() {
        nodes += 1 + node.children().count() + node.mesh().map_or(0, |mesh| mesh.primitives().count());
        ensure!(nodes <= MOST_NODES, "it has more than {MOST_NODES} nodes and primitives, or a cycle of nodes");
        let transform = above * Mat4::from_cols_array_2d(&node.transform().matrix());
        let joint = joint_of(node.name().unwrap_or_default(), transform.w_axis.truncate(), joint);
        pending.extend(node.children().map(|child| (child, transform, joint)));
        let primitives = node.mesh().into_iter().flat_map(|mesh| mesh.primitives());
        for primitive in primitives.filter(|primitive| primitive.mode() == gltf::mesh::Mode::Triangles) {
            let image =
                primitive.material().pbr_metallic_roughness().base_color_texture().map(|it| it.texture().source());
            let key = image.as_ref().map(gltf::Image::index);
            if !parts.iter().any(|(other, part)| (*other, part.joint) == (key, joint)) {
                ensure!(parts.len() < MOST_PARTS, "it has more than {MOST_PARTS} textures and moving parts");
                let texture = image.map(|image| texture(&image, &buffers, folder)).transpose()?.map(Arc::new);
                let mesh = Mesh { vertices: Vec::new(), texture };
                texture_bytes += mesh.bytes();
                ensure!(texture_bytes <= MOST_BYTES, "its textures take more than {} MB", MOST_BYTES >> 20);
                parts.push((key, Part { mesh, joint }));
            }
            let triangles = triangles(&primitive, &buffers, transform, &mut vertices)?;
            let part = parts.iter_mut().find(|(other, part)| (*other, part.joint) == (key, joint));
            part.into_iter().for_each(|(_, part)| part.mesh.vertices.extend(&triangles));
        }
    }
    let parts: Vec<_> = parts.into_iter().map(|(_, part)| part).filter(|part| !part.mesh.vertices.is_empty()).collect();
    ensure!(!parts.is_empty(), "it has no triangles");
    let length = Model::extent(&parts);
    ensure!((1e-4..1e7).contains(&length), "it is {length} m long");
    Ok(Model { parts, length })
}

fn joint_of(name: &str, origin: Vec3, parent: Joint) -> Joint {
    match (&*name.to_ascii_lowercase(), parent) {
        ("turret", _) => Joint::Turret { pivot: origin },
        ("gun", Joint::Turret { pivot }) => Joint::Gun { pivot, trunnion: origin },
        ("rotor", _) => Joint::Rotor { pivot: origin },
        _ => parent,
    }
}

fn texture(image: &gltf::Image<'_>, buffers: &[Data], folder: Option<&Path>) -> anyhow::Result<RgbaImage> {
    let file;
    let bytes = match image.source() {
        gltf::image::Source::View { view, .. } => {
            let rest = buffers[view.buffer().index()].get(view.offset()..);
            rest.and_then(|rest| rest.get(..view.length())).context("a texture lies outside its buffer")?
        }
        gltf::image::Source::Uri { uri, .. } => {
            file = Data::from_source(Source::Uri(uri), folder).context("a texture cannot be read")?;
            &file[..]
        }
    };
    let mut limits = image::Limits::default();
    (limits.max_image_width, limits.max_image_height) = (Some(LARGEST_TEXTURE), Some(LARGEST_TEXTURE));
    let mut reader = image::ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    ensure!(
        matches!(reader.format(), Some(image::ImageFormat::Png | image::ImageFormat::Jpeg)),
        "a texture is not PNG or JPEG"
    );
    reader.limits(limits);
    Ok(reader.decode().with_context(|| format!("a texture is damaged or over {LARGEST_TEXTURE} pixels"))?.into_rgba8())
}

/// Adds what it reads to `total`, which has a limit.
fn triangles(
    primitive: &gltf::Primitive<'_>,
    buffers: &[Data],
    transform: Mat4,
    total: &mut usize,
) -> anyhow::Result<Vec<Vertex>> {
    let accessors = primitive.attributes().map(|(_, accessor)| accessor).chain(primitive.indices());
    *total = total.saturating_add(accessors.map(|accessor| accessor.count()).max().unwrap_or(0));
    ensure!(*total <= MOST_VERTICES, "it has more than {} triangles", MOST_VERTICES / 3);

    let reader = primitive.reader(|buffer| buffers.get(buffer.index()).map(|data| &data[..]));
    let positions: Vec<_> = reader.read_positions().context("a mesh has no positions")?.collect();
    let normals: Vec<_> = reader.read_normals().into_iter().flatten().collect();
    let colours: Vec<_> = reader.read_colors(0).into_iter().flat_map(|it| it.into_rgba_f32()).collect();
    let uvs: Vec<_> = reader.read_tex_coords(0).into_iter().flat_map(|it| it.into_f32()).collect();
    let indices = reader.read_indices().map(|indices| indices.into_u32().map(|index| index as usize).collect());
    let indices: Vec<_> = indices.unwrap_or_else(|| (0..positions.len()).collect());
    ensure!(indices.iter().all(|&index| index < positions.len()), "an index is past the last vertex");

    let base = Vec4::from(primitive.material().pbr_metallic_roughness().base_color_factor());
    let for_normals = Mat3::from_mat4(transform).inverse().transpose();
    let mut vertices = Vec::with_capacity(indices.len());
    for &triangle in indices.as_chunks::<3>().0 {
        let corners = triangle.map(|index| transform.transform_point3(positions[index].into()));
        ensure!(corners.iter().all(|corner| corner.is_finite()), "a position is not a number");
        let flat = (corners[1] - corners[0]).cross(corners[2] - corners[0]).normalize_or(Vec3::Z);
        vertices.extend(triangle.into_iter().zip(corners).map(|(index, corner)| Vertex {
            position: corner.into(),
            normal: normals.get(index).map_or(flat, |&it| (for_normals * Vec3::from(it)).normalize_or(flat)).into(),
            finish: (base * colours.get(index).map_or(Vec4::ONE, |&it| it.into())).with_w(TINT).into(),
            uv: uvs.get(index).copied().unwrap_or_default(),
        }));
    }
    Ok(vertices)
}
