use std::fs;
use std::path::Path;

use mistrace::output::{ExrFile, read_render};
use mistrace::stats::quantile;
use serde_json::Value;
use tempfile::tempdir;

use super::{mistrace, read_json, stderr};

fn column(folder: &Path, key: &str) -> Vec<Value> {
    let summary = read_json(&folder.join("summary.json"));
    summary["strategies"].as_array().unwrap().iter().map(|strategy| strategy[key].clone()).collect()
}

fn numbers(folder: &Path, key: &str) -> Vec<f64> {
    column(folder, key).iter().map(|value| value.as_f64().unwrap()).collect()
}

fn texts_of_svg(path: &Path) -> Vec<String> {
    let svg = fs::read_to_string(path).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    document
        .descendants()
        .filter(|node| node.has_tag_name("text"))
        .filter_map(|node| node.text().map(String::from))
        .collect()
}

#[test]
fn mis_beats_both_techniques_and_each_folder_is_an_ordinary_render() {
    let home = tempdir().unwrap();
    mistrace(home.path(), "compare veach-mis --size 48x32 --spp 64", &[]).success();
    let folder = home.path().join("renders/veach-mis");
    assert_eq!(column(&folder, "name"), ["bsdf", "light", "balance", "power"]);
    let [bsdf, light, balance, power] = numbers(&folder, "rel_mse")[..] else { panic!() };
    assert!(bsdf.min(light) > 2.0 * balance.max(power), "{bsdf} {light} {balance} {power}");
    assert_eq!(numbers(&folder, "efficiency")[3], 1.0 / (power * numbers(&folder, "seconds")[3]));
    assert_eq!(column(&folder, "rel_mse_is_lower_bound")[0], true);
    assert!(texts_of_svg(&folder.join("sheet.svg")).iter().any(|text| text.starts_with("Equal samples: 64")));

    mistrace(home.path(), "render veach-mis --size 48x32 --spp 64 --strategy power -o alone", &[]).success();
    let [inside, alone] = [folder.join("power"), home.path().join("alone")].map(|path| read_render(&path).unwrap());
    assert!(inside == alone);
    let file = ExrFile::read(&folder.join("power/render.exr")).unwrap();
    let [total, light, bsdf] = ["G", "light.G", "bsdf.G"].map(|name| file.channel(name).unwrap());
    let floor = 48 * 30..48 * 32;
    assert!(floor.into_iter().all(|at| (light[at] + bsdf[at] - total[at]).abs() <= 1e-5 * total[at]));
}

/// At 256 samples a variance scatters by 9% or more, so the median of 300 pixels is good to about 1%, and lies a
/// little low where the samples are skewed.
#[test]
fn quadrature_predicts_the_variance_of_every_weighting() {
    let home = tempdir().unwrap();
    let strategies =
        "light,balance,power:exponent=3:lights=2,cutoff,maximum,one-sample:bsdfs=3,bsdf,uniform,cosine,ris";
    let line =
        "compare cornell-box -D lamp=1.8 --size 20x20 --max-depth 2 --spp 256 --theory-stride 1 -o . --strategies";
    mistrace(home.path(), line, &[strategies]).success();
    let ratios = column(home.path(), "measured_over_predicted");
    assert!(ratios[..9].iter().all(|ratio| (ratio.as_f64().unwrap() - 1.0).abs() < 0.07), "{ratios:?}");
    assert!(ratios[9].is_null());

    let theory = ExrFile::read(&home.path().join("theory.exr")).unwrap();
    let channel = |name: &str| theory.channel(name).unwrap();
    let ratios = |a: &[f32], b: &[f32]| -> Vec<f64> {
        a.iter().zip(b).filter(|&(&a, &b)| a > 0.0 && b > 0.0).map(|(a, b)| f64::from(a / b)).collect()
    };
    // The wrong strategy's prediction fails the same test.
    assert!((quantile(&ratios(channel("5.measured"), channel("1.predicted")), 0.5) - 1.0).abs() > 0.2);
    let limit: Vec<f32> = channel("bound.best").iter().zip(channel("bound.slack")).map(|(a, b)| a + b).collect();
    assert!(quantile(&ratios(channel("bound.predicted"), &limit), 0.98) <= 1.0);
    assert!(quantile(&ratios(channel("bound.best"), channel("bound.predicted")), 0.5) < 1.0);
}

