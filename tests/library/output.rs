//! The files of a render.

use std::path::Path;

use glam::Vec3;
use mistrace::film::{Layers, PixelStats, Status};
use mistrace::output::draw::{Color, Figure, Font, Panel, Sheet};
use mistrace::output::{self, Channel, Crop, ExrFile, Extras, Style, Summary, maps};

/// Layers in which every field differs from the others and from pixel to pixel.
fn layers(width: u32, height: u32) -> Layers {
    use Status::*;
    let pixel = |at: u32| {
        let x = at as f32 + 1.0;
        PixelStats {
            color: Vec3::new(0.5, 40.0, 0.01 * x),
            variance: 1e-4 * x,
            color_variance: Vec3::new(1.0, 2.0, 3.0) * x,
            ess: 3.0 / x,
            samples: 7 + at,
            hit_rate: 1.0 / x,
            khat: -0.1 * x,
            status: [Trustworthy, Exact, TooFewSamples, HeavyTail, ModerateTail, TailUnknown][at as usize % 6],
            removed: 0.0,
        }
    };
    Layers { width, height, pixels: (0..width * height).map(pixel).collect() }
}

fn png(path: &Path) -> image::RgbImage {
    image::open(path).unwrap().to_rgb8()
}

#[test]
fn a_render_reads_back_as_it_was_written() {
    let folder = tempfile::tempdir().unwrap();
    let details = [("max_depth".to_owned(), 3.into())].into_iter().collect();
    let summary = Summary { strategy: "power".into(), seed: u64::MAX, spp: 64.0, details, ..Summary::default() };
    let crop = Some(Crop { corner: [2, 3], frame: [20, 10] });
    let extras = Extras { channels: vec![Channel::new("depth.Z", |at| at as f32)], crop };
    output::write_render_with(folder.path(), &layers(5, 3), &summary, &Style::default(), &extras).unwrap();

    assert_eq!(output::read_render(folder.path()).unwrap(), layers(5, 3));
    assert_eq!(Summary::read(folder.path()).unwrap(), summary);
    assert!(std::fs::read_to_string(folder.path().join("summary.json")).unwrap().contains("\"spp\": 64,"));
    let file = ExrFile::read(&folder.path().join("render.exr")).unwrap();
    assert_eq!((file.channel("depth.Z").unwrap()[14], file.crop), (14.0, crop));
    assert_eq!(file.source.unwrap().seed, u64::MAX);
    let image = png(&folder.path().join("image.png"));
    assert_eq!((image.dimensions(), image[(0, 0)].0), ((5, 3), [188, 255, 25]));
}

#[test]
fn a_render_of_many_bands_keeps_every_row_in_its_place() {
    let (folder, layers) = (tempfile::tempdir().unwrap(), layers(5000, 100));
    let extras = Extras { channels: vec![Channel::new("index", |at| at as f32)], crop: None };
    let style = Style { exposure: -12.0, ..Style::default() };
    output::write_render_with(folder.path(), &layers, &Summary::default(), &style, &extras).unwrap();
    let file = ExrFile::read(&folder.path().join("render.exr")).unwrap();
    assert!(file.layers().unwrap() == layers);
    assert!(file.channel("index").unwrap().iter().enumerate().all(|(at, &index)| index == at as f32));
    assert!(*png(&folder.path().join("image.png")) == *maps::picture(&layers, &style).pixels.as_flattened());
}

#[test]
fn any_shape_of_image_gives_a_sheet_of_slide_size() {
    for (width, height) in [(1, 1), (64, 64), (5000, 1), (2, 900)] {
        let folder = tempfile::tempdir().unwrap();
        output::write_render(folder.path(), &layers(width, height), &Summary::default(), &Style::default()).unwrap();
        let sheet = png(&folder.path().join("sheet.png"));
        assert!((1200..2700).contains(&sheet.width()) && sheet.height() < sheet.width(), "{width}x{height}");
    }
}

#[test]
fn unknown_variance_is_never_drawn_as_zero() {
    let pixels = [Status::Trustworthy, Status::TooFewSamples, Status::Exact];
    let pixels = pixels.map(|status| PixelStats { status, samples: 16, ..PixelStats::default() }).to_vec();
    let map = maps::variance_map(&Layers { width: 3, height: 1, pixels }, &Style::default());
    let panel = maps::MapSet::variance(vec![map], &Style::default()).panels().remove(0);
    let [zero, unknown, exact] = panel.picture.pixels[..] else { panic!() };
    assert_eq!([unknown, exact], [Color::GREY.rgb, Color::BLACK.rgb]);
    assert!(zero != unknown && zero != exact);
    assert!(panel.drawing(&Font::default()).svg().contains(">too few samples<"));
}

#[test]
fn svg_is_well_formed_and_keeps_names_as_text() {
    let panel = Panel::new("<script>&\u{1}", maps::picture(&layers(2, 2), &Style::default()));
    let svg = Sheet::new("=1+1").with(panel).drawing(&Font::default()).svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts: Vec<_> = document.descendants().filter(|node| node.has_tag_name("text")).map(|n| n.text()).collect();
    assert_eq!(texts, [Some("=1+1"), Some("<script>& ")]);
}

#[test]
fn a_bad_font_costs_the_pictures_but_not_the_render() {
    let folder = tempfile::tempdir().unwrap();
    let style = Style { font: Some("missing.ttf".into()), ..Style::default() };
    let error = output::write_render(folder.path(), &layers(2, 2), &Summary::default(), &style).unwrap_err();
    assert!(error.to_string().contains("missing.ttf"));
    assert_eq!(output::read_render(folder.path()).unwrap(), layers(2, 2));
}
