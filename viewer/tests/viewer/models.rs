//! glTF files, good and bad, and the program's other refusals.

use glam::Vec3;
use serde_json::{Value, json};
use simfed_view::models::decode;
use simfed_view::shapes::Joint;

use crate::rig::*;

/// A flat arrowhead, 20 m long and pointing to glTF's front, with a magenta texture.
pub fn glb(edit: impl FnOnce(&mut Value)) -> Vec<u8> {
    let points = [0.0_f32, 1.0, 10.0, 6.0, 1.0, -10.0, -6.0, 1.0, -10.0];
    let mut binary: Vec<_> = points.iter().flat_map(|number| number.to_le_bytes()).collect();
    let magenta = image::RgbImage::from_pixel(2, 2, [255, 0, 255].into());
    magenta.write_with_encoder(image::codecs::png::PngEncoder::new(&mut binary)).unwrap();
    let mut document = json!({
        "asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "material": 0}]}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "textures": [{"source": 0}], "images": [{"bufferView": 1, "mimeType": "image/png"}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3", "min": [-6, 1, -10], "max": [6, 1, 10]}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}, {"buffer": 0, "byteOffset": 36, "byteLength": binary.len() - 36}],
        "buffers": [{"byteLength": binary.len()}],
    });
    edit(&mut document);
    let chunk = |kind: &[u8], mut bytes: Vec<u8>, filler| {
        bytes.resize(bytes.len().next_multiple_of(4), filler);
        [&(bytes.len() as u32).to_le_bytes(), kind, &bytes].concat()
    };
    let chunks = [chunk(b"JSON", document.to_string().into(), b' '), chunk(b"BIN\0", binary, 0)].concat();
    [&b"glTF\x02\0\0\0"[..], &(chunks.len() as u32 + 12).to_le_bytes(), &chunks].concat()
}

#[test]
fn a_model_is_turned_into_body_axes_and_its_turret_is_found() {
    let model =
        decode(&glb(|it| it["nodes"][0] = json!({"mesh": 0, "name": "Turret", "translation": [0, 0, 2]})), None)
            .unwrap();
    let part = &model.parts[0];
    assert_eq!((model.length, part.joint), (20.0, Joint::Turret { pivot: Vec3::X * 2.0 }));
    // The tip is ahead and above; glTF's +x is the model's left.
    assert_eq!([0, 1].map(|corner| part.mesh.vertices[corner].position), [[12.0, 0.0, -1.0], [-8.0, -6.0, -1.0]]);
    assert_eq!(part.mesh.texture.as_ref().unwrap().get_pixel(0, 0).0, [255, 0, 255, 255]);
}

#[test]
fn a_bad_model_is_refused_with_its_cause() {
    let rotors = |it: &mut Value| {
        it["nodes"] = (0..2000).map(|x| json!({"mesh": 0, "name": "rotor", "translation": [x, 0, 0]})).collect();
        it["scenes"][0]["nodes"] = (0..2000).collect();
    };
    let cases = [
        (glb(rotors), "moving parts"),
        (b"solid cube".to_vec(), "not glTF"),
        (glb(|_| ())[..100].to_vec(), "cut short"),
        (glb(|it| it["nodes"][0]["children"] = json!([0])), "cycle"),
        (glb(|it| it["nodes"][0] = json!({})), "no triangles"),
        (glb(|it| it["accessors"][0]["count"] = json!(4_000_000_000_u64)), "more than 1000000 triangles"),
        (glb(|it| it["accessors"][0]["count"] = json!(300)), "no positions"),
        (glb(|it| it["bufferViews"][1]["byteLength"] = json!(20)), "texture is damaged"),
        (glb(|it| it["meshes"][0]["primitives"][0]["attributes"]["POSITION"] = json!(7)), "glTF"),
    ];
    for (bytes, cause) in cases {
        let error = format!("{:#}", decode(&bytes, None).unwrap_err());
        assert!(error.contains(cause), "{cause}: {error}");
    }
    let (good, mut random) = (glb(|_| ()), fastrand::Rng::with_seed(1));
    let refused = (0..2000).filter(|_| {
        let mut bytes = good.clone();
        bytes[random.usize(..good.len())] = [random.u8(..), random.u8(b'0'..=b'9')][random.usize(..2)];
        decode(&bytes, None).is_err()
    });
    assert!(refused.count() > 500);
}

#[test]
fn only_the_users_own_model_may_name_other_files() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("skin.png");
    image::RgbImage::new(1, 1).save(&path).unwrap();
    assert!(decode(&glb(|it| it["images"][0] = json!({"uri": "skin.png"})), Some(folder.path())).is_ok());
    for uri in ["skin.png".into(), path.display().to_string(), format!("file://{}", path.display())] {
        assert!(decode(&glb(|it| it["images"][0] = json!({ "uri": uri })), None).is_err(), "{uri}");
    }
}

#[test]
fn what_cannot_be_done_gets_a_message_and_no_panic() {
    let capture = Capture::of(&standing(&[state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0)]));
    std::fs::write(capture.0.path().join("bad.glb"), "solid cube").unwrap();
    let cases = [
        ("test.pcap", "cannot open a window"),
        ("missing.pcap", "cannot show missing.pcap: No such file"),
        ("test.pcap --model 1.1=bad.glb", "cannot use the model bad.glb: it is not glTF"),
        ("test.pcap --model tank=bad.glb", "--model tank is no type"),
        ("test.pcap --screenshot bad.glb", "give --force"),
        ("test.pcap --camera follow", "give --select"),
        ("test.pcap --filter force==blue", "not a value of force"),
        ("test.pcap --participant Kai", "--federation"),
        ("--gateway https://me:hunter2@127.0.0.1:0", "no TLS"),
    ];
    for (arguments, message) in cases {
        let output = program().current_dir(capture.0.path()).args(arguments.split(' ')).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && said.contains(message) && !said.contains("panicked"),
            "{arguments}: {said}"
        );
        assert!(!said.contains("hunter2"), "{said}");
    }
}