#[test]
fn the_predicted_error_is_the_true_error() {
    let home = tempdir().unwrap();
    let scene = "cornell-box -D lamp=1 --size 32x32 --max-depth 3";
    mistrace(home.path(), &format!("render {scene} --spp 1024 --seed 9 -o truth"), &[]).success();
    let line = format!("compare {scene} --spp 32 --strategies bsdf,power --theory-stride 0 --reference truth -o out");
    mistrace(home.path(), &line, &[]).success();
    let folder = home.path().join("out");
    for (predicted, truly) in numbers(&folder, "rel_mse").into_iter().zip(numbers(&folder, "true_rel_mse")) {
        assert!((predicted / truly - 1.0).abs() < 0.25, "{predicted} {truly}");
    }
    assert!(folder.join("true-error.png").exists() && !folder.join("theory.png").exists());
}

#[test]
fn a_figure_is_redrawn_without_touching_its_renders() {
    let home = tempdir().unwrap();
    let line = "compare veach-mis --size 48x32 --spp 8 --strategies light,power:sampler=sobol -o out";
    mistrace(home.path(), line, &[]).success();
    let folder = home.path().join("out");
    let kept =
        ["power-sampler-sobol/render.exr", "light/summary.json", "error-samples.csv", "theory.png", "techniques.png"];
    let read = || kept.map(|file| fs::read(folder.join(file)).unwrap());
    let before = read();
    mistrace(home.path(), "compare --from out", &[]).success();
    assert!(read() == before);

    mistrace(home.path(), "compare --from out --labels Φως,Сила --inset 4,4,8 --variance-range 1e-3,1e-2", &[])
        .success();
    let texts = texts_of_svg(&folder.join("sheet.svg"));
    assert!(["Φως", "Сила", "0.005"].iter().all(|wanted| texts.iter().any(|text| text == wanted)), "{texts:?}");
    assert!(folder.join("light/inset-1.png").exists() && !folder.join("light/inset-2.png").exists());

    mistrace(home.path(), "render veach-mis --size 48x32 --spp 32 --strategy light -o more", &[]).success();
    mistrace(home.path(), "compare --from out/light more -o mixed", &[]).success();
    mistrace(home.path(), "compare --from mixed -o again", &[]).success();
    assert_eq!(column(&home.path().join("again"), "label"), ["light (light)", "light (more)"]);
    assert_eq!(column(&home.path().join("again"), "spp"), [8, 32]);
    assert!(
        stderr(&mistrace(home.path(), "compare --from out/light more -o more", &[]).code(1)).contains("holds one of")
    );
}

#[test]
fn names_stay_text() {
    let home = tempdir().unwrap();
    fs::write(home.path().join("=1+1.toml"), "import = \"furnace\"").unwrap();
    let line =
        "compare =1+1.toml --size 8x8 --spp 4 --strategies light,power --theory-stride 0 -o . --labels <script>x,=2+2";
    mistrace(home.path(), line, &[]).success();
    let read = |file: &str| fs::read_to_string(home.path().join(file)).unwrap();
    assert!(!read("report.html").contains("<script>x") && read("report.html").contains("&lt;script&gt;x"));
    assert!(texts_of_svg(&home.path().join("sheet.svg")).starts_with(&["=1+1".into()]));
    assert!(texts_of_svg(&home.path().join("error-time.svg")).contains(&"<script>x".into()));
    assert!(read("results.csv").contains("\npower,'=2+2,'=1+1,") && read("error-time.csv").contains("\n'=2+2,"));
}

#[test]
fn the_smallest_and_emptiest_comparisons_work() {
    let home = tempdir().unwrap();
    for flags in ["--size 1x1 --spp 1 --strategies auto", "--size 40x1 --spp 3 --max-depth 0", "--size 2x9 --time 1ms"]
    {
        mistrace(home.path(), &format!("compare furnace -o . {flags}"), &[]).success();
        assert!(!fs::read_to_string(home.path().join("sheet.svg")).unwrap().contains("\"NaN"), "{flags}");
    }
}

#[test]
fn mistakes_are_refused_before_any_work() {
    let home = tempdir().unwrap();
    let cases = [
        ("veach-mis --labels a,b", 1, "2 for 4"),
        ("veach-mis --size 64x64 --inset 60,0,8", 1, "within the picture's 64x64"),
        ("veach-mis --reference none.exr", 1, "none.exr"),
        ("veach-mis --font none.ttf", 1, "none.ttf"),
        ("--from nowhere", 1, "nowhere"),
        ("veach-mis --strategies bsdf,powr", 2, "powr"),
        ("--from out --spp 4", 2, "cannot be used"),
        ("", 2, "SCENE"),
    ];
    for (flags, code, hint) in cases {
        let message = stderr(&mistrace(home.path(), &format!("compare {flags}"), &[]).code(code));
        assert!(message.contains(hint), "{flags}: {message}");
    }
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}
