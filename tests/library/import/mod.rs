//! Scene files of every format, clean, untidy and broken.

mod bad_input;
mod gltf;
mod meshes;
mod mitsuba;
mod native;
mod pbrt;
mod rendered;
mod untidy;

use std::path::PathBuf;

use mistrace::description::{Description, Mesh, SceneError, Shape};
use mistrace::import::{self, Options};

/// A temporary folder of scene files.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Some file systems wait for the disk when a file is overwritten.
        _ = std::fs::remove_file(&path);
        std::fs::write(path, content).unwrap();
        self
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn try_load(&self, name: &str) -> Result<Description, SceneError> {
        import::load(&self.path(name), &Options::default())
    }

    #[track_caller]
    fn load(&self, name: &str) -> Description {
        self.try_load(name).unwrap_or_else(|error| panic!("{error}"))
    }
}

#[track_caller]
fn load(name: &str, content: impl AsRef<[u8]>) -> Description {
    Folder::new().with(name, content).load(name)
}

fn mesh(scene: &Description, object: usize) -> &Mesh {
    let Shape::Mesh(mesh) = &scene.objects[object].shape else { panic!("not a mesh") };
    mesh
}

/// Everything that decides the picture, as text.
fn content(mut scene: Description) -> String {
    scene.objects.iter_mut().chain(scene.groups.iter_mut().flatten()).for_each(|object| object.place = None);
    scene.materials.iter_mut().for_each(|material| material.place = None);
    scene.instances.iter_mut().for_each(|instance| instance.place = None);
    format!("{:?}", Description { name: String::new(), sources: Vec::new(), ..scene })
}

/// One row of RGB pixels in the format that the name's extension gives.
fn picture(name: &str, pixels: &[[u8; 3]]) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    let image = image::RgbImage::from_raw(pixels.len() as u32, 1, pixels.concat()).unwrap();
    image.write_to(&mut bytes, image::ImageFormat::from_path(name).unwrap()).unwrap();
    bytes.into_inner()
}

const OBJ: &str = "mtllib square.mtl\nv 0.0 0.0 0.0\nv 1.0 0.0 0.0\nv 1.0 1.0 0.001\nv 0.0 1.0 0.0\nvt 0.0 0.0\nvt 1.0 1.0\n\
    vn 0.0 0.0 1.0\nusemtl oak\nf 1/1/1 2/1/1 3/2/1 4/2/1\n";

const MTL: &str = "newmtl oak\nKd 1.0 0.5 0.001\nKs 0.5 0.5 0.5\nNs 100\nmap_Kd -s 2 2 tex/oak wood.png\n";

const PLY: &str = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n\
    element face 1\nproperty list uchar int vertex_indices\nend_header\n\
    0.0 0.0 0.0\n1.0 0.0 0.0\n1.0 1.0 0.001\n0.0 1.0 0.0\n4 0 1 2 3\n";

const XML: &str = r#"<?xml version="1.0"?>
<scene version="3.0.0">
<default name="alpha" value="0.001"/>
<sensor type="perspective">
<transform name="to_world"><lookat origin="0, 1.0, 5" target="0, 0, 0" up="0, 1.0, 0"/></transform>
<film type="hdrfilm"><integer name="width" value="8"/><integer name="height" value="6"/></film>
</sensor>
<bsdf type="roughplastic" id="oak">
<float name="alpha" value="$alpha"/>
<texture type="bitmap" name="diffuse_reflectance"><string name="filename" value="tex/oak wood.png"/></texture>
</bsdf>
<shape type="obj"><string name="filename" value="square.obj"/><ref id="oak"/></shape>
<shape type="ply"><string name="filename" value="square.ply"/>
<transform name="to_world"><scale value="2"/><rotate y="1.0" angle="30"/></transform></shape>
<shape type="sphere"><emitter type="area"><rgb name="radiance" value="1.0, 2, 3"/></emitter></shape>
</scene>
"#;

const TOML: &str = r#"import = "scene.xml"
[parameters]
count = 3
[materials.oak]
type = "plastic"
roughness = 0.001
color = { file = 'tex/oak wood.png', scale = [1.0, 2] }
[[objects]]
shape = "box"
repeat = { i = "$count" }
let = """a = 30 * i;
r = random(1.0, 2)"""
position = ["r * cos(a)", 1.0, 0]
material = "oak"
[[objects]]
model = 'square.obj'
[[lights]]
type = "spot"
position = [1.0, 2, 3]
at = [0, 0, 0]
"#;

/// A file of each text format. The first uses all the others.
const FILES: [(&str, &str); 5] =
    [("scene.toml", TOML), ("scene.xml", XML), ("square.obj", OBJ), ("square.mtl", MTL), ("square.ply", PLY)];

/// The [`FILES`] and their texture, each text changed by `edit`.
fn files<T: AsRef<[u8]>>(edit: impl Fn(&str, &str) -> T) -> Folder {
    let folder = Folder::new().with("tex/oak wood.png", picture("a.png", &[[188; 3], [10, 20, 30]]));
    FILES.iter().fold(folder, |folder, (name, text)| folder.with(name, edit(name, text)))
}

/// [`PLY`] in binary, with an extra property in each element.
fn binary_ply(big_endian: bool) -> Vec<u8> {
    let header = PLY[..PLY.find("end_header").unwrap()]
        .replace("ascii", if big_endian { "binary_big_endian" } else { "binary_little_endian" })
        .replace("property float x", "property uchar flags\nproperty float x");
    let word = |bits: u32| if big_endian { bits.to_be_bytes() } else { bits.to_le_bytes() };
    let mut bytes = format!("{header}property int group\nend_header\n").into_bytes();
    for vertex in [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 1.0, 0.001], [0.0, 1.0, 0.0_f32]] {
        bytes.push(b'\n');
        bytes.extend(vertex.iter().flat_map(|x| word(x.to_bits())));
    }
    bytes.push(4);
    bytes.extend([0, 1, 2, 3, 99].into_iter().flat_map(word));
    bytes
}

/// A `.serialized` file of two triangles, of sides 1 and 2.
fn serialized() -> Vec<u8> {
    use std::io::Write;
    let (mut file, mut table) = (Vec::new(), Vec::new());
    for side in [1.0_f32, 2.0] {
        table.extend((file.len() as u64).to_le_bytes());
        file.extend([0x1c, 0x04, 4, 0]);
        let mut packer = flate2::write::ZlibEncoder::new(file, flate2::Compression::none());
        let positions = [0.0, 0.0, 0.0, side, 0.0, 0.0, 0.0, side, 0.0].map(f32::to_le_bytes).concat();
        let (counts, corners) = ([3, 1].map(u64::to_le_bytes).concat(), [0, 1, 2].map(u32::to_le_bytes).concat());
        packer.write_all(&[&0x1000_u32.to_le_bytes()[..], b"name\0", &counts, &positions, &corners].concat()).unwrap();
        file = packer.finish().unwrap();
    }
    [file, table, 2_u32.to_le_bytes().into()].concat()
}
