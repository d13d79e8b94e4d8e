//! Files as people save and type them give the same scene as clean ones.

use super::*;

fn clean() -> String {
    content(files(|_, text| text.to_owned()).load("scene.toml"))
}

#[test]
fn the_spelling_of_a_file_does_not_matter() {
    type Edit = fn(&str, &str) -> String;
    fn comment(name: &str, text: &str) -> String {
        match name {
            "scene.xml" => text.replace("<sensor ", "<!-- Größe <x> 光 -->\n<sensor "),
            "square.ply" => text.replace("element face", "comment Größe 光\nelement face"),
            _ => format!("# Größe 光 C:\\Users\\\n{text}"),
        }
    }
    let edits: [(&str, Edit); 12] = [
        ("BOM", |_, text| format!("\u{feff}{text}")),
        ("CRLF", |_, text| text.replace('\n', "\r\n")),
        ("tabs", |_, text| text.replace(' ', "\t").replace("oak\twood", "oak wood")),
        ("blanks around lines", |_, text| text.replace('\n', " \t\n  ")),
        ("blank lines", |_, text| format!("\n{}\n", text.replace('\n', "\n\n"))),
        ("no final newline", |_, text| text.trim_end().into()),
        ("comments", comment),
        ("whole numbers", |_, text| text.replace("1.0 ", "1 ").replace("1.0,", "1,").replace("0.0 ", "0 ")),
        ("exponents", |_, text| text.replace("0.001", "1E-3")),
        ("Windows paths", |_, text| {
            text.replace("tex/oak wood.png", "Tex\\Oak Wood.PNG").replace("square.", "SQUARE.")
        }),
        ("dots in paths", |_, text| text.replace("tex/", "./tex/../tex//")),
        ("MTL keywords", |_, text| text.replace("map_Kd", "map_kd").replace("Ks", "KS")),
    ];
    let clean = clean();
    for (name, edit) in edits {
        let scene = files(edit).try_load("scene.toml").unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(content(scene), clean, "{name}");
    }
    let utf16 =
        |_: &str, text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(content(files(utf16).load("scene.toml")), clean);
}

#[test]
fn names_may_be_in_any_script_and_extensions_in_any_case() {
    let folder = files(|_, text| text.to_owned()).with("größe 光.TOML", TOML);
    assert_eq!(content(folder.load("größe 光.TOML")), clean());
}

#[test]
fn paths_are_relative_to_the_file_that_names_them() {
    let folder = files(|_, text| text.to_owned()).with("other/outer.toml", "import = '../scene.toml'");
    assert_eq!(content(folder.with("other/square.obj", "a decoy").load("other/outer.toml")), clean());
}

#[test]
fn two_files_that_differ_only_in_case_are_reported() {
    let folder = Folder::new().with("a.ply", PLY).with("A.ply", PLY).with("s.toml", "[[objects]]\nfile = 'a.PLY'");
    // A file system that ignores case cannot hold both.
    if std::fs::read_dir(folder.path("")).unwrap().count() == 3 {
        assert!(folder.try_load("s.toml").unwrap_err().message.contains("differ only in letter case"));
    }
}

#[test]
fn a_backslash_continues_an_obj_line_with_any_line_end() {
    let split = |end| content(load("a.obj", OBJ.replace(" 3/2/1", " \\\n3/2/1").replace('\n', end)));
    assert_eq!(["\n", "\r\n", "\r"].map(split), [(); 3].map(|()| content(load("a.obj", OBJ))));
}
